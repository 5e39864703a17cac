"""The building blocks of the families. Every node has type 1."""

from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from app.geometry.graph import Array, Graph

GOLDEN = (1 + 5**0.5) / 2


def plain(pos: ArrayLike, edges: ArrayLike) -> Graph:
    points = np.asarray(pos)
    return Graph.from_arrays(np.ones(len(points)), points, edges)


def chain(pos: ArrayLike) -> Graph:
    return plain(pos, [(i, i + 1) for i in range(len(np.asarray(pos)) - 1)])


def star(tips: ArrayLike) -> Graph:
    """A node at the origin, joined to each tip."""
    pos = np.vstack([np.zeros(3), np.asarray(tips)])
    return plain(pos, [(0, i) for i in range(1, len(pos))])


def circle(degrees: ArrayLike, radius: float = 1.0, height: float = 0.0) -> Array:
    """Points about the z axis."""
    angles = np.radians(degrees)
    return np.column_stack([radius * np.cos(angles), radius * np.sin(angles), 0 * angles + height])


def signed_cycles(*point: float) -> Array:
    """The distinct points that sign changes and cyclic shifts of the coordinates give."""
    signed = np.array(list(product((1, -1), repeat=3))) * point
    return np.unique(np.vstack([np.roll(signed, n, axis=1) for n in range(3)]) + 0.0, axis=0)
