"""Lattices with one, two or three periodic directions."""

import numpy as np

from app.geometry.graph import Array, lengths

COMBINATIONS = np.array(
    [(a, 1, 0) for a in (-1, 1)] + [(a, b, 1) for a in (-1, 0, 1) for b in (-1, 0, 1)]
)
LAST_ROW = 1 + COMBINATIONS[:, 2]


def reduced(lattice: Array) -> Array:
    """The shortest basis of the same lattice, so that few images cover a sphere."""
    by_length = lattice[np.argsort(lengths(lattice), kind="stable")]
    if len(lattice) == 3 and _is_shortest(by_length):  # most cells are, and ASE takes a while
        return by_length
    from ase.geometry import minkowski_reduce

    cell = np.zeros((3, 3))
    cell[: len(lattice)] = lattice
    shortest, _ = minkowski_reduce(cell, pbc=np.arange(3) < len(lattice))
    return np.asarray(shortest)[: len(lattice)]


def _is_shortest(basis: Array) -> bool:
    """Minkowski's conditions: adding earlier rows makes no row shorter."""
    return bool((lengths(COMBINATIONS @ basis) >= lengths(basis)[LAST_ROW] - 1e-12).all())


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
    return np.indices(2 * extent + 1).reshape(len(extent), -1).T - extent
