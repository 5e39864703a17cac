"""A hashed grid, which finds the frames whose first atoms are displaced like some given ones."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.geometry.graph import Array, ranges

GRID_ATOMS = 6  # that are compared; the grid itself is on the first three at most
MOST_ENTRIES = 6_000_000
CROWDED = 24  # frames in a cell, from which comparing all pairs is as fast
# Random odd numbers, one for each axis. A cell's hash is the sum of its indices times these.
MULTIPLIERS = np.random.default_rng(0).integers(2**31, size=9, dtype=np.int32) | 1


@dataclass(frozen=True)
class DisplacementGrid:
    """A grid on the first few coordinates of each frame, whose cells are 2 wide.

    A frame is entered in every cell that lies within 1 of it, which is two along each axis. So a
    query need only look into its own cell. Cells are kept in buckets, by their hashes.

    Attributes:
        points: `[frames, atoms, 3]`, the displacements, in units of the distance that matters.
        axes: How many of the coordinates the grid is on.
        start: `[buckets + 1]`, where each bucket starts in `entries`, and where the last ends.
        entries: The frames of each bucket, as rows of `points`.
    """

    points: Array
    axes: int
    start: Array
    entries: Array

    @classmethod
    def of(cls, points: Array) -> Self | None:
        """Build the grid, or return None if the frames lie too close for it to thin them out."""
        frames = len(points)
        affordable_axes = int(np.log2(MOST_ENTRIES / frames))  # each one doubles the entries
        axes = min(points[0].size, len(MULTIPLIERS), affordable_axes)
        buckets = 2 ** int(np.log2(frames) + axes + 1)

        # A first look, at how many frames lie in a frame's cell before any is entered twice.
        hashes = _cell_hashes(points, axes)
        _, frames_in_cell = np.unique(hashes, return_counts=True)
        if frames_in_cell @ frames_in_cell > CROWDED / 4 * frames:
            return None

        # Row n of `corners` has the binary digits of n: each way to step 0 or 1 along each axis.
        corners = (np.arange(2**axes)[:, None] >> np.arange(axes)) & 1
        corner_hashes = corners.astype(np.int32) @ MULTIPLIERS[:axes]
        lowest_cell = _cell_hashes(points - 1, axes)
        entered_in = _bucket(lowest_cell[:, None] + corner_hashes, buckets)  # [frames, corners]
        bucket_sizes = np.bincount(entered_in.ravel(), minlength=buckets)
        if bucket_sizes[_bucket(hashes, buckets)].mean() > CROWDED:
            return None

        start = np.zeros(buckets + 1, np.int32)
        np.cumsum(bucket_sizes, out=start[1:])
        entries = np.argsort(entered_in, axis=None) // len(corners)
        return cls(points, axes, start, entries.astype(np.int32))

    def within_one(self, queries: Array) -> tuple[Array, Array]:
        """Find the pairs of a query and a frame in which no atom differs by more than 1.

        Args:
            queries: `[queries, atoms, 3]`, in the units of `points`.

        Returns:
            The pairs' rows in `queries`, and their rows in `points`.
        """
        bucket = _bucket(_cell_hashes(queries, self.axes), len(self.start) - 1)
        start = self.start[bucket]
        sizes = self.start[bucket + 1] - start
        query = np.repeat(np.arange(len(queries)), sizes)
        frame = self.entries[ranges(start, sizes)]
        for atom in reversed(range(queries.shape[1])):  # the atoms off the grid rule out the most
            steps = queries[query, atom] - self.points[frame, atom]
            is_close = np.einsum("pk,pk->p", steps, steps) <= 1
            query = query[is_close]
            frame = frame[is_close]
        return query, frame


def _cell_hashes(points: Array, axes: int) -> Array:
    coordinates = points.reshape(len(points), -1)[:, :axes]
    cells = np.floor(coordinates / 2).astype(np.int32)
    return cells @ MULTIPLIERS[:axes]


def _bucket(hashes: Array, buckets: int) -> Array:
    """The hashes modulo the number of buckets, which is a power of 2."""
    return hashes & (buckets - 1)
