"""The search of `alignments`, for many pairs of small molecules at once."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from app.geometry.graph import Array, lengths
from app.geometry.motion import best_rotation
from app.oracle.matching.alignment import ANCHOR_SLACK, GUESS_SLACK, determinants

MAX_ATOMS = 100  # a table of all distances grows with the square, so larger ones take a tree
BATCH = 200_000  # distances in memory at once
GENERAL_DIRECTION = np.sqrt([2, 3, 5])  # along which no molecule is likely to lie


@dataclass(frozen=True)
class MoleculeFits:
    """Attempts to superimpose molecules. The caller decides which are good enough.

    Attributes:
        pair: `[fits]`, the pair of molecules to which each belongs.
        mapping: `[fits, atoms]`, the partner in the second molecule of each atom of the first.
        rotation: `[fits, 3, 3]`, which acts on the first molecule.
        error: `[fits]`, the largest distance between partners, in Å.
    """

    pair: Array
    mapping: Array
    rotation: Array
    error: Array

    @property
    def is_one_to_one(self) -> Array:
        """`[fits]`, true where no two atoms have the same partner."""
        is_repeat = np.diff(np.sort(self.mapping), axis=1) == 0
        return ~is_repeat.any(axis=1)


def fits(
    a: Array, z_a: Array, b: Array, z_b: Array, group: str, tolerance: float
) -> Iterator[MoleculeFits]:
    """Find, in batches, every fit that the anchors allow.

    Args:
        a: `[pairs, atoms, 3]`, the first molecule of each pair, in Å from its centroid.
        z_a: `[pairs, atoms]`, its atomic numbers.
        b: The second molecule, as `a`.
        z_b: Its atomic numbers.
        group: `"O3"` to allow reflections, or `"SO3"`.
        tolerance: In Å. Every fit within it is found, and some worse ones too.

    >>> water = np.array([[[0, 0.4, 0], [0.8, -0.2, 0], [-0.8, -0.2, 0]]])
    >>> z = np.array([[8, 1, 1]])
    >>> next(fits(water, z, water, z, "SO3", 0.01)).mapping.tolist()
    [[0, 1, 2], [0, 2, 1]]
    """
    standard_a, pair, first_b, second_b = _anchors(a, z_a, b, z_b, tolerance)
    batch_size = 1 + BATCH // a.shape[1] ** 2
    for start in range(0, len(pair), batch_size):
        batch = slice(start, start + batch_size)
        tried = pair[batch]
        standard_b = b[tried] @ _axes(b[tried, first_b[batch]], b[tried, second_b[batch]])
        for determinant in determinants(group):
            guess = standard_a[tried] * [1, 1, determinant]
            # The atom farthest out of the anchors' plane rules out most guesses at little cost.
            outermost = np.abs(guess[:, :, 2]).argmax(axis=1)
            probe = guess[np.arange(len(tried)), outermost, None]
            is_kept = lengths(standard_b - probe).min(axis=1) <= GUESS_SLACK * tolerance
            kept = tried[is_kept]

            mapping = _nearest(guess[is_kept], z_a[kept], standard_b[is_kept], z_b[kept])
            source = a[kept]
            target = b[kept[:, None], mapping]
            rotation = best_rotation(source, target, determinant)
            error = lengths(source @ rotation.mT - target).max(axis=1)
            yield MoleculeFits(kept, mapping, rotation, error)


def first_fits(
    a: Array, z_a: Array, b: Array, z_b: Array, group: str, tolerance: float, enough: float
) -> Iterator[MoleculeFits]:
    """Try the atoms in their given order first, and call `fits` only for the pairs that need it.

    The arguments are those of `fits`. A pair that fits within `enough` Å gets no further fits.
    """
    rotation = best_rotation(a, b, 1)
    error = lengths(a @ rotation.mT - b).max(axis=1)
    is_done = (error <= enough) & (z_a == z_b).all(axis=1)
    given_order = np.tile(np.arange(a.shape[1]), (is_done.sum(), 1))
    yield MoleculeFits(np.flatnonzero(is_done), given_order, rotation[is_done], error[is_done])

    rest = np.flatnonzero(~is_done)
    if len(rest):
        for batch in fits(a[rest], z_a[rest], b[rest], z_b[rest], group, tolerance):
            yield replace(batch, pair=rest[batch.pair])


def _anchors(
    a: Array, z_a: Array, b: Array, z_b: Array, tolerance: float
) -> tuple[Array, Array, Array, Array]:
    """Choose two anchor atoms in each molecule of `a`, and find all like pairs of atoms in `b`.

    Returns:
        `a` in its standard orientation, with the first anchor along x and the second in the xy
        plane. Then three arrays `[candidates]`: the pair, and the partners of the two anchors.
    """
    rows = np.arange(len(a))
    radii = lengths(a)
    first = radii.argmax(axis=1)
    along_a, across_a = _cylindrical(a, a[rows, first])
    second = across_a.argmax(axis=1)
    standard_a = a @ _axes(a[rows, first], a[rows, second])

    is_like_first = z_b == z_a[rows, first, None]
    first_misses = np.abs(lengths(b) - radii[rows, first, None])
    pair, first_b = np.nonzero(is_like_first & (first_misses <= tolerance))

    along_b, across_b = _cylindrical(b[pair], b[pair, first_b])
    second_a = (pair, second[pair], None)  # an index, which gives a column
    is_like_second = z_b[pair] == z_a[second_a]
    second_misses = np.hypot(along_b - along_a[second_a], across_b - across_a[second_a])
    candidate, second_b = np.nonzero(is_like_second & (second_misses <= ANCHOR_SLACK * tolerance))
    return standard_a, pair[candidate], first_b[candidate], second_b


def _nearest(a: Array, z_a: Array, b: Array, z_b: Array) -> Array:
    """For each atom of `a`, the nearest of its element in `b`."""
    squares = a @ (-2 * b.mT)  # ‖x − y‖² less ‖x‖², which is the same for all y
    squares += lengths(b)[:, None] ** 2
    squares[z_a[:, :, None] != z_b[:, None]] = np.inf
    return squares.argmin(axis=2)


def _cylindrical(points: Array, direction: Array) -> tuple[Array, Array]:
    """Each point's height along its molecule's `direction`, and its distance from that axis."""
    axis = _unit(direction)[:, None]
    along = (points * axis).sum(axis=2)
    return along, lengths(points - along[:, :, None] * axis)


def _axes(first: Array, second: Array) -> Array:
    """Right-handed columns: along `first`, towards `second`, and across both."""
    x = _unit(first)
    z = np.cross(x, second)
    is_straight = lengths(z) < 1e-9
    z[is_straight] = np.cross(x[is_straight], GENERAL_DIRECTION)
    z = _unit(z)
    return np.stack([x, np.cross(z, x), z], axis=2)


def _unit(vectors: Array) -> Array:
    """The vectors scaled to length 1. A zero vector becomes the x axis."""
    sizes = lengths(vectors)[:, None]
    return np.where(sizes > 0, vectors / np.maximum(sizes, 1e-300), [1, 0, 0])
