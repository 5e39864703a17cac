"""The elements of an audit, and structures made of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Self

import numpy as np
from ase import Atoms
from ase.data import chemical_symbols, covalent_radii
from numpy.typing import ArrayLike

from app.errors import InputError
from app.files.formats.elements import atomic_number
from app.files.frame import Frame
from app.geometry.graph import Array, Graph, lengths
from app.geometry.motion import rotation_about

ORGANIC = (1, 6, 7, 8)
MAX_ELEMENTS = 20
VACUUM = 8.0  # Å on each side; some calculators take any cell for periodic
DECIMALS = 8  # as in a file, so that a calculator and a labelled file see the same numbers


@dataclass(frozen=True)
class Species:
    """Probes are drawn in H, C, N and O. The chosen elements take those parts: the largest forms
    the backbone unless there is carbon, and the smallest takes the ends.

    >>> Species.of("Cu,O").recast(np.array([1, 6, 7, 8])).tolist()
    [8, 29, 29, 8]
    """

    numbers: tuple[int, ...] = ORGANIC
    own: Sequence[Atoms] = field(default=(), compare=False)  # the user's structures

    @classmethod
    def of(cls, elements: Sequence[str | int] | str | None) -> Self:
        if elements is None:
            return cls()
        words = elements.replace(",", " ").split() if isinstance(elements, str) else elements
        numbers = sorted({atomic_number(str(word)) for word in words})
        if not 0 < len(numbers) <= MAX_ELEMENTS or numbers[0] < 1:
            raise InputError(f"Name 1 to {MAX_ELEMENTS} elements, as in elements=H,C,O.")
        return cls(tuple(numbers))

    @classmethod
    def in_frames(cls, frames: Sequence[Frame]) -> Self:
        stated = frames[0].properties.get("elements")
        return cls.of(str(stated) if stated else list({z for one in frames for z in one.graph.z}))

    @property
    def symbols(self) -> list[str]:
        return [chemical_symbols[z] for z in self.numbers]

    @property
    def pairs(self) -> dict[str, tuple[int, int]]:
        """Every two of the elements, by names such as `O` and `Cu-O`."""
        by_size = sorted(self.numbers, key=lambda z: -covalent_radii[z])
        both = combinations_with_replacement(by_size, 2)
        return {"-".join(chemical_symbols[z] for z in dict.fromkeys(two)): two for two in both}

    @cached_property
    def parts(self) -> dict[int, int]:
        by_size = sorted(self.numbers, key=covalent_radii.__getitem__)
        parts = {6: 6 if 6 in by_size else by_size[-1], 1: 1 if 1 in by_size else by_size[0]}
        spare = [one for one in self.numbers if one not in (*ORGANIC, *parts.values())]
        for part in (7, 8):
            parts[part] = part if part in by_size else spare.pop(0) if spare else parts[6]
        return parts

    @property
    def stretch(self) -> float:
        """Of the backbone, from carbon's bonds to its own."""
        return max(1.0, float(covalent_radii[self.parts[6]] / covalent_radii[6]))

    def recast(self, z: Array) -> Array:
        return np.array([self.parts[one] for one in z.tolist()])

    def atoms(self, graph: Graph) -> Atoms:
        """The backbone and each bond to an end grow with the covalent radii."""
        z, is_end = self.recast(graph.z), (graph.z == 1) & (not graph.periodic)
        is_end &= not is_end.all()
        old, new = covalent_radii[graph.z], covalent_radii[z]
        larger = np.unique(z[~is_end & (new > covalent_radii[6])])
        stretch = max([self.stretch, *covalent_radii[larger] / covalent_radii[6]])
        pos, heavy = stretch * graph.pos, np.flatnonzero(~is_end)
        if graph.periodic:
            return rounded(Atoms(z, pos, cell=stretch * graph.lattice, pbc=True))
        for end in np.flatnonzero(is_end):
            base = heavy[lengths(graph.pos[heavy] - graph.pos[end]).argmin()]
            growth = max(1, (new[end] + new[base]) / (old[end] + max(old[base], covalent_radii[6])))
            pos[end] = pos[base] + growth * (graph.pos[end] - graph.pos[base])
        return boxed(z, pos)


def bond_length(first: int, second: int) -> float:
    return float(covalent_radii[first] + covalent_radii[second])


def strained(atoms: Atoms, strain: Array) -> Atoms:
    deformed = np.eye(3) + strain
    cell, pos = atoms.cell.array @ deformed, atoms.positions @ deformed
    return rounded(Atoms(atoms.numbers, pos, cell=cell, pbc=atoms.pbc))


def boxed(z: ArrayLike, pos: ArrayLike) -> Atoms:
    points = np.asarray(pos) - np.min(pos, axis=0) + VACUUM
    return rounded(Atoms(z, points, cell=np.diag(points.max(axis=0) + VACUUM)))


def moved(atoms: Atoms, pos: Array) -> Atoms:
    return rounded(Atoms(atoms.numbers, pos, cell=atoms.cell, pbc=atoms.pbc))


def control(atoms: Atoms) -> Atoms:
    """The same structure with other rounding: turned about z, and shifted."""
    turn, centre = rotation_about([0, 0, 1], 37).T, atoms.positions.mean(axis=0)
    pos = centre + (atoms.positions - centre) @ turn + np.array([0.3, -0.2, 0.4])
    cell = atoms.cell.array @ turn if atoms.pbc.any() else atoms.cell
    return rounded(Atoms(atoms.numbers, pos, cell=cell, pbc=atoms.pbc))


def rounded(atoms: Atoms) -> Atoms:
    atoms.positions, atoms.cell = atoms.positions.round(DECIMALS), atoms.cell.array.round(DECIMALS)
    return atoms
