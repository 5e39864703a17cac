"""The cluster of the molecules that nearly coincide with one reference."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from app.geometry.graph import Array, lengths
from app.geometry.motion import best_rotation
from app.oracle.matching import batched
from app.scan.duplicates.clusters import LEAST_MEMBERS, Cluster, FramesWithin
from app.scan.reading.frames import FrameTable

# How far a member may be from the reference: in limits, and in Å, where atoms begin to be confused.
WIDTH_IN_LIMITS = 12
MOST_WIDTH = 0.2
MOST_EXTRA_SLACK = 3  # with more, as for a linear molecule, the displacements rule out too little
SYMMETRY_MARGIN = 1.5  # on how far the reference may miss a symmetry; a spare one only costs time
FRAMES_AT_ONCE = 2_000

# A symmetry: the atom to which each atom goes, and +1 for a rotation or −1 for one with a mirror.
Permutation = tuple[tuple[int, ...], int]


def molecule_cluster(
    frames: FrameTable, reference: int, frames_within: FramesWithin, group: str, limit: float
) -> Cluster | None:
    """Superimpose the molecules near a reference on it. Returns None if too few are near.

    Args:
        frames: The geometries of the data set.
        reference: The frame at the cluster's centre.
        frames_within: Finds the frames that may be members.
        group: "O3" if mirror images match, and else "SO3".
        limit: In Å, the distance up to which two frames match.
    """
    [pos], [z] = frames.stacked(np.array([reference]))
    width = min(WIDTH_IN_LIMITS * limit, MOST_WIDTH)
    leverage = _leverage(pos)
    if leverage * width > MOST_EXTRA_SLACK:
        return None
    nearby = frames_within(width)
    if len(nearby) < LEAST_MEMBERS:
        return None

    displacements = _displacements(frames, nearby, pos, z, group, width)
    is_member = np.isfinite(displacements[:, 0, 0])
    if is_member.sum() < LEAST_MEMBERS:
        return None
    displacements = displacements[is_member]

    largest = lengths(displacements).max()
    slack = 1.001 + leverage * largest
    # If two members match, that match is a symmetry of the reference to within this distance.
    reach = 2 * largest + slack * limit
    symmetries = _symmetries(pos, z, group, SYMMETRY_MARGIN * reach)
    images = partial(_images, pos, symmetries)
    return Cluster(nearby[is_member], displacements, images, slack, compared_atoms=len(pos))


def _leverage(pos: Array) -> float:
    """In 1/Å: how much slack each Å of displacement adds.

    The best fit of two members to each other is rotated a little from their fits to the reference.
    That rotation is largest for a thin molecule, and it moves the outermost atom most.
    """
    second_moments = np.linalg.eigvalsh(pos.T @ pos / len(pos))
    thickness = max(second_moments[1], 1e-12)  # Å²
    return 4 * lengths(pos).max() / thickness


def _displacements(
    frames: FrameTable, nearby: Array, pos: Array, z: Array, group: str, width: float
) -> Array:
    """`[nearby, atoms, 3]`, from the reference at `pos`. NaN for a frame beyond `width` Å."""
    displacements = np.full((len(nearby), *pos.shape), np.nan)
    for rows in np.array_split(np.arange(len(nearby)), 1 + len(nearby) // FRAMES_AT_ONCE):
        their_pos, their_z = frames.stacked(nearby[rows])
        same_pos = np.broadcast_to(pos, their_pos.shape)
        same_z = np.broadcast_to(z, their_z.shape)
        for fits in batched.first_fits(same_pos, same_z, their_pos, their_z, group, width, width):
            is_good = fits.is_one_to_one & (fits.error <= width)
            fitted = fits.pair[is_good]
            reordered = their_pos[fitted[:, None], fits.mapping[is_good]]
            displacements[rows[fitted]] = reordered @ fits.rotation[is_good] - pos
    return displacements


def _symmetries(pos: Array, z: Array, group: str, tolerance: float) -> list[Permutation]:
    """The ways to superimpose the reference on itself within `tolerance` Å."""
    symmetries = set()
    for fits in batched.fits(pos[None], z[None], pos[None], z[None], group, tolerance):
        is_good = fits.is_one_to_one & (fits.error <= tolerance)
        mappings = fits.mapping[is_good].tolist()
        signs = np.sign(np.linalg.det(fits.rotation[is_good])).astype(int).tolist()
        for mapping, sign in zip(mappings, signs, strict=True):
            symmetries.add((tuple(mapping), sign))
    return sorted(symmetries)


def _images(
    pos: Array, symmetries: list[Permutation], displacements: Array, atoms: int
) -> Iterator[Array]:
    """Renumber the displaced molecules by each symmetry, and superimpose them on `pos` again."""
    for mapping, sign in symmetries:
        renumbered = (pos + displacements)[:, list(mapping)]
        rotation = best_rotation(renumbered, pos, sign)
        images = renumbered @ rotation.mT - pos
        yield images[None, :, :atoms]
