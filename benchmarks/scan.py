"""`gwl scan` on 27-atom frames, beside the cost of reading the file."""

import tempfile
from collections import deque
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import ase.io
import numpy as np
from ase import Atoms

from app.files.reading import read_frames
from benchmarks.inputs import molecule
from benchmarks.timing import run_command, seconds


def trajectory(size: int, distinct: int) -> Iterator[Atoms]:
    """One molecule shaken as in molecular dynamics, starting over after `distinct` frames."""
    base = molecule(np.random.default_rng(0))
    for frame in range(size):
        rng, atoms = np.random.default_rng(frame % distinct), base.copy()
        atoms.positions += rng.normal(scale=0.1, size=(len(base), 3))
        atoms.info["energy"] = rng.normal()
        yield atoms


def consume(reader: partial) -> None:
    deque(reader(), maxlen=0)


def main() -> None:
    for size, distinct in ((10_000, 10_000), (100_000, 100_000), (100_000, 500)):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "frames.xyz")
            ase.io.write(path, trajectory(size, distinct))
            readers = (partial(read_frames, path), partial(ase.io.iread, path))
            own, with_ase = (seconds(partial(consume, reader), 1) for reader in readers)
            time, memory = run_command("scan", str(path), "--cutoff", "5", "--json")
        print(
            f"{size:,} frames, {distinct:,} distinct: {time:.1f} s, {memory:.0f} MB; "
            f"{time / own:.1f} × our reader, {time / with_ase:.1f} × ASE's",
            flush=True,
        )


if __name__ == "__main__":
    main()
