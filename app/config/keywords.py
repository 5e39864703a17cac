"""Finding the arguments that `**kwargs` swallows, as ASE's calculators do with any mistyped one."""

import ast
import inspect
import re
from collections.abc import Iterable
from difflib import get_close_matches
from textwrap import dedent
from typing import Any

from app.errors import InputError

STORING = ("ase.calculators.calculator", "torch.nn", "builtins", "abc")  # their classes read none


def require_read(keys: Iterable[str], factory: Any, built: object, group: str) -> None:
    """Refuse an argument that no code of the built object ever names.

    Code that hands its keywords on, as to a program's input file, may mean any name. There only a
    near miss of a known name is refused.
    """
    named = [*inspect.signature(factory).parameters, *getattr(built, "default_parameters", ())]
    if not (unknown := sorted(set(keys) - set(named))):
        return
    classes = [one for one in type(built).__mro__ if not one.__module__.startswith(STORING)]
    try:
        own = ast.parse("\n".join(dedent(inspect.getsource(one)) for one in (factory, *classes)))
        modules = {inspect.getmodule(one) for one in (factory, *classes)}
        words = set(re.findall(r"\w+", "\n".join(inspect.getsource(one) for one in modules if one)))
    except (OSError, TypeError, SyntaxError):  # compiled, or typed at a prompt
        return
    receivers = {"__init__", "set", *(one.__name__ for one in classes)}
    is_open = hasattr(built, "write_input") or hasattr(built, "write_inputfiles")
    is_open = is_open or any(_hands_on(node, receivers) for node in ast.walk(own))
    for key in unknown:
        alike = get_close_matches(key, named, n=1, cutoff=0.8)
        if key not in words and (alike or not is_open):
            advice = f" Did you mean {group}.{alike[0]}?" if alike else ""
            name = type(built).__name__
            raise InputError(f"{group}.{key} would have no effect: {name} never reads it.{advice}")


def _hands_on(node: ast.AST, receivers: set[str]) -> bool:
    """Whether this unpacks keywords into a call other than the object's own, or walks them all."""
    if not isinstance(node, ast.Call):
        return False
    called = ast.unparse(node.func)
    is_unpacked = any(keyword.arg is None for keyword in node.keywords)
    walks_all = called.endswith((".parameters.items", "kwargs.items"))
    return walks_all or (is_unpacked and called.rpartition(".")[2] not in receivers)
