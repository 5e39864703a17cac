"""Frames whose labels contradict what the other frames predict for them.

A known sign or unit that removes the miss is strong evidence. Without one the miss must be far
larger, and larger still the less the frame is like any other.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.geometry.graph import Array, lengths
from app.scan.labels.labelled import LabelledSet
from app.scan.labels.misses import LEAST_COMPONENTS, REPAIRED, Comparison, Peers
from app.scan.labels.predictions import Predictions
from app.scan.labels.units import OUR_UNIT, Mistake
from app.scan.labels.verdicts import Fault, Kind

# Thresholds, in expected misses.
USUAL = 3.0  # a frame under this is trusted, and a repair must come under it
WITH_A_CAUSE = 4.0
WITH_A_PATTERN = 2.5  # if the cause repairs many different components, which no chance does
WITH_MANY_COMPONENTS = 1.2
WITHOUT_A_CAUSE = {"energy": 5.5, "forces": 8.0, "stress": 15.0}
UNRELATED = 4.0  # if the forces do not even point the predicted way
IN_A_BATCH = 25.0  # if only the trusted frames set the expected miss
SURE = 1_000.0  # however unusual the frame is

LEAST_FRAMES = 5  # with one cause, for that to be a fault of the set
ANOTHER_ZERO = 1.0  # eV an atom
FAMILIAR = 1.5  # the remoteness up to which a frame lies among its peers
FEW_FRAMES = 15  # in so small a set the usual miss is itself unsure, and the threshold doubles
STEP_ERROR = 0.25  # of the predicted difference in energy between a frame and its peers
STRANGER = 2.0  # times the threshold, for an energy with no peers of its formula, or no forces
# A smaller miss would not harm a fit: eV a frame and eV an atom; eV/Å; eV an atom.
LEAST_ENERGY = 0.4
HARMLESS = {"energy": 0.008, "forces": 0.3, "stress": 0.5}


@dataclass(frozen=True)
class Trial:
    """The evidence on one label of the frames that have it.

    Attributes:
        data: The whole set.
        comparison: The label beside its prediction.
        predictions: Of those frames.
        forces: The same comparison for the forces, if the set has any.
    """

    data: LabelledSet
    comparison: Comparison
    predictions: Predictions
    forces: Comparison | None

    def faults(self) -> Iterator[Fault]:
        sentence = {"energy": self._energy, "forces": self._forces, "stress": self._stress}
        is_named = self.has_a_cause | self.is_misfit | self.is_zeroed
        for index in np.flatnonzero(is_named):
            cause = self._cause(index) if self.has_a_cause[index] else None
            kind, reason, atoms = sentence[self.comparison.label](index, cause)
            frame = int(self.comparison.frames[index])
            yield Fault(frame, kind, reason, atoms, float(self.comparison.miss[index]))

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
        is_most = np.sum(with_factor & is_clear) > max(
            np.sum(as_it_is & is_clear), LEAST_FRAMES - 1
        )
        return factor if is_most else None

    def _cause(self, index: int) -> Mistake:
        return self.comparison.mistakes[self.comparison.best_mistake[index]]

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
        needed = np.where(
            self.comparison.has_a_pattern, WITH_A_PATTERN, WITH_A_CAUSE * self.strangeness**0.5
        )
        needed[self.comparison.is_beyond_chance] = WITH_MANY_COMPONENTS
        is_usual_after = (
            self.comparison.repaired_miss < USUAL * self.expected_miss * self.strangeness
        )
        return (
            self.comparison.is_repairable
            & is_usual_after
            & (self.excess > np.minimum(needed, SURE))
        )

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
        is_across = comparison.product < 0.3 * given * comparison.size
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
        is_shared |= (gap > 0) & (gap <= size[:, None] / 40)
        return is_shared.mean(axis=1) >= 0.5

    @cached_property
    def _energy_offsets(self) -> Array:
        """Of each whole frame, in eV."""
        frames = self.comparison.frames
        predicted = self.predictions.energy[self.predictions.index(frames), 0]
        return self.data.energy[frames] - predicted * self.data.frames.size[frames]

    @cached_property
    def _misfit_offsets(self) -> Array:
        return np.sort(self._energy_offsets[self.is_misfit])

    def _energy(self, index: int, cause: Mistake | None) -> tuple[Kind, str, tuple[int, ...]]:
        frame = self.comparison.frames[index]
        energy = self.data.energy[frame]
        offset = self._energy_offsets[index]
        doubt = self._usual(index) * self.data.frames.size[frame]
        reason = (
            f"its energy is {energy:.2f} eV, where the other frames predict "
            f"{energy - offset:.2f} ± {max(doubt, 0.01):.2f} eV"
        )
        if cause is not None:
            return Kind.ENERGY_UNIT, f"{reason}, {_as_if(cause)}", ()
        window = offset + USUAL * doubt * np.array([-1, 1])
        company = np.ptp(np.searchsorted(self._misfit_offsets, window))
        if company >= 3:
            reason += f"; {company:,} frames share that shift, as with a second level of theory"
        return Kind.ENERGY_OFFSET, reason, ()

    def _forces(self, index: int, cause: Mistake | None) -> tuple[Kind, str, tuple[int, ...]]:
        comparison = self.comparison
        predicted = f"{comparison.size[index]:.2g} eV/Å RMS"
        if self.is_zeroed[index]:
            reason = f"its forces are exactly zero, where the other frames predict {predicted}"
            return Kind.ZERO_FORCES, reason, ()
        if cause is not None and cause.unit is None:
            reason = f"its forces, of {predicted}, have the wrong sign, as if they were gradients"
            return Kind.FORCES_SIGN, reason, ()
        if cause is not None:
            given = f"{np.sqrt(comparison.given[index]):.2g}"
            reason = f"its forces are {given} where the other frames predict {predicted}"
            return Kind.FORCES_UNIT, f"{reason}, {_as_if(cause)}", ()
        frame = comparison.frames[index]
        given = self.data.forces[self.data.atoms_of(frame[None])]
        expected = self.predictions.forces_of(frame)
        misses = np.where(lengths(given) > 0, lengths(given - expected), 0)
        worst = int(misses.argmax())
        atoms = np.flatnonzero(misses > misses[worst] / 3)
        if len(atoms) <= min(3, len(misses) // 3) and lengths(given[worst]) > lengths(
            expected[worst]
        ):
            reason = (
                f"a force of {lengths(given[worst]):.3g} eV/Å on atom {worst}, where the other "
                f"frames predict {lengths(expected[worst]):.2g} eV/Å"
            )
            return Kind.HUGE_FORCE, reason, tuple(atoms.tolist())
        return Kind.FORCES_MISFIT, f"its forces miss {self._by_how_much(index, 1)}", ()

    def _stress(self, index: int, cause: Mistake | None) -> tuple[Kind, str, tuple[int, ...]]:
        comparison = self.comparison
        volume = self.data.volume_per_atom[comparison.frames[index]]
        if cause is None:
            return Kind.STRESS_MISFIT, f"its stress misses {self._by_how_much(index, volume)}", ()
        predicted = f"{comparison.size[index] / volume:.2g} eV/Å³ RMS"
        if cause.unit is None:
            return Kind.STRESS_SIGN, f"its stress, of {predicted}, has the wrong sign", ()
        given = f"{np.sqrt(comparison.given[index]) / volume:.3g}"
        reason = f"its stress is {given} where the other frames predict {predicted}"
        return Kind.STRESS_UNIT, f"{reason}, {_as_if(cause)}", ()

    def _usual(self, index: int) -> float:
        """The expected miss, unless the frame's own batch has set that."""
        if self.is_in_a_batch[index] and self.excess[index] < USUAL:
            return float(self.comparison.usual_miss[index])
        return float(self.expected_miss[index])

    def _by_how_much(self, index: int, divisor: float) -> str:
        unit = OUR_UNIT[self.comparison.label]
        return (
            f"what the other frames predict by {self.comparison.miss[index] / divisor:.3g} {unit} "
            f"RMS, where {self._usual(index) / divisor:.2g} {unit} is usual"
        )


def _as_if(cause: Mistake) -> str:
    if cause.unit is None:
        return "as if its sign were reversed"
    return f"as if in {cause.unit}" + (" and with the wrong sign" if cause.factor < 0 else "")
