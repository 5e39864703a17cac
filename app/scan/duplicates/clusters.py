"""Clusters of near-identical frames, as in a relaxation or a rattled crystal.

Their descriptors hardly differ, and aligning all pairs would take too long. So each is superimposed
once, on a reference. Two of them can then match only if their displacements from the reference do,
under one of the reference's symmetries.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from app.geometry.graph import Array
from app.scan.duplicates import tiles
from app.scan.duplicates.grid import GRID_ATOMS, DisplacementGrid
from app.scan.duplicates.links import IsOpen, Pairs

LEAST_MEMBERS = 8  # with fewer, aligning all pairs is as fast
WORTH_A_GRID = 200  # frames on each side

# The frames whose descriptors lie within so many Å of the reference's, the nearest first.
FramesWithin = Callable[[float], Array]

# Takes displacements `[frames, atoms, 3]` and a number n, and yields what the reference's
# symmetries make of them on the first n atoms, as `[a few symmetries, frames, n, 3]`.
Images = Callable[[Array, int], Iterator[Array]]


@dataclass(frozen=True)
class Cluster:
    """Frames that have been superimposed on one reference.

    Attributes:
        frames: `[members]`, their numbers.
        displacements: `[members, atoms, 3]`, in Å, in the order of the reference's atoms.
        images: Applies the reference's symmetries to displacements.
        slack: The displacements of two frames D apart differ by at most slack · D on every atom.
        compared_atoms: How many of the first atoms are compared.
    """

    frames: Array
    displacements: Array
    images: Images
    slack: float
    compared_atoms: int

    def pairs(
        self, is_left: Array, is_right: Array, limit: float, is_open: IsOpen
    ) -> Iterator[Pairs]:
        """The pairs of a left and a right member whose displacements agree, a batch at a time.

        Args:
            is_left, is_right: `[members]`. A member may be on both sides.
            limit: In Å, the distance up to which two frames match.
            is_open: Tells which pairs are still wanted.
        """
        left = np.flatnonzero(is_left)
        only_right = np.flatnonzero(is_right & ~is_left)
        on_both_sides = np.flatnonzero(is_right & is_left)
        right = np.append(only_right, on_both_sides)
        if not len(left) or not len(right):
            return
        unit = self.slack * limit  # so that displacements agree if they differ by at most 1

        grid = None
        if min(len(left), len(right)) >= WORTH_A_GRID:
            grid_atoms = min(GRID_ATOMS, self.compared_atoms)
            grid = DisplacementGrid.of(self.displacements[right, :grid_atoms] / unit)
        if grid is None:
            all_left_are_right = len(on_both_sides) == len(left)
            yield from self._by_tiles(left, right, all_left_are_right, unit, is_open)
        else:
            yield from self._by_grid(left, right, grid, unit)

    def _by_grid(
        self, left: Array, right: Array, grid: DisplacementGrid, unit: float
    ) -> Iterator[Pairs]:
        for images in self.images(self.displacements[left], GRID_ATOMS):
            points = images.reshape(-1, *images.shape[2:]) / unit  # [symmetries · left, atoms, 3]
            rows, places = grid.within_one(points)
            if len(rows):
                yield self.frames[left[rows % len(left)]], self.frames[right[places]]

    def _by_tiles(
        self, left: Array, right: Array, all_left_are_right: bool, unit: float, is_open: IsOpen
    ) -> Iterator[Pairs]:
        atoms = self.compared_atoms
        compared = self.displacements[:, :atoms]
        middle = compared.mean(axis=0)  # is taken off, so that single precision is enough
        columns = tiles.as_columns((compared[right] - middle) / unit)
        column_frames = self.frames[right]

        for images in self.images(self.displacements[left], atoms):
            symmetries = len(images)
            batch_size = tiles.frames_at_once(symmetries, len(right))
            for start in range(0, len(left), batch_size):
                batch = slice(start, start + batch_size)
                points = images[:, batch].reshape(-1, atoms, 3)
                rows = tiles.as_rows((points - middle) / unit)
                row_frames = np.tile(self.frames[left[batch]], symmetries)
                end = len(right)
                if all_left_are_right:  # `right` ends with them, and each meets those before it
                    end = len(right) - len(left) + batch.stop
                yield from tiles.close_pairs(
                    rows, row_frames, columns[:, :, :end], column_frames[:end], is_open
                )
