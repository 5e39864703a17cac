"""`compare` on large and symmetric inputs, beside the cost of reading them."""

import tempfile
from functools import partial
from pathlib import Path

import ase.io
import numpy as np
from ase import Atoms
from ase.build import bulk, molecule

from app import compare
from app.families.kchains import kchains
from app.files.reading import read_frames
from app.geometry.motion import random_copy
from app.geometry.neighbours import connect
from benchmarks.inputs import blob, shuffled_and_moved
from benchmarks.timing import run_command, seconds

CUTOFF = 5.0
RNG = np.random.default_rng(0)


def written(folder: str, a: Atoms, b: Atoms) -> list[str]:
    paths = [str(Path(folder, name)) for name in ("a.xyz", "b.xyz")]
    for path, atoms in zip(paths, (a, shuffled_and_moved(b, RNG)), strict=True):
        ase.io.write(path, atoms)
    return paths


def read_and_connect(paths: list[str]) -> None:
    for path in paths:
        for frame in read_frames(path):
            connect(frame.graph, CUTOFF)


def nudged(atoms: Atoms, distance: float) -> Atoms:
    copy = atoms.copy()
    copy.positions[len(atoms) // 2, 0] += distance
    return copy


def measure(title: str, a: Atoms, b: Atoms, isomorphic: bool) -> None:
    with tempfile.TemporaryDirectory() as folder:
        paths = written(folder, a, b)
        assert compare(*paths, cutoff=CUTOFF).verdicts["isomorphic"] == isomorphic
        floor = seconds(partial(read_and_connect, paths))
        time = seconds(partial(compare, *paths, cutoff=CUTOFF))
        wall, memory = run_command("compare", *paths)
    print(
        f"{title:<42}{time:7.3f} s {time / floor:5.1f} × reading; "
        f"command {wall:.1f} s, {memory:.0f} MB"
    )


def main() -> None:
    for size in (1_000, 10_000):
        atoms = blob(size, RNG)
        measure(f"{size:,} atoms, congruent", atoms, atoms, True)
        measure(f"{size:,} atoms, one moved by 0.5 Å", atoms, nudged(atoms, 0.5), False)
        measure(f"{size:,} atoms, one moved by 0.001 Å", atoms, nudged(atoms, 0.001), False)
    measure("C60, congruent", molecule("C60"), molecule("C60"), True)
    crystal = bulk("Si", cubic=True).repeat(5)
    measure("1,000-atom crystal, congruent", crystal, crystal, True)
    measure("1,000-atom crystal, one moved by 0.5 Å", crystal, nudged(crystal, 0.5), False)
    for k in (100, 1_000):
        copies = [random_copy(graph, RNG) for graph in kchains(k).graphs]
        chains = [(graph.z, graph.pos, graph.edge_index.T) for graph in copies]
        assert compare(*chains).verdicts["gwl"] == k // 2 + 1
        print(f"{f'k-chains, k = {k:,}':<42}{seconds(partial(compare, *chains)):7.3f} s")


if __name__ == "__main__":
    main()
