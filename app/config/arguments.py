"""Holding a config's values to the signature that takes them, with pydantic."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from pydantic import PydanticUndefinedAnnotation, PydanticUserError, TypeAdapter, ValidationError

from app.errors import InputError, require_choice

EXPECTED = {"bool": "true or false", "int": "a whole number", "float": "a number", "string": "text"}


def checked(key: str, value: Any, annotation: Any) -> Any:
    """`value` as the annotated type. Python itself would take `no`, or a list, for true.

    >>> checked("train", "no", bool)
    False
    """
    try:
        fitted = TypeAdapter(annotation).validate_python(value)
    except (PydanticUserError, PydanticUndefinedAnnotation):  # a class that pydantic does not know
        return value
    except ValidationError as error:
        first = error.errors()[0]
        otherwise = first["msg"].removeprefix("Input should be ")
        expected = EXPECTED.get(first["type"].partition("_")[0], otherwise)
        advice = " To try each, use train -m or gwl table." if isinstance(value, list) else ""
        if expected == "text" and not advice:
            advice = f" Quote it: \"{key}='…'\"."
        raise InputError(f"{key} must be {expected}, not {value!r}.{advice}") from error
    if isinstance(value, bool) and not isinstance(fitted, bool):
        raise InputError(f"{key} must be a number, not {value!r}.")
    return fitted


def checked_arguments(
    function: Callable, arguments: Mapping[str, Any], prefix: str = ""
) -> dict[str, Any]:
    """Keyword arguments for `function`. Messages put `prefix` before each name.

    >>> checked_arguments(lambda vectors=True: None, {"vectors": "no"}, "model.")
    {'vectors': False}
    """
    parameters = inspect.signature(function).parameters
    with suppress(NameError, TypeError, AttributeError):  # an annotation that serves mypy alone
        parameters = inspect.signature(function, eval_str=True).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    result = dict(arguments)
    for name, value in arguments.items():
        if name in parameters and value is not None:
            result[name] = checked(prefix + name, value, _annotation(parameters[name]))
        elif not (name in parameters or takes_any or name == "num_layers"):  # INTERFACE explains it
            require_choice("key", prefix + name, [prefix + known for known in parameters])
    return result


def _annotation(parameter: inspect.Parameter) -> Any:
    if parameter.annotation is parameter.empty:
        return bool if isinstance(parameter.default, bool) else Any
    return parameter.annotation
