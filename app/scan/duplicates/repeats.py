"""The frames that repeat each other, exactly or nearly, in one set and between two."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.files.states import numbered_states
from app.geometry.graph import Array
from app.oracle.colours.hashing import combine, first_members, shared_classes
from app.scan.duplicates.links import Links
from app.scan.duplicates.result import Count, NearRepeat, Repeat
from app.scan.duplicates.search import DuplicateSearch
from app.scan.duplicates.tolerances import first_copies, repeats_among
from app.scan.duplicates.unknown_states import SearchAcrossFiles
from app.scan.reading.dataset import DataSet

COUNTED_DISTANCES = (0.001, 0.01)  # Å; counts are given at these too, to show how close repeats are
NO_FRAMES = np.empty(0, int)


@dataclass(frozen=True)
class Nearness:
    """Answers what a scan asks about repeats. Each search runs once, when it is first needed.

    Two frames are exact copies within the coarser of their tolerances, and near-duplicates within
    `within`. Either way they must be in the same state: charge, spin, magnetic order and head.

    Attributes:
        data: The data set, with atoms of different initial moments as different types.
        search: Of that set.
        within: In Å. At 0, near-duplicates are not looked for.
    """

    data: DataSet
    search: SearchAcrossFiles
    within: float

    @cached_property
    def state(self) -> Array:
        """`[frames]`, a number from 0 for each state."""
        return numbered_states(self.data.facts.state)

    @cached_property
    def training(self) -> Array:
        """The numbers of the training frames."""
        return np.arange(self.data.size)

    @cached_property
    def test(self) -> Array:
        """The numbers of the test frames, which follow those of the training frames."""
        return np.arange(self.data.size, len(self.data.frames))

    @cached_property
    def counted_distances(self) -> list[float]:
        """The rising distances in Å at which near repeats are counted."""
        if not self.within:
            return []
        shorter = [distance for distance in COUNTED_DISTANCES if distance < self.within]
        return [*shorter, self.within]

    @cached_property
    def groups(self) -> Array:
        """For each training frame, the first of its group of near-duplicates."""
        frames = self.training
        if not self.within:
            frames = NO_FRAMES
        return self.search.groups(frames, self.within, self.state)[: self.data.size]

    @cached_property
    def geometry(self) -> Array:
        """For each training frame, one that stands for all with its geometry and atom types."""
        tolerances = self.data.facts.tolerance
        frames = self.training
        if self.within >= tolerances.max() and not self.state.any():
            frames = _not_alone(self.groups)  # only a near-duplicate can be an exact copy
        return first_copies(self.search, frames, tolerances)[: self.data.size]

    @cached_property
    def duplicate_of(self) -> Array:
        """For each training frame, the first that is the same structure in the same state."""
        system = first_members(combine(self.geometry, self.state[: self.data.size]))
        # A frame whose file does not give all of the state joins a copy whose file gives more.
        copies = self.search.better_known_copies(self.training)
        better_known = np.arange(self.data.size)
        better_known[system[copies.frame]] = system[copies.partner]
        best_known = better_known[better_known[system]]  # which may have joined a third
        return first_members(best_known)

    @cached_property
    def nearest(self) -> Links:
        """From each test frame to the nearest training frame, where one lies `within`."""
        finest = min(self.data.facts.tolerance.min(), self.within)
        limits = sorted({finest, *self.counted_distances})
        frames = self.test
        if not self.within:
            frames = NO_FRAMES
        return self.search.nearest(frames, self.training, limits, self.state)

    def near_duplicates(self) -> list[list[int]]:
        """The groups of training frames that chains of near matches join."""
        return [members.tolist() for members in shared_classes(self.groups)]

    def near_repeats(self) -> list[NearRepeat]:
        """The test frames that lie `within` of a training frame, each with the nearest."""
        links = self.nearest
        return [
            NearRepeat(
                test_frame=int(frame) - self.data.size,
                training_frame=int(partner),
                distance=float(distance),
            )
            for frame, partner, distance in zip(
                links.frame, links.partner, links.distance, strict=True
            )
        ]

    def repeats(self) -> list[Repeat]:
        """The test frames that are exact copies of a training frame."""
        tolerances = self.data.facts.tolerance
        frames = self.test
        if self.within >= tolerances.max():  # only a near repeat can be an exact one
            frames = self._test_frames_within(tolerances.max())
        links = repeats_among(self.search, frames, self.training, tolerances, self.state)
        repeats = []
        for frame, copy in zip(links.frame.tolist(), links.partner.tolist(), strict=True):
            # Of several training frames that are one structure, the first is named if it matches.
            first_copy = int(self.duplicate_of[copy])
            limit = tolerances[[frame, first_copy]].max()
            if first_copy != copy and self.search.distance(frame, first_copy, limit) <= limit:
                copy = first_copy
            repeats.append(Repeat(test_frame=frame - self.data.size, training_frame=copy))
        return repeats

    def counts(self) -> list[Count]:
        """How many frames have a near match, at each of the `counted_distances`.

        These are the test frames that match a training frame. Without a test set, they are the
        frames that match any other.
        """
        counts = []
        frames = _not_alone(self.groups)
        for distance in reversed(self.counted_distances):
            if len(self.test):
                frames = self._test_frames_within(distance)
            elif distance < self.within:  # a frame that is alone stays so at a shorter distance
                frames = _not_alone(self.search.groups(frames, distance, self.state))
            counts.append(Count(within=distance, frames=len(frames)))
        return counts[::-1]

    def leaking(self) -> Array:
        """The training frames that repeat a test frame, exactly or nearly."""
        tolerances = self.data.facts.tolerance
        exact = repeats_among(self.search, self.training, self.test, tolerances, self.state)
        if not self.within:
            return exact.frame
        near = self.search.nearest(self.training, self.nearest.frame, [self.within], self.state)
        return np.union1d(exact.frame, near.frame)

    def thinned(self, frames: Array) -> Array:
        """Go through these training frames, and keep each unless a kept one lies `within`."""
        grouped = frames[_not_alone(self.groups[frames])]
        kept = self.search.thinned(grouped, self.within, self.state)
        dropped = np.setdiff1d(grouped, kept)
        return np.setdiff1d(frames, dropped)

    def geometry_without_moments(self) -> Array:
        """As `geometry`, but with atoms told apart by their elements alone."""
        data = self.search.data
        if not data.facts.is_magnetic.any():
            return self.geometry
        search = DuplicateSearch(data, self.search.group, self.search.jobs)
        return first_copies(search, self.training, data.facts.tolerance)[: data.size]

    def _test_frames_within(self, distance: float) -> Array:
        return self.nearest.frame[self.nearest.distance <= distance]


def _not_alone(root_of: Array) -> Array:
    """The places of the frames that share their group with another."""
    group_sizes = np.bincount(root_of)
    return np.flatnonzero(group_sizes[root_of] > 1)
