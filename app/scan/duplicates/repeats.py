"""The frames that repeat each other, exactly or nearly, in one set and between two."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.files.states import numbered_states
from app.geometry.graph import Array
from app.oracle.colours.hashing import combine, first_members, shared_classes
from app.scan.duplicates.result import Count, NearRepeat, Repeat
from app.scan.duplicates.search import Links
from app.scan.duplicates.tolerances import first_copies, repeats_among
from app.scan.duplicates.unknown_states import SearchAcrossFiles
from app.scan.reading.dataset import DataSet

STEPS = (0.001, 0.01)  # Å; counts are also given at these distances


@dataclass(frozen=True)
class Nearness:
    data: DataSet
    search: SearchAcrossFiles
    within: float

    @cached_property
    def state(self) -> Array:
        return numbered_states(self.data.facts.state)

    @cached_property
    def training(self) -> Array:
        return np.arange(self.data.size)

    @cached_property
    def test(self) -> Array:
        return np.arange(self.data.size, len(self.data.frames))

    @cached_property
    def steps(self) -> list[float]:
        return [*(step for step in STEPS if step < self.within), self.within] if self.within else []

    @cached_property
    def groups(self) -> Array:
        """For each training frame, the first of its group of near-duplicates."""
        frames = self.training if self.within else self.training[:0]
        return self.search.groups(frames, self.within, self.state)[: self.data.size]

    @cached_property
    def geometry(self) -> Array:
        """For each training frame, one that stands for all with its geometry and atom types."""
        frames, tolerances = self.training, self.data.facts.tolerance
        if self.within >= tolerances.max() and not self.state.any():
            frames = _in_company(self.groups)
        return first_copies(self.search, frames, tolerances)[: self.data.size]

    @cached_property
    def duplicate_of(self) -> Array:
        """For each training frame, the first that is the same structure in the same state."""
        system = first_members(combine(self.geometry, self.state[: self.data.size]))
        copies = self.search.better_known_copies(self.training)
        joined = np.arange(self.data.size)
        joined[system[copies.one]] = system[copies.other]
        return first_members(joined[joined[system]])

    @cached_property
    def nearest(self) -> Links:
        """Of each test frame, among the training frames."""
        finest = min(self.data.facts.tolerance.min(), self.within)
        limits = sorted({finest, *self.steps})
        test = self.test if self.within else self.test[:0]
        return self.search.nearest(test, self.training, limits, self.state)

    def near_duplicates(self) -> list[list[int]]:
        return [members.tolist() for members in shared_classes(self.groups)]

    def near_repeats(self) -> list[NearRepeat]:
        found = self.nearest
        rows = zip(found.one.tolist(), found.other.tolist(), found.distance.tolist(), strict=True)
        return [
            {"test_frame": test - self.data.size, "training_frame": training, "distance": distance}
            for test, training, distance in rows
        ]

    def repeats(self) -> list[Repeat]:
        """Of several training frames that are one structure, the first is named if it matches."""
        tolerances, test = self.data.facts.tolerance, self.test
        if self.within >= tolerances.max():
            test = self.nearest.one[self.nearest.distance <= tolerances.max()]
        found, repeats = (
            repeats_among(self.search, test, self.training, tolerances, self.state),
            [],
        )
        for frame, copy in zip(found.one.tolist(), found.other.tolist(), strict=True):
            first = int(self.duplicate_of[copy])
            limit = tolerances[[frame, first]].max()
            if first != copy and self.search.distance(frame, first, limit) <= limit:
                copy = first
            repeats.append(Repeat(test_frame=frame - self.data.size, training_frame=copy))
        return repeats

    def counts(self) -> list[Count]:
        """Of the test frames if there are any, and else of the frames of the one set."""
        counts, frames = [], _in_company(self.groups)
        for step in reversed(self.steps):
            if len(self.test):
                frames = self.nearest.one[self.nearest.distance <= step]
            elif step < self.within:  # a frame that is alone at one distance is so at the next
                frames = _in_company(self.search.groups(frames, step, self.state))
            counts.append(Count(within=step, frames=len(frames)))
        return counts[::-1]

    def leaking(self) -> Array:
        """The training frames that repeat a test frame, exactly or nearly."""
        tolerances, training = self.data.facts.tolerance, self.training
        leaks = repeats_among(self.search, training, self.test, tolerances, self.state).one
        if not self.within:
            return leaks
        near = self.search.nearest(training, self.nearest.one, [self.within], self.state)
        return np.union1d(leaks, near.one)

    def thinned(self, frames: Array) -> Array:
        """Each of these frames in turn, unless one that is kept already lies `within`."""
        clustered = frames[_in_company(self.groups[frames])]
        kept = self.search.thinned(clustered, self.within, self.state)
        return np.setdiff1d(frames, np.setdiff1d(clustered, kept))


def _in_company(roots: Array) -> Array:
    return np.flatnonzero(np.bincount(roots)[roots] > 1)
