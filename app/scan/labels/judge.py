"""All checks of a set's labels, in their order. To add one, name it in `judge`."""

from collections.abc import Iterable

import numpy as np

from app.geometry.graph import Array
from app.scan.labels import exact
from app.scan.labels.balance import Balance
from app.scan.labels.by_fit import judged_by_fit, sample_of
from app.scan.labels.eligible import CLOSEST, Eligible, states_of
from app.scan.labels.extremes import high_stress_notes, huge_labels, huge_stresses_throughout
from app.scan.labels.isolated_atoms import other_zero_of_energy
from app.scan.labels.labelled import FramesToJudge
from app.scan.labels.lengths import LENGTH_UNITS, in_unit, other_unit_of_length
from app.scan.labels.result import BadFrame, Repair, SetFault
from app.scan.labels.units import Reading
from app.scan.labels.unusual import other_bonds, unseen_in_training
from app.scan.labels.verdicts import Fault, FaultKind, Verdicts
from app.scan.labels.whole_set import diagnosed
from app.scan.reading.dataset import DataSet


def judge(read: DataSet, jobs: int) -> Verdicts:
    """Find the bad frames, the faults of the whole set, and what is only worth a note."""
    labels = read.labels
    reading = Reading.of(read.remarks.tally.summary(), read.remarks.hints)
    data = FramesToJudge(
        read.frames,
        labels.energy,
        labels.forces,
        labels.stress,
        states_of(read),
        read.size,
        reading,
    )
    tightest = read.contacts.tightest[:, 0]
    verdicts = Verdicts()
    for check in (exact.broken_labels, exact.unconverged, exact.missing_labels):
        verdicts.faults += check(read)
    unit = other_unit_of_length(data, tightest)
    if unit is not None:
        verdicts.add(_in_another_unit(data, read, unit))
        return verdicts
    verdicts.faults += exact.overlaps(read)
    if labels.is_given.any():
        verdicts.add(_of_the_labels(data, read, _frames_of(verdicts.faults), jobs))
        bad = {fault.frame for fault in verdicts.faults}
        verdicts.notes += other_bonds(data, read.contacts, bad)
    verdicts.notes += unseen_in_training(data, read.contacts)
    return verdicts


def bad_frames(faults: Iterable[Fault], training_frames: int) -> list[BadFrame]:
    """Each frame once, for its most telling fault, and the worst first."""
    kinds = list(FaultKind)
    by_frame: dict[int, Fault] = {}
    for fault in sorted(faults, key=lambda fault: (kinds.index(fault.kind), -fault.size)):
        by_frame.setdefault(fault.frame, fault)
    return [
        BadFrame(
            frame=frame if frame < training_frames else frame - training_frames,
            is_test=frame >= training_frames,
            kind=fault.kind.value,
            atoms=list(fault.atoms),
            reason=fault.reason,
        )
        for frame, fault in by_frame.items()
    ]


def _of_the_labels(data: FramesToJudge, read: DataSet, bad: Array, jobs: int) -> Verdicts:
    tightest = read.contacts.tightest[:, 0]
    balance = Balance(data)
    without_fit = [*balance.faults(), *huge_labels(data, tightest)]
    suspects = np.union1d(bad, _frames_of(without_fit))
    eligible = Eligible.of(data, read, tightest > CLOSEST)
    verdicts = Verdicts(notes=list(eligible.notes))
    by_state = [judged_by_fit(data, frames, suspects, jobs) for frames in eligible.groups]
    for of_a_state in by_state:
        verdicts.add(of_a_state)
    verdicts.set_faults = _of_all_states(by_state, eligible.groups, data)
    verdicts.set_faults = verdicts.set_faults or huge_stresses_throughout(data, tightest)
    verdicts.notes = list(dict.fromkeys(verdicts.notes))
    wrong = {label for fault in verdicts.set_faults for label in fault["labels"]}
    if wrong - {"stress"}:  # the rules' limits are in eV and Å, and about these positions
        return verdicts
    verdicts.faults += [
        fault for fault in without_fit if not wrong or fault.kind != FaultKind.STRESS_MISFIT
    ]
    verdicts.faults += _isolated_atoms(data, read, suspects)
    verdicts.notes += balance.notes()
    if not eligible.groups and not wrong:
        verdicts.notes += high_stress_notes(data, tightest)
    return verdicts


def _of_all_states(
    by_state: list[Verdicts], groups: list[Array], data: FramesToJudge
) -> list[SetFault]:
    """The commonest state speaks for the set. A setting cannot repair another state alone."""
    if not by_state or by_state[0].set_faults:
        return by_state[0].set_faults if by_state else []
    faults: list[SetFault] = []
    for verdicts, frames in zip(by_state[1:], groups[1:], strict=True):
        where = f" That holds for the charge, spin and head of {data.name(frames[0])} only."
        faults += [
            {**fault, "reason": fault["reason"] + where, "repairs": []}
            for fault in verdicts.set_faults
        ]
    return faults


def _isolated_atoms(data: FramesToJudge, read: DataSet, suspects: Array) -> Iterable[Fault]:
    """An atom's spin is not that of its compounds, so only charge and head must agree."""
    charge = np.nan_to_num(read.facts.state[:, 0])
    head = read.facts.state[:, 3]
    is_usable = np.isfinite(data.energy) & (charge == 0)
    is_usable[suspects] = False
    for number in np.unique(head[is_usable & (data.frames.size == 1)]):
        frames = np.flatnonzero(is_usable & (head == number))
        yield from other_zero_of_energy(data, frames, read.contacts.tightest[:, 0])


def _in_another_unit(data: FramesToJudge, read: DataSet, unit: str) -> Verdicts:
    """Naming the unit changes forces and stress too, so the repair says what those then need."""
    reason = f"The lengths look like {unit}: only in that unit are the atoms a bond's length apart."
    if not read.labels.is_given.any():  # a made-up structure may have any size
        return Verdicts(notes=[f"{reason} If they are, give --units {unit}."])
    repairs = [Repair(setting="units", value=unit)]
    if "units" in data.reading.settings:  # which was not enough, or wrong
        reason = f"The lengths are still off by the factor between Å and {unit}. Check their unit."
        return Verdicts(set_faults=[_length_fault(reason, [])])
    converted = in_unit(data, unit)
    is_apart = read.contacts.tightest[:, 0] * LENGTH_UNITS[unit] > CLOSEST
    for frames in Eligible.of(converted, read, is_apart).groups[:1]:
        fault = diagnosed(converted, sample_of(converted, frames, frames[:0])).fault
        if fault is not None:
            reason += f" Once they are converted, {fault['reason'][0].lower()}{fault['reason'][1:]}"
            repairs += fault["repairs"]
    return Verdicts(set_faults=[_length_fault(reason, repairs)])


def _length_fault(reason: str, repairs: list[Repair]) -> SetFault:
    return SetFault(kind="length_unit", labels=[], is_test=False, reason=reason, repairs=repairs)


def _frames_of(faults: Iterable[Fault]) -> Array:
    return np.unique([fault.frame for fault in faults]).astype(int)
