"""Messages that say where in a model's own code it failed, and what was expected of it."""

import inspect
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from app.errors import InputError, one_line

INTERFACE = (
    "A model is an nn.Module that takes num_layers, and maps a PyG batch with z, pos, "
    "edge_index, shift and batch to a float tensor [num_graphs, width]."
)


class ModelError(InputError):
    """The model's own code failed."""


@contextmanager
def blaming(culprit: Any, failure: str) -> Iterator[None]:
    """Turn an exception into a message that points at the last line run in the model's own code."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        named = isinstance(culprit, str | Path)
        home = str(culprit) if named else _file_of(getattr(culprit, "forward", culprit))
        frames = traceback.extract_tb(error.__traceback__)[2:]
        own = [f for f in frames if Path(f.filename).parent == Path(home).parent]
        own = own or [
            f for f in frames if "site-packages" not in f.filename and "import" not in f.filename
        ]
        place = "" if named else place_of(getattr(culprit, "__init__", culprit))
        if own and not isinstance(error, SyntaxError):
            place = f" ({own[-1].filename}, line {own[-1].lineno}: {own[-1].line})"
        reason = one_line(error)[:400].rstrip(".")
        name = culprit if named else culprit.__name__
        raise ModelError(
            f"{name} {failure}{place}: {type(error).__name__}: {reason}. {INTERFACE}"
        ) from error


def _file_of(function: Any) -> str:
    return getattr(getattr(inspect.unwrap(function), "__code__", None), "co_filename", "")


def place_of(function: Any) -> str:
    code = getattr(inspect.unwrap(function), "__code__", None)
    return f" ({code.co_filename}, line {code.co_firstlineno})" if code else ""
