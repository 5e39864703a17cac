"""From the user's sources to a data set in tables, with its wanted label and notes on it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from app.errors import InputError
from app.files.frame import Frame
from app.files.keys import FORCES, STRESS
from app.files.listing import companions_of
from app.files.reading import is_path
from app.files.targets import OTHER, Target, likely_labels, passed_over
from app.geometry.graph import Array
from app.scan.reading.batches import Request
from app.scan.reading.dataset import DataSet, read_data_set
from app.scan.reading.inputs import Inputs
from app.scan.reading.remarks import Remarks
from app.scan.reading.result import FileInSet

SHOWN_NAMES = 3  # of frames or files, in a note
SHOWN_LABELS = 12  # that a note offers to choose from
# Shares of the training frames that lack the energy or the forces that the user has named.
FEW_UNLABELLED = 0.1  # up to here they are just bad frames; past it the scan stops to ask
MOSTLY_UNLABELLED = 0.5  # past this, the label's name is more likely wrong than the frames


@dataclass(frozen=True)
class Intake:
    """A data set that has been read, and the label for which floors are to be given.

    Attributes:
        inputs: Its files and structures, from which frames can be read again.
        data: Its tables.
        target: The label. It is None unless every training frame has it.
        labels: `[frames]`, the label's values, with NaN where a test frame lacks it. It is None
            without a target, and for a label on the atoms, such as forces.
        notes: What the user should know about the reading.
    """

    inputs: Inputs
    data: DataSet
    target: Target | None
    labels: Array | None
    notes: list[str]

    @property
    def training_labels(self) -> Array | None:
        """`[training frames]`, the first part of `labels`."""
        if self.labels is None:
            return None
        return self.labels[: self.data.size]

    def training_sources(self) -> list[FileInSet]:
        return self.inputs.sources(self.data.facts.source[: self.data.size])

    def test_sources(self) -> list[FileInSet]:
        return self.inputs.sources(self.data.facts.source[self.data.size :])


def take_in(
    inputs: Inputs,
    label: str | Sequence[float] | None,
    request: Callable[[Target], Request],
    skip_unreadable: bool,
    jobs: int,
    drop_bad: bool,
) -> Intake:
    """Read a data set, and find its label.

    Args:
        inputs: The files and structures.
        label: The name of a label, its value for each training frame, or None for the energy.
        request: Makes the settings of the reading, once the label has been identified.
        skip_unreadable: Whether to go past files that cannot be read.
        jobs: The most processes to use.
        drop_bad: Whether bad frames will be left out, so that many may lack the label.
    """
    if isinstance(label, str):
        target = Target.of(inputs.first_frame(), label)
        inputs.hints = replace(inputs.hints, wanted=target.wanted)
    else:
        target = Target.of(inputs.first_frame(), None)

    data = _read_whole_files(inputs, request(target), skip_unreadable, jobs)
    inputs.hints.require_used(data.remarks.hints)
    first_frame = inputs.first_frame()
    assert first_frame is not None
    notes = _notes_on_files(inputs, data.remarks) + _notes_on_unread_labels(first_frame)

    if label is not None and not isinstance(label, str):
        values = np.full(len(data.frames), np.nan)
        values[: data.size] = given_labels(label, data.size)
        return Intake(inputs, data, Target("label", OTHER), values, notes)

    unlabelled = np.flatnonzero(np.isnan(data.facts.label[: data.size]))
    if len(unlabelled):
        if label is not None:
            _refuse_missing_label(data, target, len(unlabelled), drop_bad)
        notes += _notes_on_missing_label(data, target, unlabelled, first_frame)
        return Intake(inputs, data, None, None, notes)
    if target.is_on_atoms:
        return Intake(inputs, data, target, None, notes)
    return Intake(inputs, data, target, data.facts.label, notes)


def given_labels(label: Sequence[float], frames: int) -> Array:
    """The user's list as an array `[frames]`. Anything but a finite number for each is refused."""
    try:
        values = np.asarray(label, dtype=float)
    except (TypeError, ValueError):
        values = np.empty(0)
    if values.shape != (frames,) or not np.isfinite(values).all():
        raise InputError(f"The labels must be {frames} finite numbers, one a frame.")
    return values


def _read_whole_files(
    inputs: Inputs, request: Request, skip_unreadable: bool, jobs: int
) -> DataSet:
    """A file that fails part of the way is left out whole, since half of it would mislead."""

    def refuse_unreadable(remarks: Remarks) -> None:
        if skip_unreadable or not remarks.unreadable:
            return
        message = next(iter(remarks.unreadable.values()))
        if len(inputs.items) > 2:
            message += " --skip-unreadable goes past such files."
        raise InputError(message)

    data = read_data_set(inputs, request, refuse_unreadable, jobs)
    inputs.unreadable |= data.remarks.unreadable
    has_half_a_file = np.isin(data.facts.source, list(inputs.unreadable)).any()
    if has_half_a_file:
        data = read_data_set(inputs, request, refuse_unreadable, jobs)
    return data


def _refuse_missing_label(data: DataSet, target: Target, unlabelled: int, drop_bad: bool) -> None:
    """Refuse a label that the user named, unless only a few frames lack their energy or forces."""
    reason = data.remarks.unlabelled
    assert reason is not None
    if target.quantity == OTHER or unlabelled > MOSTLY_UNLABELLED * data.size:
        raise InputError(reason)
    if unlabelled > FEW_UNLABELLED * data.size and not drop_bad:
        raise InputError(f"{reason} --write FILE --drop-bad leaves out the frames without it.")


def _notes_on_missing_label(
    data: DataSet, target: Target, unlabelled: Array, first_frame: Frame
) -> list[str]:
    reason = data.remarks.unlabelled
    assert reason is not None
    if len(unlabelled) < data.size or "not one finite number" in reason:
        names = [f"frame {frame}" for frame in unlabelled[:SHOWN_NAMES]]
        frames = _first_names(names, len(unlabelled))
        return [f"There are no floors, as {target.name} is lacking in {frames}. {reason}"]
    choices = likely_labels(first_frame)[:SHOWN_LABELS]
    if not choices:
        return []
    return [f"For floors on the error, name a label with --label: {', '.join(choices)}."]


def _notes_on_unread_labels(frame: Frame) -> list[str]:
    unread = [*passed_over(frame, FORCES), *passed_over(frame, STRESS)]
    if not unread:
        return []
    return [
        f"Not checked, as they do not clearly belong to the energy: {', '.join(unread)}. "
        "--label chooses the energy or the forces, and with them the rest."
    ]


def _notes_on_files(inputs: Inputs, remarks: Remarks) -> list[str]:
    notes = []
    for note, places in remarks.notes.items():
        notes.append(f"{_first_names(places, len(places))}: {note}")
    if inputs.passed_over:
        names = _first_names(inputs.passed_over, len(inputs.passed_over))
        notes.append(f"Passed over, as of no known format: {names}.")
    unused = _unused_files_without_positions(inputs)
    if unused:
        names = _first_names(unused, len(unused))
        notes.append(f"Not read as structures, as they hold no positions: {names}.")
    return notes


def _unused_files_without_positions(inputs: Inputs) -> list[str]:
    """Not all such files are unused: CP2K's forces and cells are read with their positions."""
    files = [inputs.items[number] for number in sorted(inputs.without_positions)]
    if not files:
        return []
    companions = companions_of(filter(is_path, inputs.items))
    return [file for file in files if Path(file).expanduser().resolve() not in companions]


def _first_names(names: Sequence[str], total: int) -> str:
    text = "; ".join(names[:SHOWN_NAMES])
    if total > SHOWN_NAMES:
        text += f" and {total - SHOWN_NAMES:,} more"
    return text
