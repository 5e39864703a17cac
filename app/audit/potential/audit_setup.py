"""What every section reads: the potential, its elements, its noise and any reference."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.audit.potential.noise import LEAST_FORCE, MARGIN, NumericalNoise
from app.audit.potential.species import Species
from app.geometry.graph import Array
from app.oracle.bound import Bound
from app.subjects.potential import Potential

USUAL_FORCE = 5  # eV/Å, on an atom of the molecules on which the noise was measured
# eV between two structures, from which the reference tells them apart. That is under a hundredth of
# kT at room temperature, and above what an SCF or a lattice sum leaves open.
LEAST_GAP = 1e-4
BY_THE_LEAST_GAP = f"by {1000 * LEAST_GAP:g} meV or more"


@dataclass(frozen=True)
class AuditSetup:
    """The setup of one audit.

    Attributes:
        potential: The potential under test, with its probes and the labels so far.
        species: The elements that the probes are made of, and the user's own structures.
        noise: The potential's numerical noise.
        reference: A potential that the user trusts, which says what a blind spot costs.
        bound: The layers and cutoff that the user has stated for the potential.
    """

    potential: Potential
    species: Species
    noise: NumericalNoise
    reference: Potential | None = None
    bound: Bound | None = None

    def energy_noise(self, names: Sequence[str]) -> float:
        """In eV, on these probes. Large forces magnify the rounding of the positions."""
        energies = self.potential.energies(names)
        from_positions = self.largest_force_norm(names) * self.noise.position
        return max(self.noise.at(energies), self.noise.energy, from_positions)

    def force_noise(self, forces: Array) -> float:
        """In eV/Å, on forces as large as these."""
        largest = float(np.abs(forces).max())
        measured = max(self.noise.forces or 0, LEAST_FORCE)
        rounding = 10 * self.noise.precision * largest
        return measured * max(1, largest / USUAL_FORCE) + rounding

    def largest_force_norm(self, names: Sequence[str]) -> float:
        """The largest norm of all the forces on one of these probes, or 1 eV/Å without forces."""
        norms = []
        for name in names:
            forces = self.potential.forces(name)
            if forces is not None:
                norms.append(float(np.linalg.norm(forces)))
        return max(norms, default=1.0)

    def have_equal_energies(self, first: str, second: str) -> bool:
        """Whether both probes have an energy, and the two agree within the noise."""
        first_energy, second_energy = self.potential.energies([first, second])
        difference = abs(first_energy - second_energy)
        if np.isnan(difference):
            return False
        return bool(difference <= MARGIN * self.energy_noise([first, second]))

    def reference_gap(self, first: str, second: str) -> float | None:
        """The reference's energy of the second probe above the first, in eV, if it has both."""
        if self.reference is None:
            return None
        labels = self.reference.all_of([first, second])
        if labels is None:
            return None
        return labels[1].energy - labels[0].energy

    def reference_says(self, gap: float | None) -> str:
        """The end of a sentence about two structures that the reference puts `gap` eV apart."""
        if self.reference is None or gap is None:
            return ""
        if abs(gap) < LEAST_GAP:
            return f"; {self.reference.name} does not tell them apart either ({BY_THE_LEAST_GAP})"
        return f"; {self.reference.name} puts them {abs(gap):.2g} eV apart"
