"""Lattices with one, two or three periodic directions.

A lattice is an array `[periodic directions, 3]` in Å, with a cell vector in each row.
"""

from functools import lru_cache
from itertools import product

import numpy as np

from app.geometry.graph import Array, lengths

SHORTER = 1 - 1e-12  # a vector counts as shorter below this share, so that rounding cannot loop
CACHED_EXTENT = 8  # cells; larger tables of images are too large to keep

# The steps from a point of a plane lattice to itself and to the eight around it.
NEARBY = np.array(list(product((0, -1, 1), repeat=2)))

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
        if len(lattice) == 1:
            return lattice
        if len(lattice) == 3 and _is_shortest(lattice):
            return lattice
        # Take from the longest vector the nearest point of the lattice that the others span.
        shorter = reduced(lattice[:-1])
        longest = lattice[-1]
        nearest = np.rint(np.linalg.solve(shorter @ shorter.T, shorter @ longest))
        candidates = longest - (nearest + NEARBY[:, -len(shorter) :]) @ shorter
        sizes = lengths(candidates)
        if sizes.min() >= lengths(longest) * SHORTER:
            return np.vstack([shorter, longest])
        lattice = np.vstack([shorter, candidates[sizes.argmin()]])


def _is_shortest(basis: Array) -> bool:
    return bool((lengths(SUMS @ basis) >= lengths(basis)[LAST_ROW] * SHORTER).all())


def dual(lattice: Array) -> Array:
    """The matrix `[3, periodic directions]` that gives a vector's fractional coordinates."""
    if len(lattice) == 3:
        return np.linalg.inv(lattice)
    return np.linalg.pinv(lattice)


def fractional(points: Array, lattice: Array) -> Array:
    """The fractional coordinates `[…, periodic directions]` of points `[…, 3]` in Å."""
    return points @ dual(lattice)


def wrapped(points: Array, lattice: Array) -> Array:
    """Move points `[…, 3]`, in Å, by whole cell vectors into the cell at the origin."""
    return points - np.floor(fractional(points, lattice)) @ lattice


def cells_within(lattice: Array, distance: float) -> Array:
    """How many cells a step of `distance` Å can cross along each periodic direction."""
    return np.ceil(distance * lengths(dual(lattice).T)).astype(int)


def images(extent: Array) -> Array:
    """List the cells of a block around the origin.

    Args:
        extent: `[periodic directions]`, how many cells the block reaches to either side.

    Returns:
        `[cells, periodic directions]`, all integer steps from `-extent` to `extent` in row-major
        order. The middle one is zero. The array may be shared, so do not change it.
    """
    if extent.max() <= CACHED_EXTENT:
        return _cached_images(*extent.tolist())
    return _images(*extent.tolist())


def _images(*extent: int) -> Array:
    shape = 2 * np.array(extent) + 1
    return np.indices(shape).reshape(len(extent), -1).T - extent


_cached_images = lru_cache(256)(_images)
