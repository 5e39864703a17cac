"""Frames at random from a set of any size. Only those that are drawn are parsed."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from app.errors import InputError
from app.files.frame import Frame
from app.files.hints import Hints
from app.files.keys import ENERGY, FORCES
from app.files.reading import Entry, for_sources
from app.files.summary import Tally
from app.files.targets import Target, likely_labels, passed_over, why_no_label
from app.report import progress
from app.scan.reading.inputs import Inputs

MOST_FRAMES = 1_500  # without forces, the ladder has time for about as many
MOST_BYTES = 10_000_000  # of the frames that are parsed
READING_SECONDS = 10.0  # of CPU time; that is several hundred thousand frames of XYZ


@dataclass(frozen=True)
class Drawn:
    """In the order of the set."""

    frames: list[Frame]
    numbers: list[int]  # of the frames in the set, from 0
    seen: int  # the frames that they were drawn from
    target: Target
    what_was_read: str
    notes: list[str]


def draw(structures: Iterable[Any] | Any, hints: Hints, label: str | None) -> Drawn:
    inputs = Inputs(hints)
    inputs.add(structures)
    inputs.training_items = len(inputs.items)
    inputs.hints = for_sources(hints, inputs.items)
    target = Target.of(inputs.first_frame(), label)
    if label is not None:
        inputs.hints = replace(inputs.hints, wanted=target.wanted)
    if target.quantity == FORCES:  # which are fitted together with their energy
        target = Target(ENERGY, ENERGY)
    if target.is_on_atoms:
        raise InputError(f"{label} is on the atoms, and advice needs one number a frame.")

    entries, seen, is_whole = _at_random(inputs)
    frames = [entry.frame() for entry in entries.values()]
    _require_labels(frames, next(iter(entries.values())).place if entries else "", target)
    inputs.hints.require_used({hint for frame in frames for hint in frame.hints})
    notes = list(dict.fromkeys(note for frame in frames for note in frame.notes))
    if not is_whole:
        notes.append(f"Only the first {seen:,} frames were read, to keep the time short.")
    unread = passed_over(frames[0], FORCES)
    if unread and target.quantity == ENERGY:
        notes.append(f"Not used, as they may be of another method: {', '.join(unread)}.")
    tally = Tally()
    for frame in frames:
        tally.count(frame.labels)
    return Drawn(frames, list(entries), seen, target, tally.sentence(), notes)


def _at_random(inputs: Inputs) -> tuple[dict[int, Entry], int, bool]:
    """Reservoir sampling: the entries by number, how many were seen, and whether that is all."""
    rng = np.random.default_rng(0)
    kept: list[tuple[int, Entry]] = []
    room = MOST_FRAMES
    weight = 0
    seen = 0
    deadline = time.process_time() + READING_SECONDS
    progress.stage("Reading")
    for _, entry in inputs.numbered_entries():
        if not entry.place:  # a file that cannot be read
            entry.frame()
        if len(kept) < room:
            kept.append((seen, entry))
            weight += entry.parse.weight
            room = len(kept) if weight > MOST_BYTES and len(kept) > 100 else room
        elif rng.random() * (seen + 1) < room:
            kept[rng.integers(room)] = seen, entry
        seen += 1
        progress.advance()
        if seen >= room and time.process_time() > deadline:
            return dict(sorted(kept)), seen, False
    return dict(sorted(kept)), seen, True


def _require_labels(frames: list[Frame], first_place: str, target: Target) -> None:
    if not frames:
        raise InputError("There are no structures to advise on.")
    if not all(frame.graph.has_positions for frame in frames):
        raise InputError("Advice needs structures with positions.")
    if np.isnan([target.number(frame) for frame in frames]).all():
        remedy = " Name one with --label." if likely_labels(frames[0]) else ""
        reason = why_no_label(frames[0], target.name)
        raise InputError(f"Advice needs labels. {first_place}: {reason}.{remedy}")
