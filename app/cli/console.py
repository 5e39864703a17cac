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

WIDEST_TEXT = 120  # characters
# What to print for a character that the terminal lacks. Any other gets its escape, such as \u03b1.
STAND_INS = {"─": "-", "≥": ">=", "→": "->", "…": "...", "±": "+-", "Å": "A"}

_json_streams: list[TextIO] = []


def prepare_console() -> None:
    """Keep a character that the terminal lacks, or a full disk, from ending in a traceback."""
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
    """Print a job's result.

    Args:
        result: What the job returned.
        as_json: Print its JSON in place of its report. This needs `json_alone`.
        closing: Lines to print below the report, such as where it was saved.
        details: Also print the parts of the report that are shown only on request.

    Returns:
        The exit code: 1 if a finding is a violation, and else 0.
    """
    progress.finish()
    if as_json:
        print(to_json(result), file=_json_streams[-1], flush=True)
    else:
        print(as_text(result.report(), _text_width(), details))
        if closing:
            print("", *closing, sep="\n")
    has_violation = any(finding.kind == Kind.VIOLATION for finding in result.findings)
    return int(has_violation)


def _text_width() -> int | None:
    """In characters, or None if the output goes to a file or a pipe."""
    if not sys.stdout.isatty():
        return None
    return min(shutil.get_terminal_size().columns, WIDEST_TEXT)


def give_up_on_stdout() -> None:
    """Drop the output that cannot be written. Python would try again at exit, and complain."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _stand_in(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    character = error.object[error.start]
    escape = ascii(character)[1:-1]
    return STAND_INS.get(character, escape), error.start + 1


def _quiet_about_the_disk(failure: threading.ExceptHookArgs) -> None:
    """TensorBoard's writer passes such an error to the main thread, which reports it once."""
    if not isinstance(failure.exc_value, OSError):
        threading.__excepthook__(failure)
