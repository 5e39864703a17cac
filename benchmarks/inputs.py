"""Structures of any size, made up for timing."""

import numpy as np
from ase import Atoms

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
