"""The building blocks of the families. Every node has type 1."""

from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from app.geometry.graph import Array, Graph

GOLDEN = (1 + 5**0.5) / 2


def plain(pos: ArrayLike, edges: ArrayLike) -> Graph:
    """A graph of one node type, from positions `[nodes, 3]` in Å and node pairs `[edges, 2]`."""
    points = np.asarray(pos)
    return Graph.from_arrays(np.ones(len(points)), points, edges)


def chain(pos: ArrayLike) -> Graph:
    """Join each of the positions `[nodes, 3]`, in Å, to the next."""
    points = np.asarray(pos)
    return plain(points, [(i, i + 1) for i in range(len(points) - 1)])


def star(tips: ArrayLike) -> Graph:
    """A node at the origin, joined to each of the `tips` `[tips, 3]`, in Å."""
    pos = np.vstack([np.zeros(3), np.asarray(tips)])
    return plain(pos, [(0, i) for i in range(1, len(pos))])


def circle(degrees: ArrayLike, radius: float = 1.0, height: float = 0.0) -> Array:
    """Place points on a circle about the z axis.

    Args:
        degrees: `[points]`, the angle of each from the x axis.
        radius: In Å.
        height: The z coordinate of the circle, in Å.

    Returns:
        `[points, 3]`, in Å.
    """
    angles = np.radians(degrees)
    x = radius * np.cos(angles)
    y = radius * np.sin(angles)
    z = np.zeros_like(angles) + height
    return np.column_stack([x, y, z])


def signed_cycles(*point: float) -> Array:
    """The distinct points `[points, 3]` from changing a point's signs and cycling its x, y and z.

    >>> len(signed_cycles(1, 0, 0)), len(signed_cycles(0, 1, GOLDEN))  # octahedron, icosahedron
    (6, 12)
    """
    signs = np.array(list(product((1, -1), repeat=3)))
    signed = signs * point
    cycled = np.vstack([np.roll(signed, shift, axis=1) for shift in range(3)])
    return np.unique(cycled + 0.0, axis=0)  # adding zero makes −0.0 into 0.0
