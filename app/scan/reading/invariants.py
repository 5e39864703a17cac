"""Numbers that differ between two structures by no more than their distance does.

They are how the search finds the few pairs worth aligning, and why it cannot lose one.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.geometry.graph import Array, lengths
from app.oracle.colours.hashing import combine
from app.oracle.matching.cell import NEIGHBOURS, NO_SHIFT, PROBES, CrystalCell
from app.oracle.matching.lattices import STRAIN_LENGTH
from app.scan.reading.frames import Frames

FLOAT32 = 2e-7  # relative rounding of what is stored
RADII = 16
UNUSUAL = 3
SHELL_RANKS = [0, 1, 2, 3, 5, 7, 11, 15]
LATTICE = 8  # the last numbers of a crystal, which hold only if its smallest cell is clear
CRYSTAL = 2 * len(SHELL_RANKS) + 1 + LATTICE


@dataclass(frozen=True)
class Invariants:
    formula: Array  # a hash of the elements
    radii: Array  # [frames, RADII]; for molecules, boxed ones too
    is_boxed: Array
    # The rest has rows for periodic frames alone.
    proportions: Array  # a hash of the formula in its lowest terms, and of the periodic directions
    crystal: Array  # [crystals, CRYSTAL]
    smallest_cell: Array  # its atoms, or 0 if that depends on the tolerance
    unusual: Array  # [crystals, UNUSUAL]: the atoms whose shells stand out most
    shells: Array  # [their atoms, NEIGHBOURS]

    @classmethod
    def of(cls, frames: Frames, is_boxed: Array, cells: list[CrystalCell], limits: Array) -> Self:
        radii = np.zeros((len(frames), RADII), np.float32)
        for size in np.unique(frames.size):
            same = np.flatnonzero((frames.size == size) & ((frames.dims == 0) | is_boxed))
            if len(same):
                radii[same] = _radii(*frames.stacked(same))
        smallest = list(map(_smallest_cell, cells, limits))
        shifts = [found for _, found in smallest]
        shells = [cell.shells for cell in cells]
        return cls(
            formula=formulas(frames),
            radii=radii,
            is_boxed=is_boxed,
            proportions=np.array([_proportions(cell) for cell in cells], np.int64),
            crystal=np.array(list(map(_crystal, cells, shifts)), np.float32).reshape(-1, CRYSTAL),
            smallest_cell=np.array([atoms for atoms, _ in smallest], int),
            unusual=np.array(list(map(_unusual, shells)), np.int32).reshape(-1, UNUSUAL),
            shells=np.concatenate([np.empty((0, NEIGHBOURS)), *shells], dtype=np.float32),
        )


def formulas(frames: Frames) -> Array:
    return np.add.reduceat(combine(frames.z), frames.start)


def _radii(centred: Array, z: Array) -> Array:
    """Distances from the centroid, in order within each element. The fit joins the centroids."""
    radii = lengths(centred)
    order = np.argsort(z * (1 + radii.max(axis=1, keepdims=True)) + radii, axis=1)
    picks = np.arange(RADII) * (radii.shape[1] - 1) // (RADII - 1)
    return np.take_along_axis(radii, order[:, picks], axis=1)


def bounded(distances: Array) -> Array:
    """Between crystals D apart, a distance r changes by at most D (2 + r / ℓ), and this by D."""
    return STRAIN_LENGTH * np.log(2 + distances / STRAIN_LENGTH)


def _smallest_cell(cell: CrystalCell, limit: float) -> tuple[int, Array]:
    """Its atoms and its translations, if it is clear.

    A translation of one of two matching crystals is one of the other, at twice the limit. So both
    have the same smallest cell if, in each, doubling the limit finds no more.
    """
    shifts, found_at = cell.find_translations(2.1 * limit)
    if len(shifts) > 1 and len(np.unique(shifts.round(9) % 1, axis=0)) < len(shifts):
        return 0, NO_SHIFT  # atoms on one spot give the same shift several times
    is_sure = len(shifts) == 1 or (len(cell) <= PROBES and found_at.max() <= limit)
    if is_sure and len(cell) % len(shifts) == 0 and _is_a_group(shifts):
        return len(cell) // len(shifts), shifts
    return 0, NO_SHIFT


def _is_a_group(shifts: Array) -> bool:
    """Whether the sum of any two is one of them, up to whole cells."""
    misses = (shifts[:, None] + shifts)[:, :, None] - shifts
    return bool((np.abs(misses - np.rint(misses)).max(axis=3).min(axis=2) < 1e-9).all())


def _crystal(cell: CrystalCell, shifts: Array) -> Array:
    """The extremes of the k-th neighbour's distance, the volume an atom, and short translations."""
    shells = bounded(cell.shells[:, SHELL_RANKS])
    spacing = np.log(abs(np.linalg.det(cell.basis)) / len(cell)) / cell.dims
    # No fewer vectors than we take are as short as this.
    reach = min(LATTICE * cell.sides[0], 2 * cell.sides[2] if cell.dims == 3 else np.inf)
    shortest = np.sort(lengths(cell.vectors(reach, shifts)))[1::2]  # each is there in both senses
    strained = STRAIN_LENGTH * np.append(spacing, np.log(shortest[:LATTICE]))
    return np.concatenate([shells.min(axis=0), shells.max(axis=0), strained])


def _unusual(shells: Array) -> Array:
    oddness = np.abs(len(shells) * shells - shells.sum(axis=0)).max(axis=1)
    return np.argsort(-oddness).take(range(UNUSUAL), mode="clip")


def _proportions(cell: CrystalCell) -> int:
    lowest_terms = cell.counts // np.gcd.reduce(cell.counts)
    return hash((cell.dims, *sorted(set(cell.z.tolist())), *lowest_terms.tolist()))
