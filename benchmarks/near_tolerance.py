"""Whole commands on structures a few tolerances apart, beside clearly different ones."""

import tempfile
from pathlib import Path

import numpy as np
from ase import Atoms
from ase.build import bulk

from benchmarks.compare import written
from benchmarks.inputs import trajectory, write_frames
from benchmarks.timing import run_command

TOLERANCE = 1e-4  # Å; that of the files written here
RNG = np.random.default_rng(0)


def cube(*sides: int) -> Atoms:
    return Atoms(["Cu"] * np.prod(sides), 2.5 * np.indices(sides).reshape(3, -1).T)


def noisy(atoms: Atoms, tolerances: float) -> Atoms:
    """Every atom is moved this far, in a direction of its own."""
    copy, steps = atoms.copy(), RNG.normal(size=(len(atoms), 3))
    copy.positions += tolerances * TOLERANCE * steps / np.linalg.norm(steps, axis=1)[:, None]
    return copy


def report(title: str, measured: dict[float, tuple[float, float]]) -> None:
    (different, _), *_ = measured.values()
    cells = [
        f"{noise:g}: {time / different:.1f} ×, {memory:.0f} MB"
        for noise, (time, memory) in list(measured.items())[1:]
    ]
    print(f"{title}: {different:.1f} s if different; {'; '.join(cells)}", flush=True)


def main() -> None:
    silicon = bulk("Si", cubic=True)
    structures = cube(10, 10, 10), cube(22, 22, 22), silicon.repeat(4), silicon.repeat((8, 8, 10))
    with tempfile.TemporaryDirectory() as folder:
        for atoms in structures:
            measured = {
                noise: run_command("compare", *written(folder, atoms, noisy(atoms, noise)))
                for noise in (1000, 0.4, 1.5)
            }
            report(f"compare {atoms.get_chemical_formula()}", measured)
        for size in (10_000, 100_000):
            measured = {}
            for spread in (1000, 0.25, 0.5, 1):  # tolerances on each axis
                frames = trajectory(size, spread * TOLERANCE)
                path = write_frames(Path(folder, "frames.xyz"), frames)
                measured[spread] = run_command("scan", str(path), "--cutoff", "5")
            report(f"scan {size:,} frames", measured)


if __name__ == "__main__":
    main()
