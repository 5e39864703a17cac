"""Finding a config's target, such as a model's class or a family's function."""

import inspect
import re
import sys
from functools import cache
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from app.config.blame import blaming
from app.errors import InputError


def absolute_target(target: Any) -> Any:
    file, _, name = str(target).rpartition(":")
    return f"{Path(file).expanduser().resolve()}:{name}" if file.endswith(".py") else target


def load_target(target: Any, key: str = "model.target") -> Any:
    """What `file.py:Name`, `package.module:Name` or `package.module.Name` names.

    >>> load_target("math:sqrt")(9)
    3.0
    """
    if callable(target):
        return target
    home, name = home_and_name(absolute_target(target))
    if not home or str(target).endswith(".py"):
        raise InputError(f"{key} must look like my_file.py:Name, not {target!r}.")
    module = _load_file(Path(home), key) if home.endswith(".py") else _load_module(home)
    if not callable(getattr(module, name, None)):
        members = inspect.getmembers(module, callable)
        own = [name for name, item in members if getattr(item, "__module__", "") == module.__name__]
        raise InputError(f"{home} has no class {name!r}. It defines: {', '.join(own) or 'none'}.")
    return getattr(module, name)


def default_arguments(target: Any) -> dict[str, Any]:
    """What a target takes where its config is silent.

    >>> default_arguments(lambda num_layers, width=8: None)
    {'width': 8}
    """
    parameters = inspect.signature(load_target(target)).parameters.values()
    return {one.name: one.default for one in parameters if one.default is not one.empty}


def source_files(target: Any) -> list[Path]:
    """The code that a target may run: its package, or the files and packages beside its file."""
    home, _ = home_and_name(target)
    if not home.endswith(".py"):
        spec = PathFinder.find_spec(home.partition(".")[0], [*sys.path, str(Path.cwd())])
        if spec is None:
            return []
        if folders := spec.submodule_search_locations:
            return sorted(path for folder in folders for path in Path(folder).rglob("*.py"))
        home = str(spec.origin)
    beside = sorted(path for path in Path(home).parent.glob("*.py") if path.is_file())
    code = b"\n".join(path.read_bytes() for path in beside)
    imported = re.findall(rb"^\s*(?:from|import)\s+(\w+)", code, re.MULTILINE)
    packages = sorted({Path(home).parent / name.decode() for name in imported})
    return beside + [path for package in packages for path in sorted(package.rglob("*.py"))]


def home_and_name(target: Any) -> tuple[str, str]:
    home, _, name = str(target).rpartition(":" if ":" in str(target) else ".")
    return home, name


def _load_module(home: str) -> ModuleType:
    _make_importable(Path.cwd())
    with blaming(home, "could not be imported"):
        return import_module(home)


@cache
def _load_file(path: Path, key: str) -> ModuleType:
    if not path.is_file():
        raise InputError(f"Cannot find the file {path}, which {key} names.")
    _make_importable(path.parent)
    with blaming(path, "could not be imported"):
        # Under its own name where that is free, so that other processes can unpickle its classes.
        found = None if "." in path.stem or path.stem == "__main__" else find_spec(path.stem)
        if found and found.origin and Path(found.origin).resolve() == path:
            return import_module(path.stem)
        spec = spec_from_file_location(f"gwl_target_{path.stem}", path)
        assert spec and spec.loader  # true of any .py file
        module = sys.modules[spec.name] = module_from_spec(spec)
        spec.loader.exec_module(module)
        return module


def _make_importable(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
