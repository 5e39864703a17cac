"""Structures of any size, made up for timing."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from ase import Atoms
from ase.data import chemical_symbols

from app.geometry.graph import Array
from app.geometry.motion import random_rotation

DENSITY = 0.1  # atoms in 1 Å³, as in a protein


def blob(size: int, rng: np.random.Generator) -> Atoms:
    """A compact, disordered lump of H, C, N and O."""
    side = int(np.ceil((2 * size) ** (1 / 3))) + 1
    grid = (np.indices((side,) * 3).reshape(3, -1).T - side / 2) * DENSITY ** (-1 / 3)
    nearest = grid[np.argsort((grid**2).sum(axis=1))[:size]]
    z = rng.choice([1, 6, 7, 8], size, p=[0.5, 0.3, 0.1, 0.1])
    return Atoms(z, nearest + rng.uniform(-0.5, 0.5, (size, 3)))


def molecule(rng: np.random.Generator, size: int = 27) -> Atoms:
    """A branched molecule with bonds of 1.4 Å and no two atoms closer."""
    pos = [np.zeros(3)]
    while len(pos) < size:
        step = rng.normal(size=3)
        new = pos[rng.integers(max(0, len(pos) - 4), len(pos))] + 1.4 * step / np.linalg.norm(step)
        if np.linalg.norm(pos - new, axis=1).min() > 1.39:
            pos.append(new)
    return Atoms(np.resize([6, 1, 6, 1, 6, 1, 7, 8, 1], size), pos)


def shuffled_and_moved(atoms: Atoms, rng: np.random.Generator) -> Atoms:
    copy, turn = atoms[rng.permutation(len(atoms))], random_rotation(rng)
    copy.positions = copy.positions @ turn.T + rng.normal(size=3)
    copy.cell = copy.cell.array @ turn.T
    return copy


def as_xyz(z: Array, pos: Array, lattice: Array | None = None, energy: float = 0.0) -> str:
    """One frame. ASE's writer would take longer than the scan."""
    cell = "" if lattice is None else 'Lattice="{}" '.format(" ".join(map(str, lattice.ravel())))
    rows = "".join(f"{chemical_symbols[number]} %.8f %.8f %.8f\n" for number in z.tolist())
    return f"{len(z)}\n{cell}energy={energy:.6f}\n{rows % tuple(pos.ravel().tolist())}"


def write_frames(path: Path, frames: Iterable[str]) -> Path:
    with path.open("w") as file:
        file.writelines(frames)
    return path


def trajectory(size: int, spread: float, repeats: float = 0.0) -> Iterator[str]:
    """A 27-atom molecule, shaken by `spread` on each axis and turned. Some frames nearly repeat."""
    rng = np.random.default_rng(0)
    base = molecule(rng)
    pos, turns = base.positions, [random_rotation(rng) for _ in range(997)]
    for frame in range(size):
        start, width = (pos, 0.002) if rng.random() < repeats else (base.positions, spread)
        pos = start + rng.normal(scale=width, size=pos.shape)
        yield as_xyz(base.numbers, pos @ turns[frame % len(turns)], energy=rng.normal())


def small_crystal(rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """Carbon atoms on a shaken grid, in a cell of random shape."""
    grid = rng.permutation([2, rng.integers(1, 3), rng.integers(1, 4)])
    lattice = 1.9 * grid[:, None] * (np.eye(3) + rng.uniform(-0.2, 0.2, (3, 3)))
    cells = np.indices(grid).reshape(3, -1).T
    fractions = (cells + rng.uniform(-0.15, 0.15, cells.shape)) / grid
    return np.full(len(cells), 6), fractions @ lattice, lattice
