"""The Fourier series in a dihedral, whose terms respect the symmetry of the rotor's two ends.

Each end has a moment m(n), the mean of exp(inφ) over the azimuths φ of its arms. The product of the
first end's conjugate moment with the last end's is then exp(in · dihedral), averaged over the arms,
and it does not depend on how the atoms are numbered.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from math import lcm
from typing import Self

import numpy as np

from app.geometry.graph import Array
from app.scan.expressivity.rotors import Rotor

MAX_FOLD = 6  # the highest symmetry of an end that is looked for
# An end's fold is the first n at which |m(n)| exceeds this. A symmetric end has 1 there, and
# at lower n only what its vibrations leave.
LEAST_MOMENT = 0.35
HARMONICS = 2  # multiples of the rotor's fold
HARMONICS_WITHOUT_SYMMETRY = 3  # so that the series reaches the cos 3φ of a single bond


@dataclass(frozen=True)
class TwistSeries:
    """The terms cos nφ and sin nφ, for each element at one end and each at the other.

    Attributes:
        elements: For each end, the different atomic numbers of its arms.
        multiples: The values of n.
    """

    elements: tuple[Array, ...]
    multiples: Array

    @classmethod
    def of(cls, same_kind: Sequence[Rotor]) -> Self:
        """The series with the lowest multiples that the symmetry of these rotors allows."""
        example = same_kind[0]
        elements = tuple(np.unique(example.graph.z[arms]) for arms in example.arms)
        every_multiple = cls(elements, np.arange(1, MAX_FOLD + 1))
        folds = []
        for moments in every_multiple._moments(same_kind):
            size_by_multiple = np.abs(moments).mean(axis=1).max(axis=0)
            first_large = int((size_by_multiple > LEAST_MOMENT).argmax())
            folds.append(first_large + 1)
        fold = lcm(*folds)
        harmonics = HARMONICS
        if fold == 1:
            harmonics = HARMONICS_WITHOUT_SYMMETRY
        return cls(elements, fold * np.arange(1, harmonics + 1))

    def at(self, same_kind: Sequence[Rotor]) -> tuple[Array, Array]:
        """The terms `[rotors, terms]` at these rotors' dihedrals, and their slopes per radian."""
        first_end, last_end = self._moments(same_kind)
        waves = np.hstack([first.conj() * last for first, last in product(first_end, last_end)])
        multiple_of_column = np.resize(self.multiples, waves.shape[1])
        slopes = 1j * waves * multiple_of_column  # d/dφ exp(inφ) = in exp(inφ)
        return np.hstack([waves.real, waves.imag]), np.hstack([slopes.real, slopes.imag])

    def _moments(self, same_kind: Sequence[Rotor]) -> list[Array]:
        """For each end `[elements, rotors, multiples]`: m(n) over its arms of one element."""
        azimuths = [rotor.azimuths() for rotor in same_kind]
        moments = []
        for end, elements in enumerate(self.elements):
            z = np.array([rotor.graph.z[rotor.arms[end]] for rotor in same_kind])
            of_this_end = np.array([of_both_ends[end] for of_both_ends in azimuths])
            powers = of_this_end[..., None] ** self.multiples  # [rotors, arms, multiples]
            by_element = []
            for element in elements:
                by_element.append(powers.mean(axis=1, where=(z == element)[..., None]))
            moments.append(np.array(by_element))
        return moments
