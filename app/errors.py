"""The errors that reach users as one plain message, and the checks that raise them."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any


class InputError(ValueError):
    """A mistake in what the user gave us. The command line prints it and exits 2."""


class NoPositions(InputError):
    """A file looks like structures and holds something else, such as forces or velocities."""


class Diverged(InputError):
    """Training gave NaN or infinity."""


class Interrupted(BaseException):
    """A signal ended a job that can be taken up again.

    Attributes:
        advice: How to take it up. It may be empty.
        signal: The signal's number.
    """

    def __init__(self, advice: str, signal: int) -> None:
        super().__init__(advice)
        self.advice = advice
        self.signal = signal


@contextmanager
def located(place: str) -> Iterator[None]:
    """Put `place`, such as "a.xyz, frame 3", before the message of any `InputError`."""
    try:
        yield
    except InputError as error:
        message = str(error).rstrip(".")
        raise type(error)(f"{place}: {message}.") from error


def require_integer(name: str, value: Any, least: int, most: int | None = None) -> None:
    """Refuse a value that is no whole number in a range.

    Args:
        name: What the message calls it, such as `model.num_layers`.
        value: The user's value. True and False are no numbers.
        least: The smallest value that is allowed.
        most: The largest, if there is one.
    """
    is_integer = isinstance(value, int) and not isinstance(value, bool)
    if is_integer and value >= least and (most is None or value <= most):
        return
    if most is None:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    raise InputError(f"{name} must be a whole number from {least} to {most}, not {value!r}.")


def require_positive(name: str, value: Any) -> None:
    """Refuse a value that is not a finite number above zero. The message calls it `name`."""
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if not is_number or not 0 < value < math.inf:
        raise InputError(f"{name} must be a positive number, not {value!r}.")


def require_choice(name: str, value: Any, choices: Iterable[Any]) -> None:
    """Refuse a value that is not among `choices`, and list them. The message calls it `name`."""
    known = list(choices)
    if value not in known:
        listed = ", ".join(str(choice) for choice in known)
        raise InputError(f"Unknown {name} {value!r}. Choose from: {listed}.")


def refuse_unused(keys: Iterable[str], reason: str) -> None:
    """Refuse the first of some settings, since none may be accepted and then ignored.

    Args:
        keys: The settings that the user gave and that would be ignored. It may be empty.
        reason: Why they would be.
    """
    key = next(iter(keys), None)
    if key:
        raise InputError(f"{key} would have no effect: {reason}.")


def one_line(error: BaseException) -> str:
    """A library's message without its line breaks, fit to stand inside one of ours."""
    return " ".join(str(error).split())
