"""Changed copies of ASE's `Atoms`. All lengths are in Å.

Each is rounded as a file would round it, so that a calculator and a labelled file of probes see the
same numbers.
"""

from collections.abc import Sequence

import numpy as np
from ase import Atoms
from numpy.typing import ArrayLike

from app.geometry.graph import Array
from app.geometry.motion import rotation_about

VACUUM = 8.0  # Å on each side of a molecule; some calculators take any cell for periodic
DECIMALS = 8  # of a coordinate in a file


def rounded(atoms: Atoms) -> Atoms:
    """The same object, with its positions and cell rounded in place."""
    atoms.positions = atoms.positions.round(DECIMALS)
    atoms.cell = atoms.cell.array.round(DECIMALS)
    return atoms


def boxed(numbers: ArrayLike, positions: ArrayLike) -> Atoms:
    """A molecule in a box of vacuum, from atomic numbers `[atoms]` and positions `[atoms, 3]`."""
    inside = np.asarray(positions) - np.min(positions, axis=0) + VACUUM
    box = np.diag(inside.max(axis=0) + VACUUM)
    return rounded(Atoms(numbers, inside, cell=box))


def moved(atoms: Atoms, positions: Array) -> Atoms:
    """The same atoms and cell, at new positions `[atoms, 3]`."""
    return rounded(Atoms(atoms.numbers, positions, cell=atoms.cell, pbc=atoms.pbc))


def first_atom_moved(atoms: Atoms, displacement: ArrayLike) -> Atoms:
    """With the first atom alone displaced by a vector `[3]`."""
    positions = atoms.positions.copy()
    positions[0] += displacement
    return moved(atoms, positions)


def strained(atoms: Atoms, strain: Array) -> Atoms:
    """With the cell and the positions deformed by a strain tensor `[3, 3]`."""
    deformation = np.eye(3) + strain
    cell = atoms.cell.array @ deformation
    positions = atoms.positions @ deformation
    return rounded(Atoms(atoms.numbers, positions, cell=cell, pbc=atoms.pbc))


def uniformly_strained(atoms: Atoms, strain: float) -> Atoms:
    """With every length multiplied by 1 + `strain`."""
    return strained(atoms, strain * np.eye(3))


def rotated(atoms: Atoms, rotation: Array) -> Atoms:
    """By a matrix `[3, 3]`. A crystal rotates with its cell, and a molecule gets a new box."""
    positions = atoms.positions @ rotation.T
    if not atoms.pbc.any():
        return boxed(atoms.numbers, positions)
    cell = atoms.cell.array @ rotation.T
    return rounded(Atoms(atoms.numbers, positions, cell=cell, pbc=atoms.pbc))


def with_cell(atoms: Atoms, cell: ArrayLike, pbc: Sequence[bool] | bool | None = None) -> Atoms:
    """The same positions in another cell `[3, 3]`, and with other periodic directions if given."""
    if pbc is None:
        pbc = atoms.pbc
    return rounded(Atoms(atoms.numbers, atoms.positions, cell=cell, pbc=pbc))


def control(atoms: Atoms) -> Atoms:
    """The same structure rotated about z and shifted. Only rounding can change its energy."""
    rotation = rotation_about([0, 0, 1], 37)
    shift = np.array([0.3, -0.2, 0.4])
    centre = atoms.positions.mean(axis=0)
    positions = centre + (atoms.positions - centre) @ rotation.T + shift
    cell = atoms.cell.array
    if atoms.pbc.any():
        cell = cell @ rotation.T
    return rounded(Atoms(atoms.numbers, positions, cell=cell, pbc=atoms.pbc))


def from_centre(atoms: Atoms) -> Array:
    """The positions `[atoms, 3]` from their mean."""
    return atoms.positions - atoms.positions.mean(axis=0)
