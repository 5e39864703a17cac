"""Compiling `run.c` for this processor, which takes a fraction of a second."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from app.models.kernel import trial

SOURCE = Path(__file__).with_name("run.c")
USUAL_COMPILERS = ("cc", "gcc", "clang")
TIMEOUT = 60  # seconds, for a compiler or a library that hangs


class NoKernel(Exception):
    """Why this machine runs without the kernel, as a part of a sentence."""


def compiled(c_type: str) -> Any:
    """The C function `run`, once it has given the right sums in a process of its own.

    Args:
        c_type: "float" or "double".

    Raises:
        NoKernel: If no compiler gives a library that works.
    """
    compiler = compiler_command()
    for flags in flag_sets(sys.platform):
        try:
            function = _compile_and_try([*compiler, *flags], c_type)
        except (OSError, subprocess.CalledProcessError):
            continue
        except subprocess.TimeoutExpired:
            break
        if function is not None:
            return function
    raise NoKernel(f"the C compiler `{' '.join(compiler)}` gave no library that works")


def flag_sets(platform: str) -> list[list[str]]:
    """The compiler's flags to try in turn on this `sys.platform`, the fastest first."""
    flags = ["-std=gnu11", "-O3", "-shared"]
    if platform == "win32":  # there gcc does not align the stack for vectors of over 16 bytes
        return [flags]
    return [[*flags, "-fPIC", "-march=native"], [*flags, "-fPIC"]]


def compiler_command() -> list[str]:
    """The words of the command in `CC`, or else the first usual compiler on the PATH.

    Raises:
        NoKernel: If there is no such program.
    """
    command = os.environ.get("CC", "").strip()
    if not command:
        for name in USUAL_COMPILERS:
            if shutil.which(name):
                return [name]
        raise NoKernel("there is no C compiler")
    if shutil.which(command):  # a path, which may have spaces
        return [command]
    words = _split_into_words(command)
    if not shutil.which(words[0]):
        raise NoKernel(f"there is no C compiler `{words[0]}`, which CC names")
    return words


def _split_into_words(command: str) -> list[str]:
    try:
        if sys.platform == "win32":  # shlex would take a backslash for an escape
            return shlex.split(command.replace("\\", "/"))
        return shlex.split(command)
    except ValueError:  # an open quote
        return [command]


def _compile_and_try(command: list[str], c_type: str) -> Any:
    """The loaded function, or None if its sums are wrong."""
    file_name = "run.so"
    if sys.platform == "win32":
        file_name = "run.dll"
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        library = str(Path(folder, file_name))
        _output_of([*command, f"-DREAL={c_type}", str(SOURCE), "-o", library])
        verdict = _output_of([sys.executable, "-I", "-S", trial.__file__, library, c_type])
        if trial.PASSED not in verdict:
            return None
        return trial.load(library)


def _output_of(command: list[str]) -> str:
    process = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, check=True, timeout=TIMEOUT
    )
    return process.stdout.decode(errors="replace")
