"""Writing a data set without the frames that leak, and those that add nothing."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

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
COMPARED_COPIES = 32  # kept copies that a frame is held against; past them it is merely kept
WANTED_LABEL = ""  # the key of the scan's own label in a fingerprint, which no file can have


class _Copy(NamedTuple):
    frame: int
    labels: Fingerprint


def write_cleaned(
    path: Path, intake: Intake, near: Nearness, thin: bool, bad: list[int]
) -> Written:
    """Write the training frames, without those that leak and the copies that add no label.

    Args:
        path: The new file. Its ending decides the format.
        intake: The data set.
        near: Finds its frames that repeat.
        thin: Whether to also leave out frames that merely lie near a kept one, whatever their
            labels.
        bad: Further frames to leave out.
    """
    leaking = near.leaking()
    sound = np.setdiff1d(near.training, [*leaking, *bad])
    candidates = sound
    if thin:
        candidates = near.thinned(sound)

    sieve = _Sieve(intake, near, thin)
    frames = sieve.frames_to_keep(candidates)
    if is_xyz(path):
        write_frames(path, frames)
    else:  # other formats are copied from their files, once it is known which frames stay
        for _ in frames:
            pass
        sources = np.unique(intake.data.facts.source[near.training])
        copy_frames(path, intake.inputs.files(sources), set(sieve.kept))
    return Written(
        path=str(path),
        frames=len(sieve.kept),
        near_duplicates=np.setdiff1d(sound, sieve.kept).tolist(),
        leaking=leaking.tolist(),
        bad=sorted(bad),
        kept_copies=sieve.later_copies(),
    )


class _Sieve:
    """Reads the frames again, and drops each that is a copy of a kept one with the same labels."""

    def __init__(self, intake: Intake, near: Nearness, ignores_labels: bool) -> None:
        self.intake = intake
        self.near = near
        self.ignores_labels = ignores_labels
        self.kept: list[int] = []
        self._kept_copies: dict[int, list[_Copy]] = defaultdict(list)  # by class of duplicates

    def frames_to_keep(self, candidates: Array) -> Iterator[Frame]:
        """Yield them one at a time, and list their numbers in `kept`."""
        is_candidate = np.isin(self.near.training, candidates)
        duplicate_of = self.near.duplicate_of
        has_copy = np.bincount(duplicate_of)[duplicate_of] > 1
        entries = islice(self.intake.inputs.numbered_entries(), self.intake.data.size)
        for number, (_, entry) in enumerate(entries):
            if not is_candidate[number]:
                continue
            frame = entry.frame()
            if has_copy[number]:
                copy = self._with_labels(number, frame)
                earlier_copies = self._kept_copies[duplicate_of[number]]
                if any(self._repeats(copy, old) for old in earlier_copies[-COMPARED_COPIES:]):
                    continue
                earlier_copies.append(copy)
            self.kept.append(number)
            if entry.hints.changes_labels:  # its own text would be misread without the user's flags
                frame = replace(frame, text=None)
            yield frame

    def later_copies(self) -> list[int]:
        """The frames that were kept although an earlier copy was."""
        frames = []
        for copies in self._kept_copies.values():
            frames += [copy.frame for copy in copies[1:]]
        return frames

    def _with_labels(self, number: int, frame: Frame) -> _Copy:
        labels = fingerprint(frame)
        if self.intake.labels is not None:
            labels[WANTED_LABEL] = self.intake.labels[number : number + 1]
        return _Copy(number, labels)

    def _repeats(self, new: _Copy, old: _Copy) -> bool:
        """Whether the new frame has the old one's geometry, and no label that the old one lacks."""
        data = self.near.data
        if not self.ignores_labels:
            new_atoms = data.frames.size[new.frame]
            old_atoms = data.frames.size[old.frame]
            for key, values in new.labels.items():
                if key not in old.labels:
                    return False
                if not _agree(values, old.labels[key], new_atoms, old_atoms):
                    return False
        # A chain of copies, each within the tolerance of the last, can lead far.
        limit = data.facts.tolerance[[new.frame, old.frame]].max()
        return self.near.search.distance(new.frame, old.frame, limit, enough=limit) <= limit


def _agree(new: Array | str, old: Array | str, new_atoms: int, old_atoms: int) -> bool:
    """Whether two labels agree as they are, or for each atom: a supercell has the larger energy."""
    if isinstance(new, str) and isinstance(old, str):
        return new == old
    if isinstance(new, str) or isinstance(old, str) or new.shape != old.shape:
        return False
    for expected in (old, old * new_atoms / old_atoms):
        allowed = PRINTED * (1 + np.abs(new))
        if new.size == 1:
            allowed = rounding(new, expected, new_atoms)
        if (np.abs(new - expected) <= allowed).all():
            return True
    return False
