"""Finding a config's target, a model's class or a family's function, in a file or a module."""

import inspect
import sys
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from torch import nn

from app.errors import InputError, require_choice
from app.geometry.graph import Pair
from app.models.blame import blaming


def load_target(target: Any) -> Any:
    """The class named by `file.py:Class`, `package.module:Class` or `package.module.Class`."""
    if callable(target):
        return target
    home, _, name = str(target).rpartition(":" if ":" in str(target) else ".")
    if not home or str(target).endswith(".py"):
        raise InputError(f"model.target must look like my_net.py:MyNet, not {target!r}.")
    module = _load_module(home)
    if not callable(getattr(module, name, None)):
        classes = inspect.getmembers(module, inspect.isclass)
        found = ", ".join(name for name, cls in classes if issubclass(cls, nn.Module)) or "none"
        raise InputError(f"{home} has no class {name!r}. Its nn.Module classes: {found}.")
    return getattr(module, name)


def make_pair(data: Mapping[str, Any]) -> Pair:
    family = load_target(data["target"])
    arguments = {key: value for key, value in data.items() if key not in ("family", "target")}
    for key in arguments:
        require_choice("data key", key, inspect.signature(family).parameters)
    return family(**arguments)


@cache
def _load_module(home: str) -> ModuleType:
    path = Path(home).resolve()
    is_file = home.endswith(".py")
    if is_file and not path.is_file():
        raise InputError(f"Cannot find the model's file {home}.")
    sys.path.append(str(path.parent if is_file else Path.cwd()))  # for the modules beside it
    with blaming(path if is_file else home, "could not be imported"):
        if not is_file:
            return import_module(home)
        spec = spec_from_file_location(f"gwl_model_{path.stem}", path)
        assert spec and spec.loader  # true of any .py file
        module = sys.modules[spec.name] = module_from_spec(spec)
        spec.loader.exec_module(module)
        return module
