"""A hashed grid, which finds the frames whose first atoms all lie near some given ones."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.geometry.graph import Array, ranges

ATOMS = 6  # that are compared; the grid is on the first three at most
MOST_ENTRIES = 6_000_000
CROWDED = 24  # frames in a cell, from which comparing all pairs is as fast
MULTIPLIERS = np.random.default_rng(0).integers(2**31, size=9, dtype=np.int32) | 1


@dataclass(frozen=True)
class Grid:
    """Cells are 2 wide, and a frame is entered in all that lie within 1 of it."""

    points: Array  # [frames, atoms, 3]
    axes: int
    start: Array  # of each bucket in `entries`, and the end of the last
    entries: Array

    @classmethod
    def of(cls, points: Array) -> Self | None:
        """None if the frames lie so close that the grid would not thin them out."""
        axes = min(points[0].size, len(MULTIPLIERS), int(np.log2(MOST_ENTRIES / len(points))))
        buckets = 1 << int(np.log2(len(points)) + axes + 1)
        own = np.unique(_keys(points, axes), return_counts=True)[1]
        if own @ own > CROWDED / 4 * len(points):
            return None
        corners = (np.arange(1 << axes)[:, None] >> np.arange(axes) & 1).astype(np.int32)
        keys = (_keys(points - 1, axes)[:, None] + corners @ MULTIPLIERS[:axes]) & buckets - 1
        counts = np.bincount(keys.ravel(), minlength=buckets)
        if counts[_keys(points, axes) & buckets - 1].mean() > CROWDED:
            return None
        start = np.zeros(buckets + 1, np.int32)
        np.cumsum(counts, out=start[1:])
        return cls(points, axes, start, (np.argsort(keys, axis=None) >> axes).astype(np.int32))

    def within_one(self, points: Array) -> tuple[Array, Array]:
        """The places, among `points` and here, of the pairs in which no atom moves by over 1."""
        bucket = _keys(points, self.axes) & len(self.start) - 2
        first = self.start[bucket]
        sizes = self.start[bucket + 1] - first
        asker, found = np.repeat(np.arange(len(points)), sizes), self.entries[ranges(first, sizes)]
        for atom in reversed(range(points.shape[1])):
            steps = points[asker, atom] - self.points[found, atom]
            kept = np.einsum("pk,pk->p", steps, steps) <= 1
            asker, found = asker[kept], found[kept]
        return asker, found


def _keys(points: Array, axes: int) -> Array:
    cells = np.floor(points.reshape(len(points), -1)[:, :axes] / 2).astype(np.int32)
    return cells @ MULTIPLIERS[:axes]
