"""Printing on other people's terminals, and to full disks."""

import codecs
import io
import os
import sys
import threading

STAND_INS = {"─": "-", "≥": ">=", "→": "->", "…": "...", "±": "+-", "Å": "A"}


def prepare_console() -> None:
    """A character that the terminal's encoding lacks must not end a command."""
    codecs.register_error("stand_in", _stand_in)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="stand_in")
    threading.excepthook = _quiet_about_the_disk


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
