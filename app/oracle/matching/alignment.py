"""Explicit alignments of two point clouds.

Two clouds match when, after the least-squares fit, every point lies within the tolerance of its
partner. Invariants only rule candidates out; an alignment decides.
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
    """`rotation @ a[i] + translation` lies within `error` of `b[mapping[i]]`."""

    rotation: Array
    translation: Array
    mapping: Array
    error: float

    @property
    def mirrored(self) -> bool:
        return bool(np.linalg.det(self.rotation) < 0)


def determinants(group: str) -> tuple[int, ...]:
    return (1,) if group == "SO3" else (1, -1)


def alignments(
    a: Cloud, b: Cloud, group: str, tolerance: float, attempts: int | None = None
) -> Iterator[Alignment]:
    """Every way to lay `a` on `b`, some more than once, with rotations before reflections.

    `attempts` cuts the search short, for hints that need not be exhaustive.
    """
    if a.arms.shape != b.arms.shape or (np.sort(a.labels) != np.sort(b.labels)).any():
        return
    if np.abs(np.sort(a.radii, axis=0) - np.sort(b.radii, axis=0)).max() > tolerance:
        return
    for determinant in determinants(group):
        for mapping in _likely_mappings(a, b, tolerance):
            if (fit := _fit(a, b, mapping, determinant)).error <= tolerance:
                yield fit
        for rotation in _rough_rotations(a, b, determinant, tolerance, attempts):
            if found := _complete(a, b, rotation, determinant, tolerance):
                yield found


def one_to_one(tree: cKDTree, points: Array, reach: float) -> Array | None:
    """Partners within `reach`, each used once."""
    size = len(points)
    near = cKDTree(points, boxsize=tree.boxsize).sparse_distance_matrix(
        tree, reach, output_type="ndarray"
    )
    links = csr_array((np.ones(len(near)), (near["i"], near["j"])), shape=(size, size))
    mapping = maximum_bipartite_matching(links, perm_type="column")
    return mapping if mapping.min() >= 0 else None


def _likely_mappings(a: Cloud, b: Cloud, tolerance: float) -> Iterator[Array]:
    """Most copies keep their order, or have no two points equally far from the centroid."""
    if (a.labels == b.labels).all() and np.abs(a.radii - b.radii).max() <= tolerance:
        yield np.arange(len(a))
    mapping = np.empty(len(a), int)
    mapping[sort_within(a.labels, a.radii[:, 0])] = sort_within(b.labels, b.radii[:, 0])
    yield mapping


def _fit(a: Cloud, b: Cloud, mapping: Array, determinant: int) -> Alignment:
    source, target = a.arms.reshape(-1, 3), b.arms.take(mapping, axis=0).reshape(-1, 3)
    rotation = best_rotation(source, target, determinant)
    error = float(lengths(source @ rotation.T - target).max())
    return Alignment(rotation, b.centroid - rotation @ a.centroid, mapping, error)


def _rough_rotations(
    a: Cloud, b: Cloud, determinant: int, tolerance: float, attempts: int | None
) -> Iterator[Array]:
    """Those that lay the anchors of `a` on like arms of `b`, and that a few points do not refute.

    Often the first is right, so it comes alone. A symmetric cloud has hundreds of wrong ones, so
    the others come in growing batches.
    """
    anchors = islice(_anchors(a, b, tolerance), attempts)
    size = 1
    while batch := list(islice(anchors, size)):
        sources, targets = np.array(batch).swapaxes(0, 1)
        rotations = best_rotation(sources, targets, determinant)
        yield from rotations if len(batch) == 1 else _screened(a, b, rotations, tolerance)
        size = min(16 * size, MAX_BATCH)


def _screened(a: Cloud, b: Cloud, rotations: Array, tolerance: float) -> Array:
    """The `rotations` under which a sample of the points of `a` all come near a point of `b`."""
    step = 1 + len(a) // SAMPLE
    turned = a.arms[::step].reshape(-1, 3) @ rotations.mT
    labels = np.tile(a.labels[::step], len(rotations))
    points = search_points(labels, turned.reshape(len(labels), -1))
    reach = (GUESS_SLACK + 1) * tolerance  # wider than in `_complete`, which has the last word
    _, partners = b.tree.query(points, distance_upper_bound=reach)
    return rotations[partners.reshape(len(rotations), -1).max(axis=1) < len(b)]


def _anchors(a: Cloud, b: Cloud, tolerance: float) -> Iterator[tuple[Array, Array]]:
    """The longest arm of `a` and the one farthest from its axis, with each like pair in `b`.

    No other arm is longer or farther out, so the error stays small even on nearly straight clouds.
    """
    arms, others = a.arms.reshape(-1, 3), b.arms.reshape(-1, 3)
    labels, other_labels = (np.repeat(cloud.labels, a.arms.shape[1]) for cloud in (a, b))
    first = int(a.radii.argmax())
    axis, along, across = _cylindrical(arms, arms[first])
    second = int(lengths(across).argmax())
    height = lengths(across[second])
    scale = max(height, tolerance)  # on a straight cloud the second arm is noise, and fades out
    frame = np.array([axis, across[second] / scale])
    radius_error = np.abs(b.radii.ravel() - a.radii.ravel()[first])
    for i in _best_first(radius_error, other_labels == labels[first], tolerance):
        other_axis, other_along, other_across = _cylindrical(others, others[i])
        error = np.hypot(other_along - along[second], lengths(other_across) - height)
        for j in _best_first(error, other_labels == labels[second], ANCHOR_SLACK * tolerance):
            yield frame, np.array([other_axis, other_across[j] / scale])


def _complete(
    a: Cloud, b: Cloud, rotation: Array, determinant: int, tolerance: float
) -> Alignment | None:
    """Pair nearest points under a rough rotation, refit, and pair them again."""
    for _ in range(2):
        points = search_points(a.labels, a.arms.reshape(-1, 3).dot(rotation.T).reshape(len(a), -1))
        few_first = [points[:: 1 + len(a) // SAMPLE]] if len(a) >= 4 * SAMPLE else []
        for sample in [*few_first, points]:
            _, mapping = b.tree.query(sample, distance_upper_bound=GUESS_SLACK * tolerance)
            if mapping.max() == len(b):
                return None
        fit = _fit(a, b, mapping, determinant)
        if fit.error <= tolerance and np.bincount(mapping).max() == 1:
            return fit
        rotation = fit.rotation
    # Points that nearly coincide claim the same partner.
    if fit.error <= tolerance and (mapping := one_to_one(b.tree, points, tolerance)) is not None:
        fit = _fit(a, b, mapping, determinant)
        return fit if fit.error <= tolerance else None
    return None


def _best_first(error: Array, allowed: Array, limit: float) -> Array:
    candidates = np.flatnonzero(allowed & (error <= limit))
    return candidates[np.argsort(error[candidates])]


def _cylindrical(arms: Array, direction: Array) -> tuple[Array, Array, Array]:
    axis = direction / (lengths(direction) or 1.0)
    along = arms @ axis
    return axis, along, arms - along[:, None] * axis
