"""The pairs of frames that may lie within a distance of each other. None that does is left out.

A "place" is a position in the array of frames from which a tree was built.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.spatial import cKDTree

from app.geometry.graph import Array
from app.oracle.colours.closeness import quick_tree
from app.oracle.colours.hashing import members_by_value, numbered
from app.scan.duplicates.clusters import Cluster
from app.scan.duplicates.links import IsOpen, Pairs
from app.scan.duplicates.spaces import Space

KIND_SPACING = 1e3  # Å; in a further column, it keeps the points of different kinds apart
NO_CLUSTER = -1

# The rest set only the time and the memory that a search takes.
SMALL_GROUP = 32  # frames, up to which listing the pairs inside a group does no harm
QUERIES_AT_ONCE = 50_000  # frames
LISTED_AT_ONCE = 1_000_000  # pairs
WORTH_THREADS = 5_000  # points in one query
ROUGH = 20  # SciPy's `eps` for an approximate query, where any near neighbour will do
CLUSTER_SAMPLE = 200  # frames, around which clusters are looked for
MOST_FAILED_CLUSTERS = 3
LARGE_CLUSTER = 20  # one with more than a 20th of the frames is left out of its own tree


@dataclass
class Candidates:
    """Lists the pairs whose points in a space are close enough for the frames to match.

    Attributes:
        space: The frames as points.
        limit: In Å, the distance up to which two frames match.
        kind: `[frames]`, numbers from 0. Only frames of one kind can match.
        is_open: Tells which pairs the caller still wants. Its answer changes as matches are found,
            which is why pairs are yielded a batch at a time.
        jobs: The most threads to use.
        radius: In Å, the most by which the points of two matching frames differ in any column.
    """

    space: Space
    limit: float
    kind: Array
    is_open: IsOpen
    jobs: int

    def __post_init__(self) -> None:
        self.radius = self.space.radius(self.limit)

    def points(self, frames: Array) -> Array:
        """`[frames, 1 + descriptors]`, with the kind as the first column."""
        return np.column_stack([self.kind[frames] * KIND_SPACING, self.space.points(frames)])

    def tree(self, frames: Array) -> cKDTree:
        return quick_tree(self.points(frames))

    def nearest(self, tree: cKDTree, frames: Array, k: int, rough: bool) -> tuple[Array, Array]:
        """Find the `k` points of the tree that are nearest to each frame, within the radius.

        Returns:
            The gaps between the points in Å, and their places, both `[frames, k]`. Where there are
            fewer than k, the gap is infinite and the place is past the end.
        """
        allowance = ROUGH if rough else 0
        all_gaps = []
        all_places = []
        for batch in _split(frames, QUERIES_AT_ONCE):
            gaps, places = self._query(tree, self.points(batch), k, allowance)
            all_gaps.append(gaps)
            all_places.append(places)
        return np.concatenate(all_gaps), np.concatenate(all_places)

    def close_to(self, frame: int, tree: cKDTree) -> Array:
        """The places of all the tree's points within the radius of one frame."""
        [point] = self.points(np.array([frame]))
        return np.array(tree.query_ball_point(point, self.radius, p=np.inf), int)

    def screened(self, batches: Iterable[Pairs]) -> Iterator[Pairs]:
        """Keep the pairs that are open and pass the space's cheap test. No batch is left empty."""
        for first, second in batches:
            kept = np.flatnonzero((first != second) & self.is_open(first, second))
            kept = kept[self.space.may_match(first[kept], second[kept], self.limit)]
            if len(kept):
                yield first[kept], second[kept]

    def between(self, left: Array, right: Array, tree: cKDTree | None = None) -> Iterator[Pairs]:
        """Every candidate with a frame in `left` and one in `right`, whose `tree` may be given."""
        if not len(left) or not len(right):
            return
        if tree is None:
            tree = self.tree(right)

        cluster_of = np.full(len(self.kind), NO_CLUSTER, np.int32)
        for cluster in self._clusters(left, right, tree, cluster_of):
            is_left = np.isin(cluster.frames, left)
            is_right = np.isin(cluster.frames, right)
            yield from self.screened(cluster.pairs(is_left, is_right, self.limit, self.is_open))

        # What remains are the pairs that do not lie inside one cluster.
        clusters, places_by_cluster = members_by_value(cluster_of[left])
        for cluster_number, places in zip(clusters, places_by_cluster, strict=True):
            is_large = cluster_number != NO_CLUSTER and LARGE_CLUSTER * len(places) > len(right)
            if not is_large:
                yield from self._outside_clusters(left[places], right, tree, cluster_of)
                continue
            outsiders = right[cluster_of[right] != cluster_number]
            if len(outsiders):
                their_tree = self.tree(outsiders)
                yield from self._outside_clusters(left[places], outsiders, their_tree, cluster_of)

    def across_groups(self, frames: Array, group_of: Array, tree: cKDTree) -> Iterator[Pairs]:
        """Every candidate between two groups. The pairs inside a large group are never listed.

        Args:
            frames: Those to search among.
            group_of: `[frames]`, a number that the frames of one group share.
            tree: Of these frames.
        """
        group_of = numbered(group_of)
        is_small = np.bincount(group_of)[group_of] <= SMALL_GROUP
        is_query = self.space.is_query[frames]
        is_small_query = is_small & is_query
        in_tree_order = tree.indices[is_small_query[tree.indices]]  # which the cache likes
        yield from self.between(frames[in_tree_order], frames, tree)
        yield from self.between(frames[~is_small & is_query], frames[is_small & ~is_query])
        yield from self._across_large_groups(frames[~is_small], numbered(group_of[~is_small]))

    def _across_large_groups(self, frames: Array, group_of: Array) -> Iterator[Pairs]:
        """Search one half of the groups against the other, and then each half in the same way."""
        if not len(frames) or group_of.min() == group_of.max():
            return
        is_query = self.space.is_query
        is_low = group_of <= (group_of.min() + group_of.max()) // 2
        low = frames[is_low]
        high = frames[~is_low]
        yield from self.between(low[is_query[low]], high)
        yield from self.between(high[is_query[high]], low[~is_query[low]])
        yield from self._across_large_groups(low, group_of[is_low])
        yield from self._across_large_groups(high, group_of[~is_low])

    def _outside_clusters(
        self, left: Array, right: Array, tree: cKDTree, cluster_of: Array
    ) -> Iterator[Pairs]:
        for queries in _split(left, QUERIES_AT_ONCE):
            for rows, places in self._close_points(tree, self.points(queries)):
                first = queries[rows]
                second = right[places]
                cluster = cluster_of[first]
                is_outside = (cluster == NO_CLUSTER) | (cluster != cluster_of[second])
                yield from self.screened([(first[is_outside], second[is_outside])])

    def _clusters(
        self, left: Array, right: Array, tree: cKDTree, cluster_of: Array
    ) -> Iterator[Cluster]:
        """Try a cluster around each of a sample of frames, if it has many open candidates.

        The members of each cluster are marked in `cluster_of` with the frame at its centre.
        """
        sample = left[:: 1 + len(left) // CLUSTER_SAMPLE]
        failures = 0
        for frame in sample.tolist():
            if failures > MOST_FAILED_CLUSTERS:
                return
            if cluster_of[frame] != NO_CLUSTER:
                continue
            close = right[self.close_to(frame, tree)]
            is_open = self.is_open(np.full(len(close), frame), close)
            if is_open.sum() < self.space.worth_a_cluster(frame):
                continue
            frames_within = partial(self._free_frames_near, frame, left, right, cluster_of)
            cluster = self.space.cluster(frame, frames_within, self.limit)
            if cluster is None:
                failures += 1
            else:
                cluster_of[cluster.frames] = frame
                yield cluster

    def _free_frames_near(
        self, frame: int, left: Array, right: Array, cluster_of: Array, width: float
    ) -> Array:
        """The frames in no cluster yet whose points lie within `width` Å, the nearest first."""
        pool = np.union1d(left, right)
        is_free = (cluster_of[pool] == NO_CLUSTER) & (self.kind[pool] == self.kind[frame])
        free = pool[is_free]
        differences = self.space.points(free) - self.space.points(np.array([frame]))
        gaps = np.abs(differences).max(axis=1)
        nearest_first = np.argsort(gaps, kind="stable")
        return free[nearest_first[: np.count_nonzero(gaps <= width)]]

    def _close_points(self, tree: cKDTree, points: Array) -> Iterator[tuple[Array, Array]]:
        """Rows of `points` and places in the tree, for all pairs within the radius.

        Asking for the k nearest, and again for more, is ten times faster than asking for all.
        """
        unfinished = np.arange(len(points))
        k = 4
        while len(unfinished):
            crowded = []
            for rows in _split(unfinished, max(1, LISTED_AT_ONCE // k)):
                _, places = self._query(tree, points[rows], k)
                is_neighbour = places < tree.n
                may_have_more = is_neighbour[:, -1] & (k < tree.n)
                row, rank = np.nonzero(is_neighbour & ~may_have_more[:, None])
                yield rows[row], places[row, rank]
                crowded.append(rows[may_have_more])
            unfinished = np.concatenate(crowded)
            k = min(8 * k, tree.n)

    def _query(
        self, tree: cKDTree, points: Array, k: int, allowance: float = 0
    ) -> tuple[Array, Array]:
        workers = 1
        if len(points) > WORTH_THREADS:
            workers = self.jobs
        return tree.query(
            points,
            k=np.arange(1, k + 1),  # as a list, so that k = 1 keeps its axis
            eps=allowance,
            p=np.inf,
            distance_upper_bound=self.radius,
            workers=workers,
        )


def _split(frames: Array, most: int) -> list[Array]:
    return np.array_split(frames, 1 + len(frames) // most)
