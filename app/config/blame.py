"""Messages that say where the user's own code failed."""

import inspect
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import CodeType
from typing import Any

from app.errors import InputError, one_line

LONGEST_REASON = 400  # characters of an exception's text


class CodeError(InputError):
    """A model's or a family's own code failed."""


@contextmanager
def blaming(culprit: Any, failure: str, advice: str = "") -> Iterator[None]:
    """Turn an exception into a `CodeError` that points at the last line run in the user's code.

    Args:
        culprit: A class or a function, or the path or the name of a module.
        failure: What follows its name in the message, such as "could not be built".
        advice: A sentence with which the message ends.
    """
    try:
        yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:  # a sys.exit(0) there is no success of ours
        name = getattr(culprit, "__name__", culprit)
        place = _last_place(culprit, error)
        reason = one_line(error)[:LONGEST_REASON].rstrip(".")
        message = f"{name} {failure}{place}: {type(error).__name__}: {reason}. {advice}"
        raise CodeError(message.strip()) from error


def place_of(function: Any) -> str:
    """Where a function is defined, as " (net.py, line 7)". Empty if it is not Python code."""
    code = _code(function)
    if code is None:
        return ""
    return f" ({code.co_filename}, line {code.co_firstlineno})"


def _last_place(culprit: Any, error: BaseException) -> str:
    """The last line that ran in the user's code, or else the place of the culprit's definition."""
    if isinstance(culprit, str | Path):
        file = str(culprit)
        definition = ""
    else:
        code = _code(getattr(culprit, "forward", culprit))
        file = getattr(code, "co_filename", "")
        definition = place_of(getattr(culprit, "__init__", None)) or place_of(culprit)

    calls = traceback.extract_tb(error.__traceback__)[2:]  # past `blaming` and its caller
    users_calls = [call for call in calls if Path(call.filename).parent == Path(file).parent]
    if not users_calls:
        users_calls = [call for call in calls if not _is_library(call.filename)]
    if not users_calls or isinstance(error, SyntaxError):  # whose message has the place
        return definition
    last = users_calls[-1]
    return f" ({last.filename}, line {last.lineno}: {last.line})"


def _is_library(file: str) -> bool:
    return "site-packages" in file or "import" in file


def _code(function: Any) -> CodeType | None:
    return getattr(inspect.unwrap(function), "__code__", None)
