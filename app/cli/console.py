"""Printing on other people's terminals, and to full disks."""

import codecs
import io
import os
import shutil
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import TextIO

from app.report import progress
from app.report.blocks import Kind
from app.report.result import Result
from app.report.text import as_text
from app.stored import to_json

STAND_INS = {"─": "-", "≥": ">=", "→": "->", "…": "...", "±": "+-", "Å": "A"}

_json_streams: list[TextIO] = []


def prepare_console() -> None:
    """A character that the terminal's encoding lacks must not end a command."""
    codecs.register_error("stand_in", _stand_in)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="stand_in")
    threading.excepthook = _quiet_about_the_disk


@contextmanager
def json_alone() -> Iterator[None]:
    """Keep standard output for `show`. All else, from C or Fortran too, goes to stderr."""
    stdout: TextIO = sys.stdout
    if sys.stdout is sys.__stdout__:
        # For good, since Fortran writes out its buffer only when the process ends.
        stdout.flush()
        stdout = os.fdopen(os.dup(1), "w")
        os.dup2(2, 1)
    _json_streams.append(stdout)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        _json_streams.pop()


def show(result: Result, as_json: bool = False, *closing: str, details: bool = False) -> int:
    """Print a result and any `closing` lines. It returns the exit code, 1 for a violation."""
    progress.finish()
    if as_json:
        print(to_json(result), file=_json_streams[-1], flush=True)
    else:
        width = min(shutil.get_terminal_size().columns, 120) if sys.stdout.isatty() else None
        print(
            as_text(result.report(), width, details), *(["", *closing] if closing else []), sep="\n"
        )
    return int(any(finding.kind == Kind.VIOLATION for finding in result.findings))


def give_up_on_stdout() -> None:
    """Python would try again at exit to write what is left, and complain."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _stand_in(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    character = error.object[error.start]
    return STAND_INS.get(character, ascii(character)[1:-1]), error.start + 1


def _quiet_about_the_disk(failure: threading.ExceptHookArgs) -> None:
    """TensorBoard's writer hands such an error to the main thread, which reports it once."""
    if not isinstance(failure.exc_value, OSError):
        threading.__excepthook__(failure)
