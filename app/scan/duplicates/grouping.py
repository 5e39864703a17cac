"""Joining frames into groups of near-duplicates, with as few alignments as possible.

A pair needs no alignment once its frames are in one group. So the pairs that are likeliest to match
go first, and most of the others are never listed.
"""

import numpy as np
from scipy.spatial import cKDTree

from app.geometry.graph import Array
from app.oracle.colours.hashing import combine, places_in_class
from app.scan.duplicates.aligner import Aligner, in_batches
from app.scan.duplicates.candidates import Candidates
from app.scan.duplicates.links import FrameGroups

# These set only the order of the alignments, and so the time. The groups do not depend on them.
LIKELY_NEIGHBOURS = 4  # of each frame, by its descriptors; the frame itself is one of them
MOST_FAILURES = 0.6  # the share of likely pairs that may fail before they count as unlikely
GROWTH = 4  # from one round to the next, of the pairs that are tried between two groups


class Grouping:
    """Joins the frames of one space that lie within the limit of the `candidates`.

    Args:
        candidates: Lists the pairs that may match and are not yet in one group.
        aligner: Measures their distances.
        groups: Those known so far. They are joined in place.
    """

    def __init__(self, candidates: Candidates, aligner: Aligner, groups: FrameGroups) -> None:
        self.candidates = candidates
        self.space = candidates.space
        self.aligner = aligner
        self.groups = groups
        self.all_frames = len(groups.parent)
        self.failed: set[int] = set()  # the keys of pairs that were aligned and are too far apart

    def join(self, frames: Array) -> None:
        """Join every two of these frames that match."""
        members = frames[self.space.is_member[frames]]
        if len(members) < 2 or not self.space.is_query[members].any():
            return
        tree = self.candidates.tree(members)
        self._link_likeliest(members, tree)
        group_of = self.groups.roots(members)
        for first, second in self.candidates.across_groups(members, group_of, tree):
            self._link(first, second)

    def _link_likeliest(self, members: Array, tree: cKDTree) -> None:
        """Try successive frames, as of a trajectory, and then each frame's nearest points."""
        is_query = self.space.is_query
        steps = np.diff(self.candidates.points(members), axis=0)
        is_short_step = np.abs(steps).max(axis=1) <= self.candidates.radius
        before = np.flatnonzero(is_short_step & is_query[members[1:]])
        self._link_while_likely(members[before + 1], members[before])

        in_tree_order = members[tree.indices]  # which the processor's cache likes
        queries = in_tree_order[is_query[in_tree_order]]
        _, places = self.candidates.nearest(tree, queries, LIKELY_NEIGHBOURS, rough=True)
        exists = places < len(members)
        rank, row = np.nonzero(exists.T)  # all the nearest, then all the second nearest, …
        self._link_while_likely(queries[row], members[places[row, rank]])

    def _link_while_likely(self, first: Array, second: Array) -> None:
        """Go through these pairs until too many of them have failed."""
        trial_size = self.space.trial_size
        tried = 0
        failures_before = len(self.failed)
        for batch in in_batches(first, second, trial_size):
            for pairs in self.candidates.screened([batch]):
                self._link(*pairs)
                tried += len(pairs[0])
            failures = len(self.failed) - failures_before
            if failures > MOST_FAILURES * max(tried, trial_size):
                return

    def _link(self, first: Array, second: Array) -> None:
        """Align one pair of each two groups, then ever more: a match makes the rest needless."""
        keys = self._keys(first, second)
        _, first_places = np.unique(keys, return_index=True)
        waiting = self._still_apart(keys[np.sort(first_places)])
        quota = 1
        while len(waiting):
            roots = self.groups.roots(np.array(self._frames(waiting)))  # [2, pairs]
            pair_of_groups = combine(*np.sort(roots, axis=0))
            is_due = places_in_class(pair_of_groups) < quota
            untried = [key for key in waiting[is_due].tolist() if key not in self.failed]
            self._align(np.array(untried, int))
            waiting = self._still_apart(waiting[~is_due])
            quota *= GROWTH

    def _align(self, keys: Array) -> None:
        limit = self.candidates.limit
        batch_size = self.space.batch_size
        for start in range(0, len(keys), batch_size):
            batch = self._still_apart(keys[start : start + batch_size])
            first, second = self._frames(batch)
            distances = self.aligner.distances(self.space, first, second, limit, enough=limit)
            is_match = distances <= limit
            self.groups.join(first[is_match], second[is_match])
            self.failed.update(batch[~is_match].tolist())

    def _still_apart(self, keys: Array) -> Array:
        return keys[self.groups.are_apart(*self._frames(keys))]

    def _keys(self, first: Array, second: Array) -> Array:
        """One integer for each pair, whichever of its frames comes first."""
        return np.minimum(first, second) * self.all_frames + np.maximum(first, second)

    def _frames(self, keys: Array) -> tuple[Array, Array]:
        """The inverse of `_keys`."""
        return np.divmod(keys, self.all_frames)
