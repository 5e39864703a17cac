"""`gwl scan` on large data sets, beside the cost of reading the file on one core.

Name some of the cases to run those alone: python -m benchmarks.scan molecules
"""

import sys
import tempfile
from collections import deque
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from app.files.reading import read_frames
from benchmarks.inputs import as_xyz, small_crystal, trajectory, write_frames
from benchmarks.timing import run_command, seconds


def with_repeats(size: int) -> Iterator[str]:
    """As in molecular dynamics. One frame in a hundred nearly repeats an earlier one."""
    return trajectory(size, spread=0.1, repeats=0.01)


def crystals(size: int) -> Iterator[str]:
    """Of 2 to 12 atoms. One in ten nearly repeats an earlier one."""
    for frame in range(size):
        z, pos, lattice = small_crystal(np.random.default_rng(frame - (frame % 10 == 9)))
        yield as_xyz(z, pos + np.random.default_rng(frame).normal(0, 0.002, pos.shape), lattice)


CASES = {
    "molecules": (with_repeats, (100_000, 1_000_000)),
    "crystals": (crystals, (10_000, 100_000)),
}


def consume(path: Path) -> None:
    deque(read_frames(path), maxlen=0)


def main() -> None:
    for name in sys.argv[1:] or CASES:
        frames, sizes = CASES[name]
        for size in sizes:
            with tempfile.TemporaryDirectory() as folder:
                path = write_frames(Path(folder, "frames.xyz"), frames(size))
                reading = seconds(partial(consume, path), 1)
                time, memory = run_command("scan", str(path), "--cutoff", "5", "--json")
            print(
                f"{size:,} {name}: {time:.1f} s, {memory:.0f} MB; {time / reading:.2f} × reading",
                flush=True,
            )


if __name__ == "__main__":
    main()
