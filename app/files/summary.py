"""What was read of a set's labels: their keys, their units and their sizes."""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import TypedDict

import numpy as np

from app.files.keys import ENERGY, FORCES, QUANTITIES, STRESS
from app.files.labels import Labels, Origin

NAMED_ORIGINS = 3  # of one quantity, in the sentence


class LabelSource(TypedDict):
    """Where a label came from.

    Attributes:
        key: The key under which most frames have it.
        unit: The unit that those frames had it in.
        frames: How many frames have it at all.
    """

    key: str
    unit: str
    frames: int


class Mean(LabelSource):
    mean: float


class RootMeanSquare(LabelSource):
    rms: float


class LabelSummary(TypedDict):
    """The source and the size of each label. None stands for one that no frame has.

    Attributes:
        energy: With its mean, in eV a frame.
        forces: With the root mean square of a component, in eV/Å.
        stress: With the mean of a third of its trace, in eV/Å³.
    """

    energy: Mean | None
    forces: RootMeanSquare | None
    stress: Mean | None


@dataclass
class Tally:
    """Sums over the labels of frames. Those of several batches can be added.

    Attributes:
        origins: The number of frames, by quantity and origin.
        sums: By quantity, the sum of the energies, the squared components of the forces, or the
            diagonal components of the stresses.
        terms: By quantity, the number of terms in that sum.
    """

    origins: Counter[tuple[str, Origin]] = field(default_factory=Counter)
    sums: Counter[str] = field(default_factory=Counter)
    terms: Counter[str] = field(default_factory=Counter)

    def count(self, labels: Labels) -> None:
        """Add one frame's labels."""
        forces = labels.known_forces
        if labels.energy is not None:
            self._add(ENERGY, labels, labels.energy, 1)
        if forces is not None:
            components = forces[~np.isnan(forces)]
            self._add(FORCES, labels, float(components @ components), components.size)
        if labels.stress is not None:
            self._add(STRESS, labels, labels.stress.trace(), 3)

    def add(self, later: "Tally") -> None:
        """Add the sums of a later batch of frames."""
        self.origins.update(later.origins)
        self.sums.update(later.sums)
        self.terms.update(later.terms)

    def summary(self) -> LabelSummary:
        """What was read, for a result's JSON."""
        summary: LabelSummary = {"energy": None, "forces": None, "stress": None}
        if self.terms[ENERGY]:
            summary["energy"] = Mean(**self._source(ENERGY), mean=self._mean(ENERGY))
        if self.terms[FORCES]:
            rms = math.sqrt(self._mean(FORCES))
            summary["forces"] = RootMeanSquare(**self._source(FORCES), rms=rms)
        if self.terms[STRESS]:
            summary["stress"] = Mean(**self._source(STRESS), mean=self._mean(STRESS))
        return summary

    def sentence(self) -> str:
        """One line, from which a user can see that a label was misread."""
        read = [quantity for quantity in QUANTITIES if self.terms[quantity]]
        if not read:
            return "Read no energy, forces or stress."
        parts = [f"{name} from {self._places(name)}, {self._size(name)}" for name in read]
        missing = [quantity for quantity in QUANTITIES if quantity not in read]
        if missing:
            parts.append(f"no {' or '.join(missing)}")
        return f"Read {'; '.join(parts)}."

    def _add(self, quantity: str, labels: Labels, total: float, terms: int) -> None:
        self.origins[quantity, labels.origins[quantity]] += 1
        self.sums[quantity] += total  # type: ignore[assignment]
        self.terms[quantity] += terms

    def _mean(self, quantity: str) -> float:
        return float(self.sums[quantity] / self.terms[quantity])

    def _origins(self, quantity: str) -> dict[Origin, int]:
        """The number of frames from each origin, the commonest first."""
        ranked = self.origins.most_common()
        return {origin: frames for (name, origin), frames in ranked if name == quantity}

    def _source(self, quantity: str) -> LabelSource:
        origins = self._origins(quantity)
        commonest = next(iter(origins))
        return LabelSource(key=commonest.key, unit=commonest.unit, frames=sum(origins.values()))

    def _places(self, quantity: str) -> str:
        places = []
        for origin in list(self._origins(quantity))[:NAMED_ORIGINS]:
            unit = origin.unit
            if origin.is_flipped:
                unit += ", sign reversed"
            places.append(f"'{origin.key}' ({unit})")
        return " or ".join(places)

    def _size(self, quantity: str) -> str:
        mean = self._mean(quantity)
        if quantity == ENERGY:
            return f"mean {mean:.6g} eV a frame"
        if quantity == FORCES:
            return f"RMS {math.sqrt(mean):.3g} eV/Å"
        return f"mean {mean:.3g} eV/Å³"
