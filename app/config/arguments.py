"""Checking a config's values against the signature that takes them, with pydantic."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from pydantic import PydanticUndefinedAnnotation, PydanticUserError, TypeAdapter, ValidationError

from app.errors import InputError, require_choice

# Our words for a type, by the first word of pydantic's name for the error.
EXPECTED = {"bool": "true or false", "int": "a whole number", "float": "a number", "string": "text"}


def checked(key: str, value: Any, annotation: Any) -> Any:
    """Convert a value to the annotated type. Python itself would take `no`, or a list, for true.

    Args:
        key: The config's key, for the message.
        value: What the user has set it to.
        annotation: The type that it must have. A type that pydantic does not know allows any value.

    >>> checked("train", "no", bool)
    False
    """
    try:
        converted = TypeAdapter(annotation).validate_python(value)
    except (PydanticUserError, PydanticUndefinedAnnotation):
        return value
    except ValidationError as error:
        raise InputError(_wrong_type(key, value, error)) from error
    if isinstance(value, bool) and not isinstance(converted, bool):
        raise InputError(f"{key} must be a number, not {value!r}.")
    return converted


def checked_arguments(
    function: Callable, arguments: Mapping[str, Any], prefix: str = ""
) -> dict[str, Any]:
    """Convert keyword arguments to the types that `function` asks for, and refuse unknown ones.

    Args:
        function: A function or a class.
        arguments: The values from a config, by name. None is passed on as it is.
        prefix: What messages put before each name, such as `model.`.

    >>> checked_arguments(lambda vectors=True: None, {"vectors": "no"}, "model.")
    {'vectors': False}
    """
    parameters = _parameters(function)
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    converted = dict(arguments)
    for name, value in arguments.items():
        if name in parameters:
            if value is not None:
                converted[name] = checked(prefix + name, value, _annotation(parameters[name]))
        # A network that lacks `num_layers` fails when it is built, with a message on the interface.
        elif not takes_any and name != "num_layers":
            require_choice("key", prefix + name, [prefix + known for known in parameters])
    return converted


def _wrong_type(key: str, value: Any, error: ValidationError) -> str:
    fault = error.errors()[0]
    type_name = fault["type"].partition("_")[0]
    expected = EXPECTED.get(type_name, fault["msg"].removeprefix("Input should be "))
    message = f"{key} must be {expected}, not {value!r}."
    if isinstance(value, list):
        return f"{message} To try each, use train -m or gwl table."
    if expected == "text":
        return f"{message} Quote it: \"{key}='…'\"."
    return message


def _parameters(function: Callable) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(function, eval_str=True).parameters
    except (NameError, TypeError, AttributeError):  # an annotation that serves mypy alone
        return inspect.signature(function).parameters


def _annotation(parameter: inspect.Parameter) -> Any:
    if parameter.annotation is not parameter.empty:
        return parameter.annotation
    if isinstance(parameter.default, bool):
        return bool
    return Any
