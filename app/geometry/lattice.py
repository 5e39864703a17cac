"""Lattices with one, two or three periodic directions."""

from itertools import product

import numpy as np

from app.geometry.graph import Array, lengths


def reduced(lattice: Array) -> Array:
    """The shortest basis of the same lattice, so that few images cover a sphere."""
    from ase.geometry import minkowski_reduce

    cell = np.zeros((3, 3))
    cell[: len(lattice)] = lattice
    shortest, _ = minkowski_reduce(cell, pbc=np.arange(3) < len(lattice))
    return np.asarray(shortest)[: len(lattice)]


def fractional(points: Array, lattice: Array) -> Array:
    return points @ np.linalg.pinv(lattice)


def wrapped(points: Array, lattice: Array) -> Array:
    return points - np.floor(fractional(points, lattice)) @ lattice


def cells_within(lattice: Array, distance: float) -> Array:
    """How many cells along each lattice vector a step of `distance` can cross."""
    return np.ceil(distance * lengths(np.linalg.pinv(lattice).T)).astype(int)


def images(extent: Array) -> Array:
    """All integer steps from `-extent` to `extent` in row-major order; the middle one is zero."""
    return np.array(list(product(*(range(-n, n + 1) for n in extent))))
