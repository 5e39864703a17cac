"""The elements of an audit, and how a structure drawn in H, C, N and O is rebuilt in them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Self

import numpy as np
from ase import Atoms
from ase.data import chemical_symbols, covalent_radii, vdw_radii

from app.audit.potential.structures import boxed, rounded
from app.errors import InputError
from app.files.formats.elements import atomic_number
from app.files.frame import Frame
from app.geometry.graph import Array, Graph, lengths

HYDROGEN = 1
CARBON = 6
NITROGEN = 7
OXYGEN = 8
ORGANIC = (HYDROGEN, CARBON, NITROGEN, OXYGEN)
NOBLE_GASES = [2, 10, 18, 36, 54, 86]
MAX_ELEMENTS = 20  # the number of dimers grows with its square


@dataclass(frozen=True)
class Species:
    """The chosen elements. Probes are drawn in H, C, N and O, for which these stand in.

    The largest forms the backbone unless there is carbon, and the smallest replaces hydrogen.

    Attributes:
        numbers: Their atomic numbers, in rising order.
        user_structures: The user's own molecules and crystals.
        van_der_waals: Whether noble gases have their van der Waals radii. Some labelled files of
            probes have them at their covalent radii.

    >>> Species.of("Cu,O").substituted(np.array([1, 6, 7, 8])).tolist()
    [8, 29, 29, 8]
    """

    numbers: tuple[int, ...] = ORGANIC
    user_structures: Sequence[Atoms] = field(default=(), compare=False)
    van_der_waals: bool = True

    @classmethod
    def of(cls, elements: Sequence[str | int] | str | None) -> Self:
        """From symbols or atomic numbers, in a list or as "Cu,O". None gives H, C, N and O."""
        if elements is None:
            return cls()
        if isinstance(elements, str):
            elements = elements.replace(",", " ").split()
        numbers = sorted({atomic_number(str(element)) for element in elements})
        if not 0 < len(numbers) <= MAX_ELEMENTS or numbers[0] < 1:
            raise InputError(f"Name 1 to {MAX_ELEMENTS} elements, as in elements=H,C,O.")
        return cls(tuple(numbers))

    @classmethod
    def in_frames(cls, frames: Sequence[Frame]) -> Self:
        """The elements that a file of probes states, or else those that occur in it."""
        stated = frames[0].properties.get("elements")
        if stated:
            return cls.of(str(stated))
        numbers: set[int] = set()
        for frame in frames:
            numbers.update(frame.graph.z)
        return cls.of(list(numbers))

    @property
    def symbols(self) -> list[str]:
        return [chemical_symbols[z] for z in self.numbers]

    @cached_property
    def radii(self) -> Array:
        """In Å, by atomic number. They are covalent, but for noble gases, which form no bonds."""
        radii = covalent_radii.copy()
        if self.van_der_waals:
            radii[NOBLE_GASES] = vdw_radii[NOBLE_GASES]
        return radii

    def bond_length(self, first: int, second: int) -> float:
        """The usual distance in Å between neighbours with these atomic numbers."""
        return float(self.radii[first] + self.radii[second])

    @property
    def pairs(self) -> dict[str, tuple[int, int]]:
        """The atomic numbers of every two of the elements, by names such as `O` and `Cu-O`."""
        largest_first = sorted(self.numbers, key=lambda z: -covalent_radii[z])
        pairs = {}
        for first, second in combinations_with_replacement(largest_first, 2):
            name = chemical_symbols[first]
            if second != first:
                name += f"-{chemical_symbols[second]}"
            pairs[name] = (first, second)
        return pairs

    @cached_property
    def substitutes(self) -> dict[int, int]:
        """For each of H, C, N and O, the atomic number of the element that takes its place."""
        smallest_first = sorted(self.numbers, key=lambda z: covalent_radii[z])
        substitutes = {z: z for z in ORGANIC if z in self.numbers}
        substitutes.setdefault(CARBON, smallest_first[-1])
        substitutes.setdefault(HYDROGEN, smallest_first[0])
        unused = [z for z in self.numbers if z not in substitutes.values()]
        for z in (NITROGEN, OXYGEN):
            if z in substitutes:
                continue
            if unused:
                substitutes[z] = unused.pop(0)
            else:
                substitutes[z] = substitutes[CARBON]
        return substitutes

    @property
    def backbone(self) -> int:
        """The atomic number of the element that takes the place of carbon."""
        return self.substitutes[CARBON]

    @property
    def stretch(self) -> float:
        """How many times longer the backbone's bonds are than those of carbon; at least 1."""
        return max(1.0, float(self.radii[self.backbone] / covalent_radii[CARBON]))

    def substituted(self, numbers: Array) -> Array:
        """Atomic numbers `[atoms]` of H, C, N and O, with the chosen elements in their places."""
        return np.array([self.substitutes[z] for z in numbers.tolist()])

    def atoms(self, graph: Graph) -> Atoms:
        """A structure of H, C, N and O in the chosen elements, with bonds that suit their radii.

        The backbone is stretched as a whole, and then each bond to a former hydrogen.
        """
        numbers = self.substituted(graph.z)
        old_radii = covalent_radii[graph.z]
        new_radii = self.radii[numbers]
        carbon_radius = covalent_radii[CARBON]
        is_terminal = graph.z == HYDROGEN
        if graph.periodic or is_terminal.all():
            is_terminal[:] = False
        backbone_atoms = np.flatnonzero(~is_terminal)

        stretch = max(self.stretch, new_radii[backbone_atoms].max() / carbon_radius)
        positions = stretch * graph.pos
        if graph.periodic:
            return rounded(Atoms(numbers, positions, cell=stretch * graph.lattice, pbc=True))

        for terminal in np.flatnonzero(is_terminal):
            distances = lengths(graph.pos[backbone_atoms] - graph.pos[terminal])
            anchor = backbone_atoms[distances.argmin()]
            old_length = old_radii[terminal] + max(old_radii[anchor], carbon_radius)
            new_length = new_radii[terminal] + new_radii[anchor]
            growth = max(1, new_length / old_length)
            bond = graph.pos[terminal] - graph.pos[anchor]
            positions[terminal] = positions[anchor] + growth * bond
        return boxed(numbers, positions)
