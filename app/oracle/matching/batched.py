"""The search of `alignments`, for many pairs of small molecules at once."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from app.geometry.graph import Array, lengths
from app.geometry.motion import best_rotation
from app.oracle.matching.alignment import ANCHOR_SLACK, GUESS_SLACK, determinants

MAX_ATOMS = 100
BATCH = 200_000  # distances in memory at once


@dataclass(frozen=True)
class MoleculeFits:
    """Some fits, each of the molecules of one `pair`. Atom i goes to atom `mapping[i]`."""

    pair: Array
    mapping: Array
    rotation: Array
    error: Array

    @property
    def is_one_to_one(self) -> Array:
        return np.count_nonzero(np.diff(np.sort(self.mapping), axis=1) == 0, axis=1) == 0


def fits(
    a: Array, z_a: Array, b: Array, z_b: Array, group: str, tolerance: float
) -> Iterator[MoleculeFits]:
    """Every fit that the anchors allow, for centred positions `[pairs, atoms, 3]`.

    >>> water = np.array([[[0, 0.4, 0], [0.8, -0.2, 0], [-0.8, -0.2, 0]]])
    >>> z = np.array([[8, 1, 1]])
    >>> next(fits(water, z, water, z, "SO3", 0.01)).mapping.tolist()
    [[0, 1, 2], [0, 2, 1]]
    """
    rows, radii = np.arange(len(a)), lengths(a)
    first = radii.argmax(axis=1)
    along, across = _cylindrical(a, a[rows, first])
    second = across.argmax(axis=1)
    own = a @ _axes(a[rows, first], a[rows, second])

    is_like = z_b == z_a[rows, first, None]
    pair, i = np.nonzero(is_like & (np.abs(lengths(b) - radii[rows, first, None]) <= tolerance))
    other_along, other_across = _cylindrical(b[pair], b[pair, i])
    goal = pair, second[pair], None
    miss = np.hypot(other_along - along[goal], other_across - across[goal])
    which, j = np.nonzero((z_b[pair] == z_a[goal]) & (miss <= ANCHOR_SLACK * tolerance))
    pair, i, size = pair[which], i[which], 1 + BATCH // a.shape[1] ** 2

    for start in range(0, len(pair), size):
        p, one, two = (index[start : start + size] for index in (pair, i, j))
        theirs = b[p] @ _axes(b[p, one], b[p, two])
        for determinant in determinants(group):
            guess = own[p] * [1, 1, determinant]
            # The atom farthest out of the anchors' plane rules out most guesses at little cost.
            probe = np.abs(guess[:, :, 2]).argmax(axis=1)
            miss = lengths(theirs - guess[np.arange(len(p)), probe, None]).min(axis=1)
            kept = miss <= GUESS_SLACK * tolerance
            some = p[kept]
            mapping = _nearest(guess[kept], z_a[some], theirs[kept], z_b[some])
            source, target = a[some], b[some[:, None], mapping]
            rotation = best_rotation(source, target, determinant)
            yield MoleculeFits(
                some, mapping, rotation, lengths(source @ rotation.mT - target).max(axis=1)
            )


def first_fits(
    a: Array, z_a: Array, b: Array, z_b: Array, group: str, tolerance: float, enough: float
) -> Iterator[MoleculeFits]:
    """As `fits`, but a pair that fits well `enough` in the atoms' given order gets no others."""
    rotation = best_rotation(a, b, 1)
    error = lengths(a @ rotation.mT - b).max(axis=1)
    is_done = (error <= enough) & (z_a == z_b).all(axis=1)
    order = np.tile(np.arange(a.shape[1]), (is_done.sum(), 1))
    yield MoleculeFits(np.flatnonzero(is_done), order, rotation[is_done], error[is_done])
    if len(rest := np.flatnonzero(~is_done)):
        for found in fits(a[rest], z_a[rest], b[rest], z_b[rest], group, tolerance):
            yield replace(found, pair=rest[found.pair])


def _nearest(points: Array, z: Array, others: Array, other_z: Array) -> Array:
    squares = points @ (-2 * others.mT)  # ‖x − y‖² less ‖x‖², which is the same for all y
    squares += lengths(others)[:, None] ** 2
    squares[z[:, :, None] != other_z[:, None]] = np.inf
    return squares.argmin(axis=2)


def _cylindrical(points: Array, direction: Array) -> tuple[Array, Array]:
    axis = _unit(direction)[:, None]
    along = (points * axis).sum(axis=2)
    return along, lengths(points - along[:, :, None] * axis)


def _axes(first: Array, second: Array) -> Array:
    """Right-handed columns: along `first`, towards `second`, and across both."""
    x = _unit(first)
    z = np.cross(x, second)
    on_the_axis = lengths(z) < 1e-9
    z[on_the_axis] = np.cross(x[on_the_axis], np.sqrt([2, 3, 5]))
    z = _unit(z)
    return np.stack([x, np.cross(z, x), z], axis=2)


def _unit(vectors: Array) -> Array:
    sizes = lengths(vectors)[:, None]
    return np.where(sizes > 0, vectors / np.maximum(sizes, 1e-300), [1, 0, 0])
