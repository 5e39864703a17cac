"""The pairs of frames that may lie within a distance of each other. None that does is left out."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
from scipy.spatial import cKDTree

from app.geometry.graph import Array, lengths
from app.oracle.colours.hashing import members_by_value, numbered
from app.oracle.scan.crowds import Crowd
from app.oracle.scan.spaces import Space

Pairs = tuple[Array, Array]
IsOpen = Callable[[Array, Array], Array]  # which of these pairs are still worth a look

SMALL_GROUP = 32
LISTED_AT_ONCE = 1_000_000  # pairs
ROUGH = 20  # a tree's allowance, where any near neighbour will do
KIND_SPACING = 1e3  # as a further column, it keeps different kinds apart
CROWD_ATOMS = 32  # whose displacements go into a tree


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
        return _tree(self.points(frames))

    def nearest(self, tree: cKDTree, frames: Array, k: int, rough: bool) -> tuple[Array, Array]:
        """Lower bounds `[frames, k]` on the distances to the k likeliest, and their places."""
        # With an allowance, the tree also looks that much less far.
        options = {"eps": ROUGH * rough, "distance_upper_bound": self.radius, "workers": self.jobs}
        found = [
            tree.query(self.points(some), np.arange(1, k + 1), p=np.inf, **options)
            for some in _slices(frames, LISTED_AT_ONCE // (10 * k))
        ]
        bounds, places = (np.concatenate(parts) for parts in zip(*found, strict=True))
        return bounds, places

    def between(self, left: Array, right: Array, tree: cKDTree | None = None) -> Iterator[Pairs]:
        """Each open pair of a frame on the left and one on the right."""
        if not len(left) or not len(right):
            return
        tree = tree or self.tree(right)
        crowd_of = np.full(len(self.kind), -1, np.int32)
        for crowd in self._crowds(left, right, tree, crowd_of):
            sides = np.isin(crowd.frames, left), np.isin(crowd.frames, right)
            yield from self.checked(self._inside(crowd, *sides))
        for number, places in zip(*members_by_value(crowd_of[left]), strict=True):
            others, own_tree = right, tree
            if number >= 0 and 20 * len(places) > len(right):  # most neighbours are its own
                others = right[crowd_of[right] != number]
                own_tree = self.tree(others)
            for asker, found in _listed(
                own_tree, left[places], self.points, self.radius, self.jobs
            ):
                one, other = left[places[asker]], others[found]
                is_new = (crowd_of[one] < 0) | (crowd_of[one] != crowd_of[other])
                yield from self.checked([(one[is_new], other[is_new])])

    def across(self, frames: Array, label: Array, tree: cKDTree) -> Iterator[Pairs]:
        """Each open pair with different labels. The pairs inside a large group are never listed."""
        label = numbered(label)
        is_small = np.bincount(label)[label] <= SMALL_GROUP
        asks = self.space.asks[frames]
        yield from self.between(frames[is_small & asks], frames, tree)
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

    def _crowds(self, left: Array, right: Array, tree: cKDTree, crowd_of: Array) -> Iterator[Crowd]:
        """Around those of a sample of frames that have many open candidates."""
        if len(right) < self.space.crowded:
            return
        sample = left[:: 1 + len(left) // 200]
        pool = np.union1d(left, right)
        failures = 0
        for frame in sample.tolist():
            if crowd_of[frame] >= 0 or failures > 3:
                continue
            [point] = self.points(np.array([frame]))
            others = right[tree.query_ball_point(point, self.radius, p=np.inf)]
            if self.is_open(np.full(len(others), frame), others).sum() < self.space.crowded:
                continue

            def around(width: float, frame: int = frame) -> Array:
                free = pool[(crowd_of[pool] < 0) & (self.kind[pool] == self.kind[frame])]
                gaps = np.abs(self.space.points(free) - self.space.points(np.array([frame])))
                gaps = gaps.max(axis=1)
                return free[np.argsort(gaps, kind="stable")[: np.count_nonzero(gaps <= width)]]

            if (crowd := self.space.crowd(frame, around, self.limit)) is None:
                failures += 1
            else:
                crowd_of[crowd.frames] = frame
                yield crowd

    def _inside(self, crowd: Crowd, is_left: Array, is_right: Array) -> Iterator[Pairs]:
        left, right = crowd.frames[is_left], crowd.frames[is_right]
        fixed, reach = crowd.displacements[is_right], crowd.slack * self.limit
        if not len(left) or not len(right):
            return
        tree = _tree(fixed[:, :CROWD_ATOMS].reshape(len(fixed), -1))
        images = crowd.images(crowd.displacements[is_left])
        while stack := list(islice(images, 1 + 20_000 // len(left))):
            moved = np.concatenate(stack)
            flat = moved[:, :CROWD_ATOMS].reshape(len(moved), -1)
            for asker, found in _listed(tree, flat, np.asarray, reach, self.jobs):
                for atoms in (slice(0, 2), slice(2, 8), slice(8, None)):
                    moves = lengths(moved[asker, atoms] - fixed[found, atoms])
                    is_near = moves.max(axis=1, initial=0) <= reach
                    asker, found = asker[is_near], found[is_near]
                yield left[asker % len(left)], right[found]


def _listed(
    tree: cKDTree, askers: Array, points: Callable[[Array], Array], radius: float, jobs: int
) -> Iterator[Pairs]:
    """Places among the askers and in the tree, a bounded number at a time."""
    start, size = 0, 64
    while start < len(askers):
        some = points(askers[start : start + size])
        found = tree.query_ball_point(
            some, radius, p=np.inf, workers=jobs if len(some) > 1000 else 1, return_sorted=False
        )
        counts = np.fromiter(map(len, found), int, len(found))
        places = np.fromiter(chain.from_iterable(found), int, counts.sum())
        yield np.repeat(start + np.arange(len(found)), counts), places
        start += size
        size = int(np.clip(size * LISTED_AT_ONCE / (1 + len(places)), 1, min(4 * size, 50_000)))


def _tree(points: Array) -> cKDTree:
    return cKDTree(points, leafsize=32, balanced_tree=False, compact_nodes=False)


def _slices(frames: Array, size: int) -> list[Array]:
    return np.array_split(frames, 1 + len(frames) // size)
