"""Wall-clock time and peak memory."""

import os
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from typing import Any


def seconds(work: Callable[[], Any], repeats: int = 3) -> float:
    """The fastest of a few runs, which is the least disturbed."""
    return min(timeit.repeat(work, number=1, repeat=repeats))


def run_command(*arguments: str) -> tuple[float, float]:
    """The seconds that a `gwl` command takes, and the peak memory of its first process in MB."""
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "app", *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"gwl {' '.join(arguments)} failed")
    return time.perf_counter() - started, usage.ru_maxrss / 1024
