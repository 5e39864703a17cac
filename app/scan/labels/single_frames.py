"""Frames whose labels contradict what the other frames predict for them.

A known sign or unit that removes the miss is strong evidence. Without one the miss must be far
larger, and larger still the less the frame is like any other.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.geometry.graph import Array
from app.scan.labels.labelled import FramesToJudge
from app.scan.labels.misses import LEAST_COMPONENTS, REPAIRED, LabelComparison, Peers
from app.scan.labels.predictions import Predictions
from app.scan.labels.units import Mistake

# Thresholds, in expected misses.
USUAL = 3.0  # a frame under this is trusted, and a repair must come under it
WITH_A_CAUSE = 4.0
WITH_A_PATTERN = 2.5  # if the cause repairs many different components, which no chance does
WITH_MANY_COMPONENTS = 1.2  # if they are dozens
WITHOUT_A_CAUSE = {"energy": 5.5, "forces": 8.0, "stress": 15.0}
UNRELATED = 4.0  # if the forces do not even point the predicted way
IN_A_BATCH = 25.0  # if only the trusted frames set the expected miss
SURE = 1_000.0  # however unusual the frame is

ACROSS = 0.3  # the cosine between given and predicted forces, under which they are unrelated
LARGE_CELL = 40  # atoms
LEAST_FRAMES = 5  # with one cause, for that to be a fault of the set
ANOTHER_ZERO = 1.0  # eV an atom
FAMILIAR = 1.5  # the remoteness up to which a frame lies among its peers
FEW_FRAMES = 15  # in so small a set the usual miss is itself unsure, and the threshold doubles
STEP_ERROR = 0.25  # of the predicted difference in energy between a frame and its peers
STRANGER = 2.0  # times the threshold, for an energy with no peers of its formula, or no forces
# A smaller miss would not harm a fit: eV a frame and eV an atom; eV/Å; eV an atom.
LEAST_ENERGY = 0.4
HARMLESS = {"energy": 0.008, "forces": 0.3, "stress": 0.5}
NEARLY_RIGHT = 1 / 3  # of the predicted forces. A fit can miss by that much where a bond breaks


@dataclass(frozen=True)
class Trial:
    """The evidence on one label of the frames that have it.

    Attributes:
        data: The whole set.
        comparison: The label beside its prediction.
        predictions: Of those frames.
        forces: The same comparison for the forces, if the set has any.
    """

    data: FramesToJudge
    comparison: LabelComparison
    predictions: Predictions
    forces: LabelComparison | None

    @property
    def named(self) -> Array:
        """The frames to be named, as places in the comparison."""
        return np.flatnonzero(self.has_a_cause | self.is_misfit | self.is_zeroed)

    def cause(self, index: int) -> Mistake | None:
        if not self.has_a_cause[index]:
            return None
        return self.comparison.mistakes[self.comparison.best_mistake[index]]

    def usual_miss(self, index: int) -> float:
        """The expected miss, unless the frame's own batch has set that."""
        if self.is_in_a_batch[index] and self.excess[index] < USUAL:
            return float(self.comparison.usual_miss[index])
        return float(self.expected_miss[index])

    def scale_of_most_frames(self) -> float | None:
        """A sign or unit that most frames have, among those whose label is large enough to tell."""
        comparison = self.comparison
        if self.has_a_cause.sum() < LEAST_FRAMES:
            return None
        commonest = np.bincount(comparison.best_mistake[self.has_a_cause]).argmax()
        factor = comparison.mistakes[commonest].factor
        as_it_is = comparison.miss < REPAIRED * comparison.miss_without(factor)
        with_factor = comparison.miss_without(factor) < REPAIRED * comparison.miss
        is_clear = comparison.size > USUAL * comparison.usual_miss
        wrong = np.count_nonzero(with_factor & is_clear)
        right = np.count_nonzero(as_it_is & is_clear)
        return factor if wrong > right and wrong >= LEAST_FRAMES else None

    @cached_property
    def peers(self) -> Peers:
        return Peers.among(self.comparison.place, np.ones(len(self.comparison.frames), bool))

    @cached_property
    def expected_miss(self) -> Array:
        """Peers count as repaired, or a batch with one fault would excuse itself."""
        comparison = self.comparison
        miss = np.where(comparison.given == 0, 0, comparison.repaired_miss)
        local = self.peers.usual(miss / comparison.usual_miss)
        if comparison.label != "energy":
            return comparison.usual_miss * local.clip(min=1)
        # The further the fit must carry the energy from the peers, the more it errs.
        predicted = self.predictions.cohesion[self.predictions.index(comparison.frames)]
        step = np.median(np.abs(predicted[self.peers.nearest] - predicted[:, None]), axis=1)
        return np.hypot(comparison.usual_miss * local.clip(min=0.7), STEP_ERROR * step)

    @cached_property
    def excess(self) -> Array:
        return self.comparison.miss / self.expected_miss

    @cached_property
    def strangeness(self) -> Array:
        """1 for a frame that lies among its peers, and more the further outside it lies."""
        return np.maximum(self.peers.remoteness / FAMILIAR, 1)

    @cached_property
    def has_a_cause(self) -> Array:
        comparison = self.comparison
        needed = np.minimum(WITH_A_CAUSE * np.sqrt(self.strangeness), SURE)
        needed[comparison.has_a_pattern] = WITH_A_PATTERN
        needed[comparison.is_beyond_chance] = WITH_MANY_COMPONENTS
        is_usual_after = comparison.repaired_miss < USUAL * self.expected_miss * self.strangeness
        return comparison.is_repairable & is_usual_after & (self.excess > needed)

    @cached_property
    def is_zeroed(self) -> Array:
        if self.comparison.label != "forces":
            return np.zeros(len(self.excess), bool)
        return (self.comparison.given == 0) & (self.excess > WITH_A_PATTERN)

    @cached_property
    def is_misfit(self) -> Array:
        comparison = self.comparison
        needed = WITHOUT_A_CAUSE[comparison.label] * self.strangeness
        needed *= 1 + FEW_FRAMES / len(needed)
        matters = comparison.miss > HARMLESS[comparison.label]
        if comparison.label == "energy":
            needed *= np.where(self._share_their_formula(self.peers), 1, STRANGER)
            needed *= self._doubt_by_forces()
            matters &= comparison.miss * self.data.frames.size[comparison.frames] > LEAST_ENERGY
        if comparison.label == "forces":
            needed[self._is_unrelated()] = UNRELATED
            matters &= comparison.miss > NEARLY_RIGHT * comparison.size
        return matters & ((self.excess > np.minimum(needed, SURE)) | self.is_in_a_batch)

    def _doubt_by_forces(self) -> Array:
        """Forces that are predicted as well as the peers' show that the fit knows this geometry."""
        if self.forces is None:
            return np.full(len(self.comparison.frames), STRANGER)
        ratio = np.full(len(self.data.frames), np.nan)
        ratio[self.forces.frames] = self.forces.repaired_miss / self.forces.usual_miss
        ratio = np.maximum(ratio[self.comparison.frames], 0.5)
        return np.nan_to_num(ratio / self.peers.usual(ratio), nan=STRANGER).clip(1, STRANGER)

    def _is_unrelated(self) -> Array:
        """Forces of the predicted size and no likeness, as when they are of other atoms."""
        comparison = self.comparison
        given = np.sqrt(comparison.given)
        is_across = comparison.product < ACROSS * given * comparison.size
        is_across &= comparison.components >= 2 * LEAST_COMPONENTS
        return is_across & (given > comparison.size / 2) & (self.strangeness < 2)

    @cached_property
    def is_in_a_batch(self) -> Array:
        """Frames that miss by far, though they lie among frames of their formula that do not."""
        comparison = self.comparison
        ratio = comparison.miss / comparison.usual_miss
        is_trusted = ratio < USUAL
        if is_trusted.mean() < 0.5 or ratio.max() < IN_A_BATCH:
            return np.zeros(len(ratio), bool)
        trusted = Peers.among(comparison.place, is_trusted)
        needed = IN_A_BATCH * trusted.usual(ratio).clip(min=1)
        needed *= np.maximum(trusted.remoteness / FAMILIAR, 1) ** 2
        is_among_them = (ratio > needed) & self._share_their_formula(trusted)
        return is_among_them | (self._has_another_zero() & (ratio > IN_A_BATCH))

    def _has_another_zero(self) -> Array:
        """An energy off by as much as a bond, in a frame whose forces are predicted well."""
        comparison = self.comparison
        forces = self.forces
        if comparison.label != "energy" or forces is None:
            return np.zeros(len(comparison.frames), bool)
        is_understood = (forces.miss < REPAIRED * forces.size) & forces.has_a_pattern
        is_vouched_for = np.isin(comparison.frames, forces.frames[is_understood])
        return is_vouched_for & (comparison.miss > ANOTHER_ZERO)

    def _share_their_formula(self, peers: Peers) -> Array:
        """With half of their peers. In a large cell, a vacancy or so makes no difference."""
        formula = self.data.formula[self.comparison.frames]
        size = self.data.frames.size[self.comparison.frames]
        gap = np.abs(size[peers.nearest] - size[:, None])
        is_shared = formula[peers.nearest] == formula[:, None]
        is_shared |= (gap > 0) & (gap <= size[:, None] / LARGE_CELL)
        return is_shared.mean(axis=1) >= 0.5
