"""Faults of most frames. They are looked for first, so that no single frame is blamed for them."""

from dataclasses import dataclass, field, replace

import numpy as np

from app.geometry.graph import Array
from app.scan.labels.cells import one_cell_for_all
from app.scan.labels.factors import Witness
from app.scan.labels.labelled import FramesToJudge
from app.scan.labels.repairs import wrong_scales
from app.scan.labels.result import SetFault
from app.scan.labels.sample import FitSample
from app.scan.labels.scales import label_scales, stiffness_notes
from app.scan.labels.shifts import shifted_energies, shifted_forces
from app.scan.labels.two_signs import frames_of_the_rarer_sign

LEAST_FRAMES = 8
UNEXPLAINED = 0.9  # the miss, as a share of the forces, of a fit that has learnt nothing
RELAXED = 0.15  # eV/Å. Smaller forces may be all noise
ENOUGH_TO_LEARN = 300  # atoms with forces, from which a fit should learn something


@dataclass(frozen=True)
class Diagnosis:
    """Of many frames together.

    Attributes:
        fault: What is wrong with most of them, if anything.
        sound: The labels that are shown to be right.
        notes: Doubts that fall short of a fault.
        suspects: Frames so many and so contrary that no fit should learn from them.
    """

    fault: SetFault | None = None
    sound: frozenset[str] = frozenset()
    notes: list[str] = field(default_factory=list)
    suspects: Array = field(default_factory=lambda: np.empty(0, int))


def diagnosed(data: FramesToJudge, sample: FitSample) -> Diagnosis:
    """Training and test set apart. A setting holds for both, so it repairs only what they share."""
    is_test = sample.frames >= data.training_frames
    training = _of_one_set(data, sample.without(sample.frames[is_test]))
    test = _of_one_set(data, sample.without(sample.frames[~is_test]))
    fault = training.fault
    if fault and not test.sound.isdisjoint(fault["labels"]):
        reason = f"{fault['reason']} Those of the test set are right."
        fault = {**fault, "reason": reason, "repairs": []}
    elif test.fault and not fault:
        fault = {**test.fault, "is_test": True, "repairs": []}
    suspects = np.union1d(training.suspects, test.suspects)
    return Diagnosis(fault, notes=training.notes or test.notes, suspects=suspects)


def _of_one_set(data: FramesToJudge, sample: FitSample) -> Diagnosis:
    owners = [equations.owner for equations in sample.equations.values()]
    if not owners or len(np.unique(np.concatenate(owners))) < LEAST_FRAMES:
        return Diagnosis()
    by_forces = Witness.of(data, sample, "forces")
    if by_forces is None:
        return _signs_and_units(data, sample, None)
    shifted = shifted_forces(by_forces) or shifted_energies(by_forces)
    if shifted:
        return Diagnosis(shifted)
    suspects = frames_of_the_rarer_sign(by_forces)
    if len(suspects):
        sample = sample.without(suspects)
        by_forces = Witness.of(data, sample, "forces")
    return replace(_signs_and_units(data, sample, by_forces), suspects=suspects)


def _signs_and_units(
    data: FramesToJudge, sample: FitSample, by_forces: Witness | None
) -> Diagnosis:
    by_stress = Witness.of(data, sample, "stress")
    scales = label_scales(_if_reliable(by_forces), _if_reliable(by_stress), data.reading)
    fault = wrong_scales(scales, data.reading, list(sample.equations))
    sound = {label for label, scale in scales.items() if scale == 1}
    if len(scales) == 1:  # there was nothing to compare the forces with
        sound.discard("forces")
    if fault or by_forces is None:
        return Diagnosis(fault, frozenset(sound))
    fault = one_cell_for_all(by_forces)
    return Diagnosis(fault, frozenset(sound), [] if fault else _notes(by_forces))


def _if_reliable(witness: Witness | None) -> Witness | None:
    return witness if witness is not None and witness.is_reliable else None


def _notes(by_forces: Witness) -> list[str]:
    if by_forces.is_reliable:
        return stiffness_notes(by_forces)
    has_enough = len(by_forces.sample.equations["forces"]) >= ENOUGH_TO_LEARN
    if by_forces.miss < UNEXPLAINED or by_forces.unit < RELAXED or not has_enough:
        return []
    return [
        "A fit to the forces alone explains next to nothing of them. Check "
        "that they belong to these atoms, in this order and orientation."
    ]
