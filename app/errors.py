"""The error that reaches users as one plain message."""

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
    """A signal ended a job that can be taken up again."""

    def __init__(self, advice: str, signal: int) -> None:
        super().__init__(advice)
        self.advice, self.signal = advice, signal


@contextmanager
def located(place: str) -> Iterator[None]:
    """Say where an input error arose."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{place}: {str(error).rstrip('.')}.") from error


def require_integer(name: str, value: Any, least: int, most: int | None = None) -> None:
    is_integer = isinstance(value, int) and not isinstance(value, bool)
    if not is_integer or value < least or (most is not None and value > most):
        span = f"of at least {least}" if most is None else f"from {least} to {most}"
        raise InputError(f"{name} must be a whole number {span}, not {value!r}.")


def require_positive(name: str, value: Any) -> None:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if not is_number or not 0 < value < float("inf"):
        raise InputError(f"{name} must be a positive number, not {value!r}.")


def require_choice(name: str, value: Any, choices: Iterable[Any]) -> None:
    known = list(choices)
    if value not in known:
        raise InputError(f"Unknown {name} {value!r}. Choose from: {', '.join(map(str, known))}.")


def refuse_unused(keys: Iterable[str], reason: str) -> None:
    """A setting must never be accepted and then ignored."""
    if key := next(iter(keys), None):
        raise InputError(f"{key} would have no effect: {reason}.")


def one_line(error: BaseException) -> str:
    """A library's message, fit to stand inside one of ours."""
    return " ".join(str(error).split())
