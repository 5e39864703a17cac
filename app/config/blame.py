"""Messages that say where the user's own code failed."""

import inspect
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from app.errors import InputError, one_line


class CodeError(InputError):
    """A model's or a family's own code failed."""


@contextmanager
def blaming(culprit: Any, failure: str, advice: str = "") -> Iterator[None]:
    """Turn an exception into a message that points at the last line run in the culprit's code.

    The culprit is a class or a function, or the path or name of a module.
    """
    try:
        yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:  # a sys.exit(0) there is no success of ours
        name = culprit if isinstance(culprit, str | Path) else getattr(culprit, "__name__", culprit)
        reason = f"{type(error).__name__}: {one_line(error)[:400].rstrip('.')}"
        message = f"{name} {failure}{_last_place(culprit, error)}: {reason}. {advice}"
        raise CodeError(message.strip()) from error


def place_of(function: Any) -> str:
    code = _code(function)
    return f" ({code.co_filename}, line {code.co_firstlineno})" if code else ""


def _last_place(culprit: Any, error: BaseException) -> str:
    if isinstance(culprit, str | Path):
        home, definition = str(culprit), ""
    else:
        home = getattr(_code(getattr(culprit, "forward", culprit)), "co_filename", "")
        definition = place_of(getattr(culprit, "__init__", None)) or place_of(culprit)
    frames = traceback.extract_tb(error.__traceback__)[2:]  # past `blaming` and its caller
    beside = [frame for frame in frames if Path(frame.filename).parent == Path(home).parent]
    outside_libraries = [
        frame
        for frame in frames
        if "site-packages" not in frame.filename and "import" not in frame.filename
    ]
    own = beside or outside_libraries
    if not own or isinstance(error, SyntaxError):  # whose message has the place
        return definition
    return f" ({own[-1].filename}, line {own[-1].lineno}: {own[-1].line})"


def _code(function: Any) -> Any:
    return getattr(inspect.unwrap(function), "__code__", None)
