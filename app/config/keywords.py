"""Refusing the mistyped arguments that `**kwargs` would swallow, as ASE's calculators do."""

import inspect
from collections.abc import Callable, Iterable
from difflib import get_close_matches

from app.errors import InputError

NEAR_MISS = 0.8  # difflib's similarity; that of `widht` and `width`


def require_declared(keys: Iterable[str], factory: Callable, built: object, group: str) -> None:
    """Refuse an argument that a network or a calculator has accepted, and does not declare.

    An object that declares no settings, or that writes them into another program's input file, may
    mean any name. Of such an object's arguments, only a near miss of a declared name is refused.

    Args:
        keys: The names of the arguments that `factory` was called with.
        factory: The class or the function that the user has named.
        built: What it returned.
        group: The section of the config, such as `calculator`, for the message.
    """
    declared = _declared_names(factory, built)
    name = type(built).__name__
    for key in sorted(keys):
        if key in declared or key in getattr(built, "__dict__", ()):
            continue
        refusal = f"{group}.{key} would have no effect: {name} declares no such setting."
        near_misses = get_close_matches(key, declared, n=1, cutoff=NEAR_MISS)
        if near_misses:
            raise InputError(f"{refusal} Did you mean {group}.{near_misses[0]}?")
        if declared and _is_only_stored(key, built):
            raise InputError(
                f"{refusal} If it does read it, name a function of your own that builds it with "
                f"{key}."
            )


def _declared_names(factory: Callable, built: object) -> list[str]:
    """The arguments of the factory and of its classes, and a calculator's `default_parameters`."""
    constructors = []
    if factory is not type(built):
        constructors.append(factory)
    for kind in type(built).__mro__:
        is_base_of_ase = kind.__module__ == "ase.calculators.calculator"
        if inspect.isfunction(vars(kind).get("__init__")) and not is_base_of_ase:
            constructors.append(vars(kind)["__init__"])
    names = list(getattr(built, "default_parameters", ()))
    for constructor in constructors:
        for parameter in inspect.signature(constructor).parameters.values():
            is_catch_all = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
            if parameter.name != "self" and not is_catch_all:
                names.append(parameter.name)
    return names


def _is_only_stored(key: str, built: object) -> bool:
    """Whether the key has ended up in `parameters`, where ASE keeps what nobody has claimed."""
    if hasattr(built, "write_input") or hasattr(built, "write_inputfiles"):
        return False
    parameters = getattr(built, "parameters", None)
    return isinstance(parameters, dict) and key in parameters
