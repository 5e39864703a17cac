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
PATIENCE = 60  # seconds, for a compiler or a library that hangs


class NoKernel(Exception):
    """Why this machine runs without the kernel, as a part of a sentence."""


def compiled(real: str) -> Any:
    """The C function `run`, once it has given the right sums in a process of its own.

    Args:
        real: "float" or "double".

    Raises:
        NoKernel: If no compiler gives a library that works.
    """
    compiler = _compiler()
    for flags in flag_sets(sys.platform):
        try:
            with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
                library = str(Path(folder, "run.dll" if sys.platform == "win32" else "run.so"))
                _output([*compiler, *flags, f"-DREAL={real}", str(SOURCE), "-o", library])
                verdict = _output([sys.executable, "-I", "-S", trial.__file__, library, real])
                if trial.PASSED in verdict:
                    return trial.load(library)
        except (OSError, subprocess.CalledProcessError):
            continue
        except subprocess.TimeoutExpired:
            break
    raise NoKernel(f"the C compiler `{' '.join(compiler)}` gave no library that works")


def flag_sets(platform: str) -> list[list[str]]:
    """The compiler's flags to try in turn on this `sys.platform`, the fastest first."""
    flags = ["-std=gnu11", "-O3", "-shared"]
    if platform == "win32":  # there gcc does not align the stack for vectors of over 16 bytes
        return [flags]
    return [[*flags, "-fPIC", "-march=native"], [*flags, "-fPIC"]]


def _compiler() -> list[str]:
    """The command in `CC`, or else the first usual compiler on the PATH."""
    command = os.environ.get("CC", "").strip()
    if not command:
        for name in USUAL_COMPILERS:
            if shutil.which(name):
                return [name]
        raise NoKernel("there is no C compiler")
    if shutil.which(command):  # a path, which may have spaces
        return [command]
    try:
        words = shlex.split(command.replace("\\", "/") if sys.platform == "win32" else command)
    except ValueError:  # an open quote
        words = [command]
    if not shutil.which(words[0]):
        raise NoKernel(f"there is no C compiler `{words[0]}`, which CC names")
    return words


def _output(command: list[str]) -> str:
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, check=True, timeout=PATIENCE
    )
    return done.stdout.decode(errors="replace")
