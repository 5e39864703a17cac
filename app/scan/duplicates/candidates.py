"""The pairs of frames that may lie within a distance of each other. None that does is left out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from app.geometry.graph import Array
from app.oracle.colours.closeness import quick_tree
from app.oracle.colours.hashing import members_by_value, numbered
from app.scan.duplicates.clusters import Cluster, IsOpen, Pairs
from app.scan.duplicates.spaces import Space

SMALL_GROUP = 32
ASKED_AT_ONCE, LISTED_AT_ONCE = 50_000, 1_000_000  # frames and pairs
ROUGH = 20  # a tree's allowance, where any near neighbour will do
KIND_SPACING = 1e3  # as a further column, it keeps different kinds apart


@dataclass
class Candidates:
    space: Space
    limit: float
    kind: Array  # of each frame; only equals can match
    is_open: IsOpen
    jobs: int

    def __post_init__(self) -> None:
        self.radius = self.space.radius(self.limit)

    def points(self, frames: Array) -> Array:
        return np.column_stack([self.kind[frames] * KIND_SPACING, self.space.points(frames)])

    def tree(self, frames: Array) -> cKDTree:
        return quick_tree(self.points(frames))

    def nearest(self, tree: cKDTree, frames: Array, k: int, rough: bool) -> tuple[Array, Array]:
        """Lower bounds `[frames, k]` on the distances to the k likeliest, and their places."""
        found = [
            _query(tree, self.points(some), k, self.radius, self.jobs, ROUGH * rough)
            for some in _slices(frames, ASKED_AT_ONCE)
        ]
        bounds, places = (np.concatenate(parts) for parts in zip(*found, strict=True))
        return bounds, places

    def close_to(self, frame: int, tree: cKDTree) -> Array:
        return np.array(
            tree.query_ball_point(self.points(np.array([frame]))[0], self.radius, np.inf), int
        )

    def between(self, left: Array, right: Array, tree: cKDTree | None = None) -> Iterator[Pairs]:
        """Each open pair of a frame on the left and one on the right."""
        if not len(left) or not len(right):
            return
        tree = tree or self.tree(right)
        cluster_of = np.full(len(self.kind), -1, np.int32)
        for cluster in self._clusters(left, right, tree, cluster_of):
            sides = np.isin(cluster.frames, left), np.isin(cluster.frames, right)
            yield from self.checked(cluster.pairs(*sides, self.limit, self.is_open))
        for number, places in zip(*members_by_value(cluster_of[left]), strict=True):
            others, own_tree = right, tree
            if number >= 0 and 20 * len(places) > len(right):  # most neighbours are its own
                others = right[cluster_of[right] != number]
                if not len(others):
                    continue
                own_tree = self.tree(others)
            for askers in _slices(left[places], ASKED_AT_ONCE):
                for asker, found in _listed(own_tree, self.points(askers), self.radius, self.jobs):
                    one, other = askers[asker], others[found]
                    is_new = (cluster_of[one] < 0) | (cluster_of[one] != cluster_of[other])
                    yield from self.checked([(one[is_new], other[is_new])])

    def across(self, frames: Array, label: Array, tree: cKDTree) -> Iterator[Pairs]:
        """Each open pair with different labels. The pairs inside a large group are never listed."""
        label = numbered(label)
        is_small = np.bincount(label)[label] <= SMALL_GROUP
        asks = self.space.asks[frames]
        in_order = tree.indices[(is_small & asks)[tree.indices]]  # which the cache likes
        yield from self.between(frames[in_order], frames, tree)
        yield from self.between(frames[~is_small & asks], frames[is_small & ~asks])
        yield from self._across_halves(frames[~is_small], numbered(label[~is_small]))

    def _across_halves(self, frames: Array, label: Array) -> Iterator[Pairs]:
        if not len(frames) or label.min() == label.max():
            return
        is_low = label <= (label.min() + label.max()) // 2
        low, high, asks = frames[is_low], frames[~is_low], self.space.asks
        yield from self.between(low[asks[low]], high)
        yield from self.between(high[asks[high]], low[~asks[low]])
        yield from self._across_halves(low, label[is_low])
        yield from self._across_halves(high, label[~is_low])

    def checked(self, batches: Iterable[Pairs]) -> Iterator[Pairs]:
        for one, other in batches:
            kept = np.flatnonzero((one != other) & self.is_open(one, other))
            kept = kept[self.space.may_match(one[kept], other[kept], self.limit)]
            if len(kept):
                yield one[kept], other[kept]

    def _clusters(
        self, left: Array, right: Array, tree: cKDTree, cluster_of: Array
    ) -> Iterator[Cluster]:
        """Around those of a sample of frames that have many open candidates."""
        sample = left[:: 1 + len(left) // 200]
        failures = 0
        for frame in sample.tolist():
            if cluster_of[frame] >= 0 or failures > 3:
                continue
            others = right[self.close_to(frame, tree)]
            if self.is_open(np.full(len(others), frame), others).sum() < self.space.clustered(
                frame
            ):
                continue

            def around(width: float, frame: int = frame) -> Array:
                pool = np.union1d(left, right)
                free = pool[(cluster_of[pool] < 0) & (self.kind[pool] == self.kind[frame])]
                gaps = np.abs(self.space.points(free) - self.space.points(np.array([frame])))
                gaps = gaps.max(axis=1)
                return free[np.argsort(gaps, kind="stable")[: np.count_nonzero(gaps <= width)]]

            if (cluster := self.space.cluster(frame, around, self.limit)) is None:
                failures += 1
            else:
                cluster_of[cluster.frames] = frame
                yield cluster


def _listed(tree: cKDTree, points: Array, radius: float, jobs: int) -> Iterator[Pairs]:
    """The places of all close points, here and in the tree, a bounded number at a time.

    Asking for the k nearest, and again for more, is ten times faster than asking for all.
    """
    rest, k = np.arange(len(points)), 4
    while len(rest):
        full = []
        for some in _slices(rest, max(1, LISTED_AT_ONCE // k)):
            _, places = _query(tree, points[some], k, radius, jobs)
            is_full = (places[:, -1] < tree.n) & (k < tree.n)
            asker, rank = np.nonzero((places < tree.n) & ~is_full[:, None])
            yield some[asker], places[asker, rank]
            full.append(some[is_full])
        rest, k = np.concatenate(full), min(8 * k, tree.n)


def _query(
    tree: cKDTree, points: Array, k: int, radius: float, jobs: int, allowance: float = 0
) -> tuple[Array, Array]:
    workers = jobs if len(points) > 5_000 else 1
    return tree.query(points, np.arange(1, k + 1), allowance, np.inf, radius, workers)


def _slices(frames: Array, size: int) -> list[Array]:
    return np.array_split(frames, 1 + len(frames) // size)
