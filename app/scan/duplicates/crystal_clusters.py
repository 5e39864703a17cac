"""The cluster of the crystals that nearly coincide with one reference."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from app.geometry.graph import Array, lengths
from app.oracle.matching.cell import NO_SHIFT, CrystalCell
from app.oracle.matching.lattices import STRAIN_LENGTH, lattice_maps, strain
from app.oracle.matching.placements import CrystalPlacement, placements
from app.scan.duplicates.clusters import LEAST_MEMBERS, Cluster, FramesWithin

# How far a member may be from the reference: in limits, and as a share of the shortest bond, so
# that no atom is taken for another.
WIDTH_IN_LIMITS = 40
WIDTH_IN_BONDS = 0.2
MOST_STRAIN = 0.02  # of a member against the reference

# Where these are not met there is no cluster, and each pair is aligned.
LEAST_ATOMS = 2  # a single atom has no displacement
MOST_ATOMS = 2_000
MOST_ROTATIONS = 200  # with more, as at a loose limit, aligning each pair is cheaper
TRIES_PER_MEMBER = 4  # if it takes more, the frames are different crystals

ATTEMPTS = 8  # to superimpose one frame on the reference; one that fails is just no member
COMPARED_ATOMS = 32  # whose displacements are enough to tell two members apart
IMAGES_AT_ONCE = 4_000


def crystal_cluster(
    cell_of: Callable[[int], CrystalCell],
    reference: int,
    frames_within: FramesWithin,
    group: str,
    limit: float,
) -> Cluster | None:
    """Superimpose the crystals near a reference on it. Returns None if too few are near.

    Args:
        cell_of: Gives the cell of a frame.
        reference: The frame at the cluster's centre.
        frames_within: Finds the frames that may be members.
        group: "O3" if mirror images match, and else "SO3".
        limit: In Å, the distance up to which two frames match.
    """
    centre = cell_of(reference)
    if centre.dims == 1 or not LEAST_ATOMS <= len(centre) <= MOST_ATOMS:
        return None
    width = min(WIDTH_IN_LIMITS * limit, WIDTH_IN_BONDS * centre.shells.min())

    members = []
    cells = []
    fits = []
    for tried, frame in enumerate(frames_within(width / 2).tolist()):
        cell = cell_of(frame)
        fit = _superimposed(cell, centre, group, width)
        if fit is not None:
            members.append(frame)
            cells.append(cell)
            fits.append(fit)
        if tried >= LEAST_MEMBERS and tried > TRIES_PER_MEMBER * len(members):
            break
    if len(members) < LEAST_MEMBERS:
        return None

    # A fit's steps lead from a member to the reference, in the order of the member's atoms.
    displacements = np.array([-fit.steps[np.argsort(fit.mapping)] for fit in fits])
    largest_strain = 0.0  # in Å, as distances are
    for cell, fit in zip(cells, fits, strict=True):
        largest_strain = max(largest_strain, float(strain(cell, centre, fit.matrix)))

    # If two members match, that match is a symmetry of the reference to within these distances.
    reach = 2 * lengths(displacements).max() + 2 * limit
    strain_reach = 2 * largest_strain + 1.01 * limit
    inner_shifts = _inner_translations(cells, fits, limit)
    maps = lattice_maps(centre, centre, group, strain_reach, inner_shifts, slack=np.inf)
    if len(maps) > MOST_ROTATIONS:
        return None
    # Two matches with one rotation differ by a translation, which has the errors of both.
    translation_reach = min(2 * reach, 2.4 * width)
    compared_atoms = min(len(centre), COMPARED_ATOMS)
    symmetries = _SpaceGroup.of(
        centre, maps, max(reach, strain_reach), translation_reach, compared_atoms
    )
    slack = 1.001 + 2 * (largest_strain + limit) / STRAIN_LENGTH
    return Cluster(np.array(members), displacements, symmetries.images, slack, compared_atoms)


@dataclass(frozen=True)
class _SpaceGroup:
    """The reference's approximate symmetries. Each is a rotation followed by a translation.

    Attributes:
        centre: The reference.
        rotations: For each map of its lattice onto itself, one way in which its atoms then match.
        sources: `[translations, atoms]`, the atom that a translation brings to each first atom.
        steps: `[translations, atoms, 3]`, in Å, by which that atom falls short of its place.
    """

    centre: CrystalCell
    rotations: list[CrystalPlacement]
    sources: Array
    steps: Array

    @staticmethod
    def of(
        centre: CrystalCell,
        maps: Array,
        rotation_reach: float,
        translation_reach: float,
        atoms: int,
    ) -> "_SpaceGroup":
        rotations = []
        for lattice_map in maps:
            rotation = next(placements(centre, centre, lattice_map[None], rotation_reach), None)
            if rotation is not None:
                rotations.append(rotation)
        sources = []
        steps = []
        identity = np.eye(3)[None]
        for translation in placements(centre, centre, identity, translation_reach, len(centre)):
            source = np.argsort(translation.mapping)[:atoms]
            sources.append(source)
            steps.append(translation.steps[source])
        return _SpaceGroup(centre, rotations, np.array(sources), np.array(steps))

    def images(self, displacements: Array, atoms: int) -> Iterator[Array]:
        """Apply every symmetry to `[frames, all atoms, 3]`, as `clusters.Images` describes."""
        centre = self.centre
        batch_size = 1 + IMAGES_AT_ONCE // len(displacements)
        for rotation in self.rotations:
            # Where the cells only fit in a common multiple, several rows land on one atom.
            _, rows = np.unique(rotation.mapping, return_index=True)
            deformation = centre.dual @ rotation.matrix @ centre.basis
            rotated = displacements[:, rows % len(centre)] @ deformation - rotation.steps[rows]
            for start in range(0, len(self.sources), batch_size):
                batch = slice(start, start + batch_size)
                translated = rotated[:, self.sources[batch, :atoms]] - self.steps[batch, :atoms]
                yield translated.swapaxes(0, 1)


def _inner_translations(
    cells: list[CrystalCell], fits: list[CrystalPlacement], limit: float
) -> Array:
    """The members' translations within their cell, `[shifts, 3]` in fractions of the reference's.

    Two members that each nearly have a smaller cell can match in ways that keep no supercell.
    """
    by_member = []
    for cell, fit in zip(cells, fits, strict=True):
        by_member.append(cell.translations(limit) @ fit.matrix)
    with_a_smaller_cell = sum(len(shifts) > 1 for shifts in by_member)
    if with_a_smaller_cell < 2:
        return NO_SHIFT
    atoms = len(cells[0])  # a true translation is a multiple of 1 / atoms
    multiples = np.rint(np.concatenate(by_member) * atoms) % atoms
    shifts = np.unique(multiples, axis=0) / atoms
    return shifts - np.rint(shifts)


def _superimposed(
    cell: CrystalCell, centre: CrystalCell, group: str, width: float
) -> CrystalPlacement | None:
    """Any one way to superimpose a cell on the reference within `width` Å."""
    if len(cell) != len(centre) or cell.graph.vectors is not None:
        return None
    most_strain = min(width, MOST_STRAIN * STRAIN_LENGTH)
    maps = lattice_maps(cell, centre, group, most_strain, NO_SHIFT, slack=np.inf)
    # Most sets keep their axes, so the map nearest to the identity is tried alone first.
    maps = maps[np.argsort(-np.trace(maps, axis1=1, axis2=2))]
    for guesses in (maps[:1], maps[1:]):
        fit = next(placements(cell, centre, guesses, width, attempts=ATTEMPTS), None)
        if fit is not None:
            return fit
    return None
