"""Lattices with one, two or three periodic directions."""

from functools import lru_cache

import numpy as np

from app.geometry.graph import Array, lengths

NEARBY = np.array([(a, b) for a in (0, -1, 1) for b in (0, -1, 1)])

# Minkowski's conditions on a sorted basis: none of these sums is shorter than its last row.
SUMS = np.array([(-1, 1, 0), (1, 1, 0), *((a, b, 1) for a, b in NEARBY)])
LAST_ROW = 1 + SUMS[:, 2]


def reduced(lattice: Array) -> Array:
    """The shortest basis of the same lattice, shortest first, so that few images cover a sphere.

    It is Semaev's greedy reduction. ASE's would take a third of the time of a scan of crystals.

    >>> reduced(np.array([[1.0, 0, 0], [5, 2, 0]])).tolist()
    [[1.0, 0.0, 0.0], [0.0, 2.0, 0.0]]
    """
    while True:
        lattice = lattice[np.argsort(lengths(lattice), kind="stable")]
        if len(lattice) == 1 or (len(lattice) == 3 and _is_shortest(lattice)):
            return lattice
        shorter, last = reduced(lattice[:-1]), lattice[-1]
        nearest = np.rint(np.linalg.solve(shorter @ shorter.T, shorter @ last))
        options = last - (nearest + NEARBY[:, -len(shorter) :]) @ shorter
        sizes = lengths(options)
        if sizes.min() >= lengths(last) * (1 - 1e-12):
            return np.vstack([shorter, last])
        lattice = np.vstack([shorter, options[sizes.argmin()]])


def _is_shortest(basis: Array) -> bool:
    return bool((lengths(SUMS @ basis) >= lengths(basis)[LAST_ROW] * (1 - 1e-12)).all())


def dual(lattice: Array) -> Array:
    """`[3, directions]`, which turns a vector into multiples of the lattice's rows."""
    return np.linalg.inv(lattice) if len(lattice) == 3 else np.linalg.pinv(lattice)


def fractional(points: Array, lattice: Array) -> Array:
    return points @ dual(lattice)


def wrapped(points: Array, lattice: Array) -> Array:
    return points - np.floor(fractional(points, lattice)) @ lattice


def cells_within(lattice: Array, distance: float) -> Array:
    """How many cells along each lattice vector a step of `distance` can cross."""
    return np.ceil(distance * lengths(dual(lattice).T)).astype(int)


def images(extent: Array) -> Array:
    """All integer steps from `-extent` to `extent` in row-major order; the middle one is zero."""
    return (_few_images if extent.max() <= 8 else _images)(*extent.tolist())


def _images(*extent: int) -> Array:
    return np.indices(2 * np.array(extent) + 1).reshape(len(extent), -1).T - extent


_few_images = lru_cache(256)(_images)
