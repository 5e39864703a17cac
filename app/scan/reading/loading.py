"""From the user's sources to a surveyed data set, with its labels and what is amiss in it."""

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
from app.scan.reading.batches import Remarks, Request
from app.scan.reading.dataset import DataSet, Inputs, Source, read_data_set

SHOWN = 3
A_FEW = 0.1  # of the frames


@dataclass(frozen=True)
class Intake:
    inputs: Inputs
    data: DataSet
    target: Target | None  # None unless every training frame has it
    labels: Array | None  # of all frames, NaN where a test frame lacks it; None if on the atoms
    notes: list[str]

    def sources(self, test: bool) -> list[Source]:
        part = slice(self.data.size, None) if test else slice(self.data.size)
        return self.inputs.sources(self.data.facts.source[part])


def take_in(
    inputs: Inputs,
    label: str | Sequence[float] | None,
    request: Callable[[Target], Request],
    skip_unreadable: bool,
    jobs: int,
    drop_bad: bool,
) -> Intake:
    target = Target.of(inputs.first_frame(), label if isinstance(label, str) else None)
    if isinstance(label, str):
        inputs.hints = replace(inputs.hints, wanted=target.wanted)

    def check(remarks: Remarks) -> None:
        if remarks.unreadable and not skip_unreadable:
            advice = " --skip-unreadable goes past such files." if len(inputs.items) > 2 else ""
            raise InputError(next(iter(remarks.unreadable.values())) + advice)

    data = read_data_set(inputs, request(target), check, jobs)
    inputs.unreadable |= data.remarks.unreadable
    if np.isin(data.facts.source, list(inputs.unreadable)).any():  # half a file would mislead
        data = read_data_set(inputs, request(target), check, jobs)
    inputs.hints.require_used(data.remarks.hints)
    first = inputs.first_frame()
    assert first is not None
    notes = [*_notes(inputs, data.remarks), *_unread_labels(first)]
    values = data.facts.label
    if label is not None and not isinstance(label, str):
        given = np.append(given_labels(label, data.size), np.full(len(values) - data.size, np.nan))
        return Intake(inputs, data, Target("label", OTHER), given, notes)
    missing = np.flatnonzero(np.isnan(values[: data.size]))
    if not len(missing):
        return Intake(inputs, data, target, None if target.is_on_atoms else values, notes)
    reason = data.remarks.unlabelled[0][1]
    # A few frames without an energy or forces are bad frames, and no mistake in the label's name.
    if label is not None and (target.quantity == OTHER or 2 * len(missing) > data.size):
        raise InputError(reason)
    if label is not None and len(missing) > A_FEW * data.size and not drop_bad:
        raise InputError(f"{reason} --write FILE --drop-bad leaves out the frames without it.")
    if len(missing) < data.size or "not one finite number" in reason:
        frames = _listed([f"frame {frame}" for frame in missing[:SHOWN]], len(missing))
        notes.append(f"There are no floors, as {target.name} is lacking in {frames}. {reason}")
    elif likely_labels(first):
        choices = ", ".join(likely_labels(first)[:12])
        notes.append(f"For floors on the error, name a label with --label: {choices}.")
    return Intake(inputs, data, None, None, notes)


def _unread_labels(frame: Frame) -> list[str]:
    unread = [key for quantity in (FORCES, STRESS) for key in passed_over(frame, quantity)]
    if not unread:
        return []
    return [
        f"Not checked, as they do not clearly belong to the energy: {', '.join(unread)}. "
        "--label chooses the energy or the forces, and with them the rest."
    ]


def given_labels(label: Sequence[float], size: int) -> Array:
    try:
        values = np.asarray(label, dtype=float)
    except (TypeError, ValueError):
        values = np.empty(0)
    if values.shape != (size,) or not np.isfinite(values).all():
        raise InputError(f"The labels must be {size} finite numbers, one a frame.")
    return values


def _notes(inputs: Inputs, remarks: Remarks) -> list[str]:
    notes = [f"{_listed(places, len(places))}: {note}" for note, places in remarks.notes.items()]
    if files := inputs.passed_over:
        notes.append(f"Passed over, as of no known format: {_listed(files, len(files))}.")
    files = [inputs.items[number] for number in inputs.without_positions]
    if files:  # CP2K's forces and cells are read with their positions
        used = companions_of(filter(is_path, inputs.items))
        files = [file for file in files if Path(file).expanduser().resolve() not in used]
    if files:
        notes.append(
            f"Not read as structures, as they hold no positions: {_listed(files, len(files))}."
        )
    return notes


def _listed(names: Sequence[str], total: int) -> str:
    return "; ".join(names[:SHOWN]) + (f" and {total - SHOWN:,} more" if total > SHOWN else "")
