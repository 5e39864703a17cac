"""What the sections of a potential's card share."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.experiments.potential.noise import Noise
from app.experiments.potential.species import Species
from app.subjects.potential import Potential

VIOLATION, WARNING, BLIND_SPOT = "violation", "warning", "blind spot"


@dataclass(frozen=True)
class Check:
    """Both are None where its probes have no labels."""

    ok: bool | None
    error: float | None


@dataclass(frozen=True)
class Finding:
    key: str
    kind: str
    text: str
    probes: Sequence[str]


@dataclass(frozen=True)
class Bench:
    """All that a section reads."""

    potential: Potential
    species: Species
    noise: Noise
    reference: Potential | None = None

    def noise_of(self, names: Sequence[str]) -> float:
        """In the energies of these probes. Large forces magnify the rounding of the positions."""
        energies, pull = self.potential.energies(names), self.pull(names)
        return max(self.noise.at(energies), self.noise.energy, pull * self.noise.position)

    def pull(self, names: Sequence[str]) -> float:
        """The largest norm of the forces on these probes, or 1 eV/Å where there are none."""
        forces = [getattr(self.potential.label(name), "forces", None) for name in names]
        return max((float(np.linalg.norm(one)) for one in forces if one is not None), default=1.0)

    def reference_says(self, difference: float | None) -> str:
        if self.reference is None or difference is None:
            return ""
        return f"; {self.reference.name} puts them {abs(difference):.2g} eV apart"

    def reference_gap(self, first: str, second: str) -> float | None:
        labels = self.reference.all_of([first, second]) if self.reference else None
        return labels[1].energy - labels[0].energy if labels else None
