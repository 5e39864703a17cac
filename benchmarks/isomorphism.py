"""Recognising a shuffled, moved copy: `compare` beside `rmsd --reorder` and spyrmsd."""

import multiprocessing
import tempfile
import time
from collections.abc import Callable
from multiprocessing.queues import SimpleQueue

import ase.io
import numpy as np
import rmsd
from ase import Atoms
from ase.build import nanotube
from ase.cluster import Icosahedron
from spyrmsd import graph
from spyrmsd.rmsd import symmrmsd

from app import compare
from benchmarks.compare import written
from benchmarks.inputs import molecule

PATIENCE = 60  # seconds
SAME = 1e-3  # Å of RMSD


def bonded(size: int, rng: np.random.Generator) -> Atoms:
    """Without hydrogens, as spyrmsd would find no bond to one that is 1.4 Å away."""
    return Atoms(rng.choice([6, 7, 8], size), molecule(rng, size).positions)


def ours(a: str, b: str) -> bool:
    return bool(compare(a, b).verdicts["isomorphic"])


def rmsd_reorder(a: str, b: str) -> bool:
    return float(rmsd.main(["--reorder", a, b])) < SAME


def spyrmsd_minimised(a: str, b: str) -> bool:
    both = [ase.io.read(path) for path in (a, b)]
    bonds = [graph.adjacency_matrix_from_atomic_coordinates(m.numbers, m.positions) for m in both]
    arrays = [*(m.positions for m in both), *(m.numbers for m in both), *bonds]
    return symmrmsd(*arrays, minimize=True) < SAME


def timed(tool: Callable[[str, str], bool], paths: list[str], answers: SimpleQueue) -> None:
    times = []
    while len(times) < 3 and sum(times) < PATIENCE / 10:
        started = time.perf_counter()
        right = tool(*paths)
        times.append(time.perf_counter() - started)
    answers.put(f"{1000 * min(times):,.1f} ms, {'right' if right else 'WRONG'}")


def attempt(tool: Callable[[str, str], bool], paths: list[str]) -> str:
    """In a process of its own, as a graph search may never end."""
    answers = multiprocessing.SimpleQueue()
    process = multiprocessing.Process(target=timed, args=(tool, paths, answers))
    process.start()
    process.join(PATIENCE)
    process.kill()
    return "no answer" if answers.empty() else answers.get()


def main() -> None:
    rng = np.random.default_rng(0)
    inputs = {f"molecule, {size:,} atoms": bonded(size, rng) for size in (100, 300, 1000)}
    # Equal moments of inertia leave the principal axes open.
    inputs["icosahedron, 147 atoms"] = Icosahedron("Cu", 4)
    inputs["nanotube, 200 atoms"] = Atoms("C200", nanotube(5, 5, length=10).positions)
    for title, atoms in inputs.items():
        with tempfile.TemporaryDirectory() as folder:
            paths = written(folder, atoms, atoms)
            tools = (ours, rmsd_reorder, spyrmsd_minimised)
            print(
                f"{title}: " + "; ".join(f"{t.__name__} {attempt(t, paths)}" for t in tools),
                flush=True,
            )


if __name__ == "__main__":
    main()
