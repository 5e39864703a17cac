"""Writing a data set without the frames that leak, and those that add nothing."""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from app.files.fingerprint import Fingerprint, fingerprint
from app.files.frame import Frame
from app.files.writing import copy_frames, is_xyz, write_frames
from app.geometry.graph import Array
from app.scan.duplicates.repeats import Nearness
from app.scan.floors import rounding
from app.scan.reading.loading import Intake
from app.scan.result import Written

PRINTED = 2e-4  # the rounding of a vector's or tensor's entries, and relative to large ones
COMPARED = 32  # kept copies that a frame is held against; past them it is merely kept

Copy = tuple[int, Fingerprint]  # a frame's number, and its labels


def write_cleaned(
    path: Path, intake: Intake, near: Nearness, thin: bool, bad: list[int]
) -> Written:
    """`thin` also leaves out frames that merely lie near a kept one, whatever their labels."""
    leaking = near.leaking()
    candidates = np.setdiff1d(near.training, [*leaking, *bad])
    is_candidate = np.isin(near.training, near.thinned(candidates) if thin else candidates)
    has_copy = np.bincount(near.duplicate_of)[near.duplicate_of] > 1
    kept: list[int] = []
    copies: dict[int, list[Copy]] = defaultdict(list)  # the kept ones, by class

    def new_frames() -> Iterator[Frame]:
        entries = islice(intake.inputs.numbered_entries(), intake.data.size)
        for number, (_, entry) in enumerate(entries):
            if not is_candidate[number]:
                continue
            frame = entry.frame()
            if has_copy[number]:
                labels = fingerprint(frame)
                earlier = copies[near.duplicate_of[number]]
                if intake.labels is not None:
                    labels[""] = intake.labels[number : number + 1]
                if any(_repeats(near, (number, labels), old, thin) for old in earlier[-COMPARED:]):
                    continue
                earlier.append((number, labels))
            kept.append(number)
            # The frame's own text would be misread without the user's flags.
            yield replace(frame, text=None) if entry.hints.changes_labels else frame

    if is_xyz(path):
        write_frames(path, new_frames())
    else:
        deque(new_frames(), maxlen=0)
        copy_frames(
            path, intake.inputs.files(np.unique(intake.data.facts.source[near.training])), set(kept)
        )
    return Written(
        path=str(path),
        frames=len(kept),
        near_duplicates=np.setdiff1d(candidates, kept).tolist(),
        leaking=leaking.tolist(),
        bad=sorted(bad),
        kept_copies=[number for twins in copies.values() for number, _ in twins[1:]],
    )


def _repeats(near: Nearness, new: Copy, old: Copy, thin: bool) -> bool:
    """Whether the new frame has the old one's place, and no label that the old one lacks."""
    frames = [new[0], old[0]]
    atoms, limit = near.data.frames.size[frames], near.data.facts.tolerance[frames].max()
    for key, values in new[1].items():
        if not thin and (key not in old[1] or not _agree(values, old[1][key], *atoms)):
            return False
    # A chain of copies, each within the tolerance of the last, can lead far.
    return near.search.distance(new[0], old[0], limit, enough=limit) <= limit


def _agree(values: Array | str, others: Array | str, atoms: int, other_atoms: int) -> bool:
    """As they are, or for each atom, since a supercell has the larger energy."""
    if isinstance(values, str) or isinstance(others, str):
        return isinstance(values, str) and isinstance(others, str) and values == others
    if values.shape != others.shape:
        return False
    for scaled in (others, others * atoms / other_atoms):
        room = rounding(values, scaled, atoms) if values.size == 1 else PRINTED * (1 + abs(values))
        if (np.abs(values - scaled) <= room).all():
            return True
    return False
