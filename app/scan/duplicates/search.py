"""Which frames lie within a distance of each other: descriptors propose, and alignments decide."""

from collections.abc import Iterator, Sequence

import numpy as np

from app.geometry.graph import Array
from app.oracle.colours.hashing import combine, numbered
from app.report import progress
from app.scan.duplicates.aligner import Aligner
from app.scan.duplicates.candidates import Candidates
from app.scan.duplicates.grouping import Grouping
from app.scan.duplicates.links import FrameGroups, IsOpen, Links
from app.scan.duplicates.nearest import NearestMatches
from app.scan.duplicates.spaces import spaces
from app.scan.reading.dataset import DataSet

NEGLIGIBLE = 1e-7  # Å; a match this close needs no better one


class DuplicateSearch:
    """Finds close frames in a data set.

    Its methods take arrays of frame numbers and distances in Å. Where one takes a `state`, that is
    a number for each frame of the set, and only frames with the same number can match.

    Args:
        data: The data set.
        group: "O3" if mirror images match, and else "SO3".
        jobs: The most threads to use.
    """

    def __init__(self, data: DataSet, group: str, jobs: int) -> None:
        self.spaces = spaces(data, group)
        self.size = len(data.frames)
        self.jobs = jobs
        self._aligner = Aligner()
        progress.stage("Aligning close pairs")

    @property
    def links(self) -> Links:
        """All the matches found so far."""
        return self._aligner.links

    def groups(self, frames: Array, limit: float, state: Array | None = None) -> Array:
        """Group these frames by chains of matches, each within `limit`.

        Returns:
            For each frame of the set, the first of its group. Any not in `frames` stands alone.
        """
        is_wanted = self._mask(frames)
        known = self.links
        is_usable = (known.distance <= limit) & is_wanted[known.frame] & is_wanted[known.partner]
        if state is not None:
            is_usable &= state[known.frame] == state[known.partner]
        groups = FrameGroups(self.size)
        groups.join(known.frame[is_usable], known.partner[is_usable])

        for candidates in self._candidates(limit, state, groups.are_apart):
            Grouping(candidates, self._aligner, groups).join(frames)
        return groups.all_roots()

    def nearest(
        self, frames: Array, among: Array, limits: Sequence[float], state: Array | None = None
    ) -> Links:
        """Link each frame to the nearest `among` the others, up to the last of the rising `limits`.

        Among very many close frames the partner may not be the very nearest. It is then within the
        same of the limits as the nearest, so that counts at each limit are exact.
        """
        matches = NearestMatches(self._aligner, self.size, limits)
        for candidates in self._candidates(limits[-1], state, _all_are_open):
            matches.search(candidates, frames, among)
        return matches.links(frames)

    def thinned(self, frames: Array, limit: float, state: Array) -> Array:
        """Go through the frames in order, and keep each unless a kept one lies within `limit`."""
        is_kept = self._mask(frames)

        def second_is_kept(first: Array, second: Array) -> Array:
            return is_kept[second]

        searches = []
        for candidates in self._candidates(limit, state, second_is_kept):
            members = frames[candidates.space.is_member[frames]]
            searches.append((candidates, members, candidates.tree(members)))

        for frame in frames.tolist():
            if not is_kept[frame]:
                continue
            for candidates, members, tree in searches:
                space = candidates.space
                if not space.is_member[frame]:
                    continue
                close = members[candidates.close_to(frame, tree)]
                later = close[close > frame]
                pairs = (np.full(len(later), frame), later)
                for first, second in candidates.screened([pairs]):
                    distances = self._aligner.distances(space, first, second, limit, enough=limit)
                    is_kept[second] = distances > limit
        return frames[is_kept[frames]]

    def distance(self, first: int, second: int, limit: float, enough: float = NEGLIGIBLE) -> float:
        """The distance of two frames, or infinity above `limit`.

        The search ends at the first way to superimpose them that is good `enough`.
        """
        shortest = np.inf
        for space in self.spaces:
            has_both = space.is_member[first] and space.is_member[second]
            if has_both and space.kind[first] == space.kind[second]:
                [distance] = space.distances(np.array([first]), np.array([second]), limit, enough)
                shortest = min(shortest, float(distance))
        return shortest

    def _candidates(
        self, limit: float, state: Array | None, is_open: IsOpen
    ) -> Iterator[Candidates]:
        """A source of candidates for each space."""
        for space in self.spaces:
            kind = space.kind
            if state is not None:
                kind = combine(kind, state)
            yield Candidates(space, limit, numbered(kind), is_open, self.jobs)

    def _mask(self, frames: Array) -> Array:
        is_among_them = np.zeros(self.size, bool)
        is_among_them[frames] = True
        return is_among_them


def _all_are_open(first: Array, second: Array) -> Array:
    return np.ones(len(first), bool)
