"""For each of some frames, the nearest among others, as for a test set and its training set."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from app.geometry.graph import Array
from app.scan.duplicates.aligner import Aligner, in_batches
from app.scan.duplicates.candidates import Candidates
from app.scan.duplicates.links import Links
from app.scan.duplicates.spaces import Space


class NearestMatches:
    """The best match of each frame so far, which each call of `search` may improve.

    Args:
        aligner: Measures distances.
        frames: The number of frames in the data set.
        limits: Rising distances in Å. No match lies beyond the last, and a frame that has one
            within the first needs no better.
    """

    def __init__(self, aligner: Aligner, frames: int, limits: Sequence[float]) -> None:
        self.aligner = aligner
        self.limits = limits
        self.distance = np.full(frames, np.inf)
        self.partner = np.full(frames, -1)

    def links(self, frames: Array) -> Links:
        """The matches of those of these frames that have one."""
        matched = frames[self.partner[frames] >= 0]
        return Links(matched, self.partner[matched], self.distance[matched])

    def search(self, candidates: Candidates, frames: Array, among: Array) -> None:
        """Look for the matches of `frames` in one space. `candidates` has the last limit."""
        for left, right in _sides(candidates.space, frames, among):
            bound_on_the_rest = self._try_likeliest(candidates, left, right)
            # A frame with more candidates than those may have a nearer match among the rest.
            for limit in self.limits:
                is_open = partial(self._lacks_a_match, limit)
                rest = replace(candidates, limit=limit, is_open=is_open)
                is_unsure = (bound_on_the_rest <= rest.radius) & (self.distance[left] > limit)
                for first, second in rest.between(left[is_unsure], right):
                    self._align(candidates.space, first, second, limit)

    def _try_likeliest(self, candidates: Candidates, left: Array, right: Array) -> Array:
        """Align each frame on the left with the few on the right whose points are nearest.

        Returns:
            `[left]`, in Å: the points of all further frames are at least this far away.
        """
        space = candidates.space
        tree = candidates.tree(right)
        gaps, places = candidates.nearest(tree, left, space.likeliest, rough=False)
        slack = candidates.radius - self.limits[-1]  # by which a gap may exceed the true distance
        for rank in range(space.likeliest):
            gap = gaps[:, rank]
            may_be_nearer = np.isfinite(gap) & (gap - slack < self.distance[left])
            pairs = (left[may_be_nearer], right[places[may_be_nearer, rank]])
            for first, second in candidates.screened([pairs]):
                self._align(space, first, second, self.limits[-1])
        return gaps[:, -1]

    def _align(self, space: Space, first: Array, second: Array, limit: float) -> None:
        """Measure these pairs, and keep any that is the best so far of its first frame."""
        # Short of the last limit, any match within the limit will do.
        settled_within = limit
        if limit == self.limits[-1]:
            settled_within = self.limits[0]
        for frames, partners in in_batches(first, second, space.batch_size):
            is_unsettled = self.distance[frames] > settled_within
            frames = frames[is_unsettled]
            partners = partners[is_unsettled]
            to_beat = min(limit, self.distance[frames].max(initial=0))
            distances = self.aligner.distances(space, frames, partners, to_beat, self.limits[0])
            np.minimum.at(self.distance, frames, distances)
            is_best = np.isfinite(distances) & (distances == self.distance[frames])
            self.partner[frames[is_best]] = partners[is_best]

    def _lacks_a_match(self, limit: float, first: Array, second: Array) -> Array:
        return self.distance[first] > limit


def _sides(space: Space, frames: Array, among: Array) -> Iterator[tuple[Array, Array]]:
    """Split the search into parts that cover every pair with at least one query in it."""
    frames = frames[space.is_member[frames]]
    among = among[space.is_member[among]]
    is_query = space.is_query[frames]
    queries_to_all = (frames[is_query], among)
    rest_to_queries = (frames[~is_query], among[space.is_query[among]])
    for left, right in (queries_to_all, rest_to_queries):
        if len(left) and len(right):
            yield left, right
