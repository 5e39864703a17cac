"""The elements of an audit, and structures made of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from ase import Atoms
from ase.data import chemical_symbols, covalent_radii
from numpy.typing import ArrayLike

from app.errors import InputError
from app.files.formats.elements import atomic_number
from app.files.frame import Frame
from app.geometry.graph import Array, Graph
from app.geometry.motion import rotation_about

ORGANIC = (1, 6, 7, 8)
MAX_ELEMENTS = 20
VACUUM = 8.0  # Å on each side; some calculators take any cell for periodic
DECIMALS = 8  # as in a file, so that a calculator and a labelled file see the same numbers


@dataclass(frozen=True)
class Species:
    """Probes are drawn in H, C, N and O. The chosen elements take those parts.

    >>> Species.of("Cu,H").recast(np.array([1, 6, 7, 8])).tolist()
    [1, 29, 29, 29]
    """

    numbers: tuple[int, ...] = ORGANIC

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
    def backbone(self) -> int:
        return 6 if 6 in self.numbers else next((z for z in self.numbers if z > 1), 1)

    @property
    def stretch(self) -> float:
        """Of all lengths, from carbon's bonds to the backbone's."""
        return max(1.0, float(covalent_radii[self.backbone] / covalent_radii[6]))

    def recast(self, z: Array) -> Array:
        spare = [one for one in self.numbers if one not in (*ORGANIC, self.backbone)]
        parts = {6: self.backbone}
        for part in (7, 8, 1):
            parts[part] = part if part in self.numbers else spare.pop(0) if spare else self.backbone
        return np.array([parts[one] for one in z.tolist()])

    def atoms(self, graph: Graph) -> Atoms:
        z, pos = self.recast(graph.z), self.stretch * graph.pos
        if graph.periodic:
            return rounded(Atoms(z, pos, cell=self.stretch * graph.lattice, pbc=True))
        return boxed(z, pos)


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
