"""Descriptors that change by at most D when the atoms of a structure move by D.

The search for near-duplicates aligns only frames whose descriptors agree, and so misses no match.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.geometry.graph import Array, lengths
from app.oracle.colours.hashing import combine
from app.oracle.matching.cell import NEIGHBOURS, NO_SHIFT, PROBES, CrystalCell
from app.oracle.matching.lattices import STRAIN_LENGTH
from app.scan.reading.frames import FrameTable

FLOAT32_ROUNDING = 2e-7  # relative, of a descriptor as it is stored
RADII = 16  # descriptors of a molecule
UNUSUAL_ATOMS = 3  # that are kept of each crystal
SHELL_RANKS = [0, 1, 2, 3, 5, 7, 11, 15]  # the neighbours that describe an atom; 0 is the nearest
LATTICE_COLUMNS = 8  # a crystal's last descriptors, which hold only if its smallest cell is clear
CRYSTAL_COLUMNS = 2 * len(SHELL_RANKS) + 1 + LATTICE_COLUMNS


@dataclass(frozen=True)
class Invariants:
    """The descriptors of many frames. "Crystals" are all the periodic ones, in their order.

    Attributes:
        formula: `[frames]`, a hash of the chemical formula.
        radii: `[frames, RADII]`, in Å: distances of atoms from the centroid. They are zero for
            a frame that is no molecule, free or in a box.
        is_boxed: `[frames]`, whether it is a molecule in a periodic box, out of its images' reach.
        proportions: `[crystals]`, a hash of the formula in its lowest terms, and of the number of
            periodic directions.
        crystal: `[crystals, CRYSTAL_COLUMNS]`, in Å, as `_crystal_descriptors` gives them.
        smallest_cell: `[crystals]`, the atoms in the smallest cell, or 0 if that is not clear
            because it depends on the tolerance.
        unusual: `[crystals, UNUSUAL_ATOMS]`, the atoms whose neighbour distances stand out most.
        shells: `[atoms of the crystals, NEIGHBOURS]`, in Å: each atom's shortest distances.
    """

    formula: Array
    radii: Array
    is_boxed: Array
    proportions: Array
    crystal: Array
    smallest_cell: Array
    unusual: Array
    shells: Array

    @classmethod
    def of(
        cls, frames: FrameTable, is_boxed: Array, cells: list[CrystalCell], limits: Array
    ) -> Self:
        """Describe some frames.

        Args:
            frames: Their geometries.
            is_boxed: `[frames]`, which are molecules in a box.
            cells: Those of the periodic frames.
            limits: `[crystals]`, in Å: the largest distance at which each will be searched.
        """
        is_molecule = (frames.dims == 0) | is_boxed
        radii = np.zeros((len(frames), RADII), np.float32)
        for size in np.unique(frames.size[is_molecule]):
            molecules = np.flatnonzero(is_molecule & (frames.size == size))
            radii[molecules] = _sorted_radii(*frames.stacked(molecules))

        crystal = np.zeros((len(cells), CRYSTAL_COLUMNS), np.float32)
        smallest_cell = np.zeros(len(cells), int)
        unusual = np.zeros((len(cells), UNUSUAL_ATOMS), np.int32)
        for row, cell in enumerate(cells):
            smallest_cell[row], translations = _smallest_cell(cell, limits[row])
            crystal[row] = _crystal_descriptors(cell, translations)
            unusual[row] = _unusual_atoms(cell.shells)
        shells = [cell.shells for cell in cells]
        return cls(
            formula=formulas(frames),
            radii=radii,
            is_boxed=is_boxed,
            proportions=np.array([_proportions(cell) for cell in cells], np.int64),
            crystal=crystal,
            smallest_cell=smallest_cell,
            unusual=unusual,
            shells=np.concatenate([np.empty((0, NEIGHBOURS)), *shells], dtype=np.float32),
        )


def formulas(frames: FrameTable) -> Array:
    """`[frames]`: a hash of each frame's chemical formula, whatever the order of its atoms."""
    return np.add.reduceat(combine(frames.z), frames.start)


def compressed(distances: Array) -> Array:
    """Turn distances r between the atoms of a crystal into descriptors, ℓ ln(2 + r/ℓ), in Å.

    Between two crystals that are D apart, r changes by at most D (2 + r/ℓ): each of the two atoms
    moves by D, and the cell is strained by D/ℓ. So the descriptor changes by at most D.
    """
    return STRAIN_LENGTH * np.log(2 + distances / STRAIN_LENGTH)


def _sorted_radii(centred_pos: Array, z: Array) -> Array:
    """`[frames, RADII]`: distances from the centroid, sorted by element and then by size.

    Superimposing two molecules joins their centroids, so these move no further than the atoms.
    """
    radii = lengths(centred_pos)
    element_spacing = 1 + radii.max(axis=1, keepdims=True)
    order = np.argsort(z * element_spacing + radii, axis=1)
    last_rank = radii.shape[1] - 1
    evenly_spaced_ranks = np.arange(RADII) * last_rank // (RADII - 1)
    return np.take_along_axis(radii, order[:, evenly_spaced_ranks], axis=1)


def _smallest_cell(cell: CrystalCell, limit: float) -> tuple[int, Array]:
    """The atoms in the smallest cell, and the translations `[shifts, 3]` that repeat it.

    A translation of one of two matching crystals is one of the other, at twice the limit. So both
    have the same smallest cell if, in each, doubling the limit finds no more. Where that does not
    hold, the number of atoms is given as 0.
    """
    unclear = (0, NO_SHIFT)
    shifts, errors = cell.find_translations(2.1 * limit)  # twice, and a margin
    if len(shifts) > 1:
        distinct_shifts = np.unique(shifts.round(9) % 1, axis=0)
        if len(distinct_shifts) < len(shifts):  # atoms on one spot give a shift several times
            return unclear
        if len(cell) > PROBES or errors.max() > limit:  # only `PROBES` atoms were tried
            return unclear
    if len(cell) % len(shifts) != 0 or not _is_a_group(shifts):
        return unclear
    return len(cell) // len(shifts), shifts


def _is_a_group(shifts: Array) -> bool:
    """Whether the sum of any two shifts is one of them, up to whole cells."""
    sums = shifts[:, None] + shifts
    differences = sums[:, :, None] - shifts  # [first, second, third, 3]
    misses = np.abs(differences - np.rint(differences)).max(axis=3)
    return bool((misses.min(axis=2) < 1e-9).all())


def _crystal_descriptors(cell: CrystalCell, translations: Array) -> Array:
    """`[CRYSTAL_COLUMNS]`, in Å. None depends on the cell in which the crystal is given.

    They are the least and the greatest distance from an atom to its k-th neighbour, the spacing
    that the volume for each atom implies, and the lengths of the shortest translations. The last
    two enter as logarithms, since a strain changes them by a factor.
    """
    neighbour_distances = compressed(cell.shells[:, SHELL_RANKS])
    volume_per_atom = abs(np.linalg.det(cell.basis)) / len(cell)
    log_spacing = np.log(volume_per_atom) / cell.dims

    # At least `LATTICE_COLUMNS` translations are no longer than this.
    reach = LATTICE_COLUMNS * cell.sides[0]
    if cell.dims == 3:
        reach = min(reach, 2 * cell.sides[2])
    sorted_lengths = np.sort(lengths(cell.vectors(reach, translations)))
    shortest = sorted_lengths[1::2][:LATTICE_COLUMNS]  # without zero, and one of v and −v

    of_the_lattice = STRAIN_LENGTH * np.append(log_spacing, np.log(shortest))
    least = neighbour_distances.min(axis=0)
    greatest = neighbour_distances.max(axis=0)
    return np.concatenate([least, greatest, of_the_lattice])


def _unusual_atoms(shells: Array) -> Array:
    """The atoms whose neighbour distances lie farthest from the mean, as next to a defect."""
    deviation = np.abs(len(shells) * shells - shells.sum(axis=0)).max(axis=1)
    return np.argsort(-deviation).take(range(UNUSUAL_ATOMS), mode="clip")


def _proportions(cell: CrystalCell) -> int:
    elements = sorted(set(cell.z.tolist()))
    lowest_terms = cell.counts // np.gcd.reduce(cell.counts)
    return hash((cell.dims, *elements, *lowest_terms.tolist()))
