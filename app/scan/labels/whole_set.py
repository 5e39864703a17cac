"""Faults of most frames. They are looked for first, so that no single frame is blamed for them."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from app.scan.labels.factors import Witness
from app.scan.labels.labelled import LabelledSet
from app.scan.labels.repairs import wrong_scales
from app.scan.labels.result import SetFault
from app.scan.labels.sample import Sample
from app.scan.labels.scales import label_scales, stiffness_notes
from app.scan.labels.shifts import shifted_energies, shifted_forces

LEAST_FRAMES = 8
UNEXPLAINED = 0.9  # the miss, as a share of the forces, of a fit that has learnt nothing
ENOUGH_TO_LEARN = 1_000  # atoms with forces, from which a fit should learn something


@dataclass(frozen=True)
class Diagnosis:
    """Of the training set, or of the test set.

    Attributes:
        fault: What is wrong with it, if anything.
        sound: The labels that are shown to be right.
        notes: Doubts that fall short of a fault.
    """

    fault: SetFault | None = None
    sound: frozenset[str] = frozenset()
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, data: LabelledSet, sample: Sample) -> Self:
        owners = [equations.owner for equations in sample.equations.values()]
        if not owners or len(np.unique(np.concatenate(owners))) < LEAST_FRAMES:
            return cls()
        by_forces = Witness.of(data, sample, "forces")
        notes = []
        if by_forces is not None:
            shifted = shifted_forces(by_forces) or shifted_energies(by_forces)
            if shifted:
                return cls(shifted)
            notes = _notes(by_forces)
        by_stress = Witness.of(data, sample, "stress")
        scales = label_scales(_if_reliable(by_forces), _if_reliable(by_stress), data.reading)
        fault = wrong_scales(scales, data.reading, list(sample.equations))
        sound = {label for label, scale in scales.items() if scale == 1}
        if len(scales) == 1:  # there was nothing to compare it with
            sound.discard("forces")
        return cls(fault, frozenset(sound), [] if fault else notes)


def of_the_whole_set(data: LabelledSet, sample: Sample) -> tuple[list[SetFault], list[str]]:
    """The faults and notes. A setting holds for both sets, so it repairs only what they share."""
    is_test = sample.frames >= data.training_frames
    training = Diagnosis.of(data, sample.without(sample.frames[is_test]))
    test = Diagnosis.of(data, sample.without(sample.frames[~is_test]))
    notes = training.notes or test.notes
    if training.fault and not test.sound.isdisjoint(training.fault["labels"]):
        reason = f"{training.fault['reason']} Those of the test set are right."
        return [{**training.fault, "reason": reason, "repairs": []}], notes
    if training.fault:
        return [training.fault], notes
    if test.fault:
        return [{**test.fault, "is_test": True, "repairs": []}], notes
    return [], notes


def _if_reliable(witness: Witness | None) -> Witness | None:
    return witness if witness is not None and witness.is_reliable else None


def _notes(by_forces: Witness) -> list[str]:
    if by_forces.is_reliable:
        return stiffness_notes(by_forces)
    if by_forces.miss < UNEXPLAINED or len(by_forces.sample.equations["forces"]) < ENOUGH_TO_LEARN:
        return []
    return [
        "A quick fit explains next to nothing of the forces, so it could not judge them. That is "
        "expected of relaxed structures. Otherwise, check that the forces belong to these atoms."
    ]
