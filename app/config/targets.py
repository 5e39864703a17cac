"""Finding a config's target, such as a model's class or a family's function.

A target is written `file.py:Name`, `package.module:Name` or `package.module.Name`. The part before
the name is its home.
"""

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

IMPORTED_NAME = re.compile(rb"^\s*(?:from|import)\s+(\w+)", re.MULTILINE)


def home_and_name(target: Any) -> tuple[str, str]:
    """Split a target into its file or module, and its name.

    >>> home_and_name("net.py:Net"), home_and_name("app.models.tfn.TFN")
    (('net.py', 'Net'), ('app.models.tfn', 'TFN'))
    """
    text = str(target)
    separator = ":" if ":" in text else "."
    home, _, name = text.rpartition(separator)
    return home, name


def absolute_target(target: Any) -> Any:
    """The target with the absolute path of its file. Any other target is returned as it is."""
    file, _, name = str(target).rpartition(":")
    if not file.endswith(".py"):
        return target
    return f"{Path(file).expanduser().resolve()}:{name}"


def load_target(target: Any, key: str = "model.target") -> Any:
    """Import the class or the function that a target names.

    Args:
        target: Its name, or the class or the function itself.
        key: The config's key that holds the target, for messages.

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
        defined = ", ".join(_defined_in(module)) or "none"
        raise InputError(f"{home} has no class {name!r}. It defines: {defined}.")
    return getattr(module, name)


def default_arguments(target: Any) -> dict[str, Any]:
    """The values that a target's arguments have where its config is silent.

    >>> default_arguments(lambda num_layers, width=8: None)
    {'width': 8}
    """
    defaults = {}
    for name, parameter in inspect.signature(load_target(target)).parameters.items():
        if parameter.default is not parameter.empty:
            defaults[name] = parameter.default
    return defaults


def source_files(target: Any) -> list[Path]:
    """The code that a target may run: its package, or the files and packages beside its file."""
    home, _ = home_and_name(target)
    if home.endswith(".py"):
        return _files_around(Path(home))
    top_level = home.partition(".")[0]
    spec = PathFinder.find_spec(top_level, [*sys.path, str(Path.cwd())])
    if spec is None:
        return []
    if not spec.submodule_search_locations:  # a single module
        return _files_around(Path(str(spec.origin)))
    files: list[Path] = []
    for folder in spec.submodule_search_locations:
        files += Path(folder).rglob("*.py")
    return sorted(files)


def _files_around(file: Path) -> list[Path]:
    """The Python files in a file's folder, and those of the packages there that they import."""
    files = sorted(path for path in file.parent.glob("*.py") if path.is_file())
    code = b"\n".join(path.read_bytes() for path in files)
    packages = {file.parent / name.decode() for name in IMPORTED_NAME.findall(code)}
    for package in sorted(packages):
        files += sorted(package.rglob("*.py"))
    return files


def _defined_in(module: ModuleType) -> list[str]:
    """The names of its classes and functions, without those that it imports."""
    names = []
    for name, member in inspect.getmembers(module, callable):
        if getattr(member, "__module__", "") == module.__name__:
            names.append(name)
    return names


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
        if _is_imported_by_its_name(path):
            return import_module(path.stem)
        spec = spec_from_file_location(f"gwl_target_{path.stem}", path)
        assert spec and spec.loader  # true of any .py file
        module = module_from_spec(spec)
        sys.modules[spec.name] = module
        spec.loader.exec_module(module)
        return module


def _is_imported_by_its_name(path: Path) -> bool:
    """Whether `import NAME` finds this very file."""
    if "." in path.stem or path.stem == "__main__":
        return False
    spec = find_spec(path.stem)
    if spec is None or not spec.origin:
        return False
    return Path(spec.origin).resolve() == path


def _make_importable(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
