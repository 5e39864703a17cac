"""How far each frame's labels lie from the prediction, and how far they are expected to.

The expected miss has three parts: the set's usual miss for a label of that size, the fit's
uncertainty for this frame, and the misses of the frames that look most like it.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.spatial import cKDTree

from app.geometry.graph import Array, starts
from app.scan.labels.fitting import Accuracy
from app.scan.labels.labelled import FramesToJudge
from app.scan.labels.predictions import Predictions
from app.scan.labels.units import Mistake

CAUTION = 2.0  # times the fit's own uncertainty, which knows nothing of missing columns
REPAIRED = 0.3  # the greatest share of the miss that a cause may leave
MET = {"energy": 0.05, "forces": 0.6, "stress": 0.6}  # the same, as a share of the prediction
LEAST_COMPONENTS = 6  # large and different, which make a pattern
MANY_COMPONENTS = 30
CORRELATED = 0.7  # the share of the prediction that a cause may leave with so many
PEERS = 8
SIZE_STEPS = 10  # to a frame's root mean square, in which two components count as different
MOST_PEERS = 20_000  # frames among which they are looked for


@dataclass(frozen=True)
class LabelComparison:
    """One label beside its prediction, in the frames that have it. Means are over components.

    Attributes:
        frames: The frames' numbers in the set.
        given: The label's mean square.
        product: The mean of label times prediction.
        predicted: The prediction's mean square.
        miss: The root mean square of their difference.
        uncertainty: The prediction's.
        components: About how many of the prediction's components are large, and differ in size.
        place: Where the frames lie, for finding those that look alike.
        mistakes: The known wrong signs and units.
    """

    label: str
    frames: Array
    given: Array
    product: Array
    predicted: Array
    miss: Array
    uncertainty: Array
    components: Array
    place: Array
    mistakes: list[Mistake]

    @classmethod
    def of(
        cls,
        label: str,
        mistakes: list[Mistake],
        given: Array,
        predicted: Array,
        uncertainty: Array,
        frame: Array,
        place: Array,
    ) -> Self:
        """Sum the items of each frame.

        Args:
            label: Energy, forces or stress.
            mistakes: Its known wrong signs and units.
            given: The labels `[items, components]`, with NaN where there is none.
            predicted: The same shape.
            uncertainty: `[items]`.
            frame: Each item's frame, sorted.
            place: A row for each different frame.
        """
        is_labelled = np.isfinite(given).all(axis=1)
        frames, counts = np.unique(frame[is_labelled], return_counts=True)
        given = given[is_labelled].astype(float)
        predicted = predicted[is_labelled]

        def mean(values: Array) -> Array:
            return np.add.reduceat(values.mean(axis=1), starts(counts)) / counts

        squares = mean(predicted**2)
        large = counts * given.shape[1] * squares**2 / (mean(predicted**4) + 1e-300)
        return cls(
            label=label,
            mistakes=mistakes,
            frames=frames,
            given=mean(given**2),
            product=mean(given * predicted),
            predicted=squares,
            miss=np.sqrt(mean((given - predicted) ** 2)),
            uncertainty=np.sqrt(mean(uncertainty[is_labelled, None] ** 2)),
            components=np.minimum(large, _different_sizes(predicted, counts, np.sqrt(squares))),
            place=place[np.isin(np.unique(frame), frames)],
        )

    @property
    def size(self) -> Array:
        return np.sqrt(self.predicted)

    def miss_without(self, factor: float | Array) -> Array:
        """The miss that is left once the label is divided by `factor`."""
        squares = self.given / factor**2 - 2 * self.product / factor + self.predicted
        return np.sqrt(squares.clip(min=0))

    @cached_property
    def _by_mistake(self) -> Array:
        return np.array([self.miss_without(mistake.factor) for mistake in self.mistakes])

    @cached_property
    def best_mistake(self) -> Array:
        """For each frame, the place in `mistakes` of the one that leaves the least miss."""
        return self._by_mistake.argmin(axis=0)

    @cached_property
    def has_a_pattern(self) -> Array:
        """Whether so many components would have to agree that chance cannot do it."""
        return self.components >= LEAST_COMPONENTS

    @cached_property
    def is_beyond_chance(self) -> Array:
        """Whether even a rough likeness would prove the best mistake, unless that is a mild one."""
        factor = np.array([mistake.factor for mistake in self.mistakes])[self.best_mistake]
        return (self.components >= MANY_COMPONENTS) & ((factor < 1 / 10) | (factor > 10))

    @cached_property
    def is_repairable(self) -> Array:
        """Dividing by a large factor fits any small prediction, so the prediction must be met."""
        left = self._by_mistake.min(axis=0)
        is_met = left < MET[self.label] * self.size
        is_cut = left < np.where(self.has_a_pattern, 2 * REPAIRED, REPAIRED) * self.miss
        is_correlated = left < CORRELATED * np.minimum(self.size, self.miss)
        return (is_met & is_cut) | (self.is_beyond_chance & is_correlated)

    @cached_property
    def repaired_miss(self) -> Array:
        return np.where(self.is_repairable, self._by_mistake.min(axis=0), self.miss)

    @cached_property
    def accuracy(self) -> Accuracy:
        """With each frame's sign or unit repaired, since half of them may need that."""
        return Accuracy.of(self.label, self.repaired_miss, self.size)

    @cached_property
    def usual_miss(self) -> Array:
        """The first two parts of the expected miss."""
        return np.hypot(self.accuracy.expected_miss(self.size), CAUTION * self.uncertainty)


def compared(data: FramesToJudge, predictions: Predictions) -> dict[str, LabelComparison]:
    """For each label that some of the predicted frames have."""
    frames = predictions.frames
    atoms = data.atoms_of(frames)
    owner = np.repeat(frames, predictions.sizes)
    # Zeros count where a frame has nothing else. Beside other forces they are those of held atoms.
    is_label = data.is_force_label[atoms] | ~np.isin(owner, owner[data.is_force_label[atoms]])
    forces = np.where(is_label[:, None], data.forces[atoms], np.nan)
    energy = data.energy_per_atom[frames]
    stress = data.strain_per_atom[frames]
    sides = {
        "energy": (energy, predictions.energy, predictions.energy_uncertainty, frames),
        "forces": (forces, predictions.forces, predictions.forces_uncertainty, owner),
        "stress": (stress, predictions.stress, predictions.stress_uncertainty, frames),
    }
    return {
        label: LabelComparison.of(label, data.reading.mistakes(label), *arrays, predictions.place)
        for label, arrays in sides.items()
        if np.isfinite(arrays[0]).all(axis=1).any()
    }


def _different_sizes(values: Array, counts: Array, size: Array) -> Array:
    """How many different magnitudes each frame's values have. Symmetry makes many alike."""
    owner = np.repeat(np.arange(len(counts)), counts)
    steps = (SIZE_STEPS * np.abs(values) / (size[owner, None] + 1e-12)).astype(int).clip(max=255)
    keys = np.unique(256 * owner[:, None] + steps)
    return np.bincount(keys // 256, minlength=len(counts))


@dataclass(frozen=True)
class Peers:
    """The frames that look most like each frame.

    Attributes:
        nearest: `[frames, PEERS]`, without the frame itself.
        remoteness: The distance to them, over the distance that they have to their own peers.
    """

    nearest: Array
    remoteness: Array

    @classmethod
    def among(cls, place: Array, is_candidate: Array) -> Self:
        """There must be at least two candidates."""
        candidates = np.flatnonzero(is_candidate)
        candidates = candidates[:: 1 + len(candidates) // MOST_PEERS]
        count = min(PEERS, len(candidates) - 1)
        distance, index = cKDTree(place[candidates]).query(place, count + 1, eps=0.5)
        nearest = candidates[index]
        is_itself = nearest == np.arange(len(place))[:, None]
        others = np.argsort(is_itself, axis=1, kind="stable")[:, :count]
        nearest = np.take_along_axis(nearest, others, axis=1)
        reach = np.take_along_axis(distance, others, axis=1).mean(axis=1)
        return cls(nearest, reach / (np.median(reach[nearest], axis=1) + 1e-9))

    def usual(self, values: Array) -> Array:
        """What most of each frame's peers stay under."""
        return np.quantile(values[self.nearest], 0.7, axis=1)
