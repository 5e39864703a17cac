"""Numbers that differ between two structures by no more than their distance does.

They are how the search finds the few pairs worth aligning, and why it cannot lose one.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.geometry.graph import Array, Graph, lengths
from app.oracle.colours.hashing import combine
from app.oracle.matching.cell import NEIGHBOURS, Cell
from app.oracle.matching.lattices import STRAIN_LENGTH
from app.oracle.scan.frames import Frames

RADII = 16
SHELL_RANKS = [0, 1, 2, 3, 5, 7, 11, 15]
LATTICE = 3  # the last numbers of a crystal, which hold only in the same cell
CRYSTAL = 2 * len(SHELL_RANKS) + 1 + LATTICE


@dataclass(frozen=True)
class Invariants:
    formula: Array  # a hash of the elements
    radii: Array  # [frames, RADII]; for molecules, boxed ones too
    is_boxed: Array
    # The rest has rows for periodic frames alone.
    proportions: Array  # a hash of the formula in its lowest terms, and of the periodic directions
    crystal: Array  # [crystals, CRYSTAL]
    has_smaller_cell: Array
    shells: Array  # [their atoms, NEIGHBOURS]

    @classmethod
    def of(cls, frames: Frames, is_boxed: Array, cells: list[Cell], limits: Array) -> Self:
        radii = np.zeros((len(frames), RADII), np.float32)
        for size in np.unique(frames.size):
            same = np.flatnonzero((frames.size == size) & ((frames.dims == 0) | is_boxed))
            if len(same):
                radii[same] = _radii(*frames.stacked(same))
        shifts = [cell.translations(limit) for cell, limit in zip(cells, limits, strict=True)]
        shells = [_bounded(cell.shells) for cell in cells]
        return cls(
            formula=np.add.reduceat(combine(frames.z), frames.start),
            radii=radii,
            is_boxed=is_boxed,
            proportions=np.array([_proportions(cell.graph) for cell in cells], np.int64),
            crystal=np.array([_crystal(cell) for cell in cells], np.float32).reshape(-1, CRYSTAL),
            has_smaller_cell=np.array([len(found) > 1 for found in shifts], bool),
            shells=np.concatenate([np.empty((0, NEIGHBOURS)), *shells], dtype=np.float32),
        )


def _radii(centred: Array, z: Array) -> Array:
    """Distances from the centroid, in order within each element. The fit joins the centroids."""
    radii = lengths(centred)
    order = np.argsort(z * (1 + radii.max(axis=1, keepdims=True)) + radii, axis=1)
    picks = np.arange(RADII) * (radii.shape[1] - 1) // (RADII - 1)
    return np.take_along_axis(radii, order[:, picks], axis=1)


def _bounded(distances: Array) -> Array:
    """Between crystals D apart, a distance r changes by at most D (2 + r / ℓ), and this by D."""
    return STRAIN_LENGTH * np.log(2 + distances / STRAIN_LENGTH)


def _crystal(cell: Cell) -> Array:
    """The extremes of the k-th neighbour's distance, the volume an atom, and the cell's sides."""
    shells = _bounded(cell.shells[:, SHELL_RANKS])
    spacing = np.log(abs(np.linalg.det(cell.basis)) / len(cell)) / cell.dims
    strained = STRAIN_LENGTH * np.append(
        spacing, np.log([*np.sort(cell.sides[: cell.dims]), 1, 1][:3])
    )
    return np.concatenate([shells.min(axis=0), shells.max(axis=0), strained])


def _proportions(graph: Graph) -> int:
    elements, counts = np.unique(graph.z, return_counts=True)
    return hash(
        (len(graph.lattice), *elements.tolist(), *(counts // np.gcd.reduce(counts)).tolist())
    )
