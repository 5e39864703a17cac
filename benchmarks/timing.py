"""Wall-clock time and peak memory."""

import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import psutil


def seconds(work: Callable[[], Any], repeats: int = 3) -> float:
    """The fastest of a few runs, which is the least disturbed."""
    return min(timeit.repeat(work, number=1, repeat=repeats))


def run_command(*arguments: str) -> tuple[float, float]:
    """The seconds that a `gwl` command takes, and the peak memory of all its processes in MB."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, "-m", "app", *arguments], stdout=subprocess.DEVNULL)
    while True:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        with suppress(psutil.TimeoutExpired):
            if process.wait(0.05):
                raise SystemExit(f"gwl {' '.join(arguments)} failed")
            return time.perf_counter() - started, peak / 2**20
