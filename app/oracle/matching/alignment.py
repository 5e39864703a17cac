"""Explicit alignments of two point clouds.

Two clouds match when, after the least-squares fit, every point lies within the tolerance of its
partner. Invariants only rule candidates out; an alignment decides.

Two arms of the first cloud, its anchors, fix a rotation. So the search superimposes them on every
like pair of arms of the second cloud, pairs up the nearest points, and fits again.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching
from scipy.spatial import cKDTree

from app.geometry.graph import Array, lengths
from app.geometry.motion import best_rotation
from app.oracle.colours.closeness import sort_within
from app.oracle.matching.cloud import Cloud, search_points

ANCHOR_SLACK = 4  # tolerances by which an anchor's coordinates can be off
GUESS_SLACK = 16  # and any point's, under a rotation taken from two anchors
MAX_BATCH = 256  # rough rotations that are screened at once
SAMPLE = 16  # points, which rule out nearly every wrong rotation


@dataclass(frozen=True)
class Alignment:
    """`rotation @ a[i] + translation` lies within `error` of `b[mapping[i]]`.

    Attributes:
        rotation: `[3, 3]`, which may include a reflection.
        translation: `[3]`, in Å.
        mapping: `[atoms]`, the partner in b of each atom of a.
        error: The largest distance between partners, in Å.
    """

    rotation: Array
    translation: Array
    mapping: Array
    error: float

    @property
    def mirrored(self) -> bool:
        """Whether it reverses the handedness."""
        return bool(np.linalg.det(self.rotation) < 0)


def determinants(group: str) -> tuple[int, ...]:
    """The determinants of the group's matrices: 1 for rotations, and −1 for reflections."""
    if group == "SO3":
        return (1,)
    return (1, -1)


def alignments(
    a: Cloud, b: Cloud, group: str, tolerance: float, attempts: int | None = None
) -> Iterator[Alignment]:
    """Find every way to superimpose `a` on `b`, some more than once, rotations first.

    Args:
        a: The cloud that moves.
        b: The cloud that stays.
        group: `"O3"` to allow reflections, or `"SO3"`.
        tolerance: How far a point may end from its partner, in Å.
        attempts: How many rough rotations to try, for hints that need not be exhaustive.
    """
    if a.arms.shape != b.arms.shape:
        return
    if (np.sort(a.labels) != np.sort(b.labels)).any():
        return
    if np.abs(np.sort(a.radii, axis=0) - np.sort(b.radii, axis=0)).max() > tolerance:
        return
    for determinant in determinants(group):
        for mapping in _likely_mappings(a, b, tolerance):
            fit = _fit(a, b, mapping, determinant)
            if fit.error <= tolerance:
                yield fit
        for rotation in _rough_rotations(a, b, determinant, tolerance, attempts):
            refined = _refined(a, b, rotation, determinant, tolerance)
            if refined is not None:
                yield refined


def one_to_one(tree: cKDTree, points: Array, reach: float) -> Array | None:
    """Give each point a partner of its own in `tree` within `reach` Å, or None if that fails."""
    size = len(points)
    point_tree = cKDTree(points, boxsize=tree.boxsize)
    near = point_tree.sparse_distance_matrix(tree, reach, output_type="ndarray")
    links = csr_array((np.ones(len(near)), (near["i"], near["j"])), shape=(size, size))
    mapping = maximum_bipartite_matching(links, perm_type="column")
    if mapping.min() < 0:
        return None
    return mapping


def _likely_mappings(a: Cloud, b: Cloud, tolerance: float) -> Iterator[Array]:
    """Most copies keep their order, or have no two points equally far from the centroid."""
    if (a.labels == b.labels).all() and np.abs(a.radii - b.radii).max() <= tolerance:
        yield np.arange(len(a))
    by_radius = np.empty(len(a), int)
    by_radius[sort_within(a.labels, a.radii[:, 0])] = sort_within(b.labels, b.radii[:, 0])
    yield by_radius


def _fit(a: Cloud, b: Cloud, mapping: Array, determinant: int) -> Alignment:
    """The least-squares fit for given partners."""
    source = a.arms.reshape(-1, 3)
    target = b.arms.take(mapping, axis=0).reshape(-1, 3)
    rotation = best_rotation(source, target, determinant)
    translation = b.centroid - rotation @ a.centroid
    error = float(lengths(source @ rotation.T - target).max())
    return Alignment(rotation, translation, mapping, error)


def _rough_rotations(
    a: Cloud, b: Cloud, determinant: int, tolerance: float, attempts: int | None
) -> Iterator[Array]:
    """The rotations that superimpose the anchors of `a` on like arms of `b`.

    Often the first is right, so it comes alone. A symmetric cloud has hundreds of wrong ones, so
    the others are screened in growing batches.
    """
    anchors = islice(_anchors(a, b, tolerance), attempts)
    batch_size = 1
    while True:
        batch = list(islice(anchors, batch_size))
        if not batch:
            return
        sources, targets = np.array(batch).swapaxes(0, 1)
        rotations = best_rotation(sources, targets, determinant)
        if len(batch) > 1:
            rotations = _screened(a, b, rotations, tolerance)
        yield from rotations
        batch_size = min(16 * batch_size, MAX_BATCH)


def _screened(a: Cloud, b: Cloud, rotations: Array, tolerance: float) -> Array:
    """The `rotations` under which a sample of the points of `a` all come near a point of `b`."""
    stride = 1 + len(a) // SAMPLE
    rotated = a.arms[::stride].reshape(-1, 3) @ rotations.mT
    labels = np.tile(a.labels[::stride], len(rotations))
    points = search_points(labels, rotated.reshape(len(labels), -1))
    reach = (GUESS_SLACK + 1) * tolerance  # wider than in `_refined`, which has the last word
    _, partners = b.tree.query(points, distance_upper_bound=reach)
    # For a point without a partner, the tree answers with its own size.
    all_have_partners = partners.reshape(len(rotations), -1).max(axis=1) < len(b)
    return rotations[all_have_partners]


def _anchors(a: Cloud, b: Cloud, tolerance: float) -> Iterator[tuple[Array, Array]]:
    """The longest arm of `a` and the one farthest from its axis, with each like pair in `b`.

    No other arm is longer or farther out, so the error stays small even on nearly straight clouds.

    Yields:
        Two directions `[2, 3]` in `a`, along that axis and across it, and the same in `b`.
    """
    arms_a = a.arms.reshape(-1, 3)
    arms_b = b.arms.reshape(-1, 3)
    arms_per_point = a.arms.shape[1]
    labels_a = np.repeat(a.labels, arms_per_point)
    labels_b = np.repeat(b.labels, arms_per_point)

    first = int(a.radii.argmax())
    axis_a, along_a, across_a = _cylindrical(arms_a, arms_a[first])
    second = int(lengths(across_a).argmax())
    width = lengths(across_a[second])
    scale = max(width, tolerance)  # on a straight cloud the second arm is noise, and fades out
    directions_a = np.array([axis_a, across_a[second] / scale])

    first_misses = np.abs(b.radii.ravel() - a.radii.ravel()[first])
    for first_b in _best_first(first_misses, labels_b == labels_a[first], tolerance):
        axis_b, along_b, across_b = _cylindrical(arms_b, arms_b[first_b])
        second_misses = np.hypot(along_b - along_a[second], lengths(across_b) - width)
        is_like = labels_b == labels_a[second]
        for second_b in _best_first(second_misses, is_like, ANCHOR_SLACK * tolerance):
            yield directions_a, np.array([axis_b, across_b[second_b] / scale])


def _refined(
    a: Cloud, b: Cloud, rotation: Array, determinant: int, tolerance: float
) -> Alignment | None:
    """Pair nearest points under a rough rotation, refit, and pair them again."""
    for _ in range(2):
        rotated = a.arms.reshape(-1, 3).dot(rotation.T)
        points = search_points(a.labels, rotated.reshape(len(a), -1))
        mapping = _nearest_partners(b, points, GUESS_SLACK * tolerance)
        if mapping is None:
            return None
        fit = _fit(a, b, mapping, determinant)
        if fit.error <= tolerance and np.bincount(mapping).max() == 1:
            return fit
        rotation = fit.rotation
    if fit.error > tolerance:
        return None

    # Points that nearly coincide have claimed the same partner.
    mapping = one_to_one(b.tree, points, tolerance)
    if mapping is None:
        return None
    fit = _fit(a, b, mapping, determinant)
    if fit.error > tolerance:
        return None
    return fit


def _nearest_partners(cloud: Cloud, points: Array, reach: float) -> Array | None:
    """The nearest point of `cloud` to each of the `points`, or None if one is out of `reach`."""
    if len(points) >= 4 * SAMPLE:  # a sample refutes most wrong rotations sooner
        sample = points[:: 1 + len(points) // SAMPLE]
        _, partners = cloud.tree.query(sample, distance_upper_bound=reach)
        if partners.max() == len(cloud):
            return None
    _, partners = cloud.tree.query(points, distance_upper_bound=reach)
    if partners.max() == len(cloud):
        return None
    return partners


def _best_first(misses: Array, is_allowed: Array, limit: float) -> Array:
    candidates = np.flatnonzero(is_allowed & (misses <= limit))
    return candidates[np.argsort(misses[candidates])]


def _cylindrical(arms: Array, direction: Array) -> tuple[Array, Array, Array]:
    """The unit axis `[3]`, the arms' components along it `[arms]`, and the rest `[arms, 3]`."""
    axis = direction / (lengths(direction) or 1.0)
    along = arms @ axis
    return axis, along, arms - along[:, None] * axis
