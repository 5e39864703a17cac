"""From the user's sources to a surveyed data set, with its labels and what is amiss in it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from app.errors import InputError
from app.files.labels import energy_keys, is_potential_energy
from app.geometry.graph import Array
from app.scan.dataset import DataSet, Inputs, Source, choose_label, read_data_set
from app.scan.survey import Remarks, Request

SHOWN = 3


@dataclass(frozen=True)
class Intake:
    inputs: Inputs
    data: DataSet
    label: str | None  # None unless every training frame has it
    labels: Array | None  # of all frames, NaN where a test frame lacks it; None if on the atoms
    notes: list[str]

    def sources(self, test: bool) -> list[Source]:
        part = slice(self.data.size, None) if test else slice(self.data.size)
        return self.inputs.sources(self.data.facts.source[part])


def take_in(
    inputs: Inputs,
    label: str | Sequence[float] | None,
    request: Callable[[str, bool, str | None], Request],
    skip_unreadable: bool,
    jobs: int,
) -> Intake:
    name, is_per_atom, others = choose_label(inputs, label if isinstance(label, str) else None)
    is_another = isinstance(label, str) and not is_potential_energy(name)
    usual = choose_label(inputs, None)[0] if is_another else name
    energy = usual if is_potential_energy(usual) else None

    def check(remarks: Remarks) -> None:
        if remarks.unreadable and not skip_unreadable:
            advice = " --skip-unreadable goes past such files." if len(inputs.items) > 2 else ""
            raise InputError(next(iter(remarks.unreadable.values())) + advice)
        for source, message in remarks.unlabelled if isinstance(label, str) else ():
            if source < inputs.training_items and source not in remarks.unreadable:
                raise InputError(message)

    data = read_data_set(inputs, request(name, is_per_atom, energy), check, jobs)
    inputs.unreadable |= data.remarks.unreadable
    if np.isin(data.facts.source, list(inputs.unreadable)).any():  # half a file would mislead
        data = read_data_set(inputs, request(name, is_per_atom, energy), check, jobs)
    inputs.hints.require_used(data.remarks.hints)
    notes, values = _notes(inputs, data.remarks), data.facts.label
    if label is not None and not isinstance(label, str):
        given = np.append(given_labels(label, data.size), np.full(len(values) - data.size, np.nan))
        return Intake(inputs, data, "label", given, notes)
    missing = np.flatnonzero(np.isnan(values[: data.size]))
    if not len(missing):
        return Intake(inputs, data, name, None if is_per_atom else values, notes)
    reason = data.remarks.unlabelled[0][1]
    if len(missing) < data.size or "not one finite number" in reason:
        frames = _listed([f"frame {frame}" for frame in missing[:SHOWN]], len(missing))
        notes.append(f"There are no floors, as {name} is lacking in {frames}. {reason}")
    elif others:
        choices = ", ".join((energy_keys(others) or others)[:12])
        notes.append(f"For floors on the error, name a label with --label: {choices}.")
    return Intake(inputs, data, None, None, notes)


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
    if files := [inputs.items[number] for number in inputs.without_positions]:
        notes.append(
            f"Not read as structures, as they hold no positions: {_listed(files, len(files))}."
        )
    return notes


def _listed(names: Sequence[str], total: int) -> str:
    return "; ".join(names[:SHOWN]) + (f" and {total - SHOWN:,} more" if total > SHOWN else "")
