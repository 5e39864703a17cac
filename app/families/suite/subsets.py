"""Subsets of a symmetric point set that a weak invariant confuses (after Li et al. 2023)."""

from collections.abc import Callable
from functools import cache
from itertools import combinations

import numpy as np

from app.families.orientations import SOLIDS
from app.families.shapes import circle, signed_cycles
from app.geometry.graph import Array, lengths
from app.oracle.colours.hashing import combine, first_members, numbered

GENERIC_HEIGHT = 0.5771  # at which two distances are equal only by symmetry

Invariant = Callable[[Array], Array]  # from distance classes `[subsets, k, k]` to a hash each


def directions(solid: str, height: float = GENERIC_HEIGHT) -> Array:
    """Unit vectors to corners that are all alike. Rings lie `height` radii off the centre.

    >>> [len(directions(solid)) for solid in ("ring_8", "antiprism_5", "cuboctahedron")]
    [8, 10, 12]
    """
    kind, _, corners = solid.partition("_")
    if not corners:
        points = signed_cycles(0, 1, 1) if kind == "cuboctahedron" else SOLIDS[kind]
    else:
        step = 360 / int(corners)
        angles = np.arange(int(corners)) * step
        below = {"ring": angles[:0], "prism": angles, "antiprism": angles + step / 2}[kind]
        points = np.vstack([circle(angles, height=height), circle(below, height=-height)])
    return points / lengths(points)[:, None]


def distances(classes: Array) -> Array:
    return combine(classes).sum(axis=(1, 2))


def refined_distances(classes: Array) -> Array:
    """The colours of IGWL(2) on the complete graph."""
    colours = np.zeros(classes.shape[:2], np.uint64)
    for _ in range(3):
        colours = combine(classes, np.broadcast_to(colours[:, None], classes.shape)).sum(axis=2)
    return combine(colours).sum(axis=1)


def triangles(classes: Array) -> Array:
    sides = np.broadcast_arrays(classes[:, :, :, None], classes[:, :, None], classes[:, None])
    return combine(*sides).sum(axis=(1, 2, 3))


@cache
def confused(solid: str, size: int, invariant: Invariant) -> tuple[Array, Array]:
    """The first two subsets with the same `invariant` and different triangles.

    >>> [subset.tolist() for subset in confused("ring_8", 4, distances)]
    [[0, 1, 2, 5], [0, 1, 3, 4]]
    """
    points = directions(solid)
    table = numbered(lengths(points[:, None] - points).round(6)).reshape(len(points), -1)
    subsets = np.array([(0, *rest) for rest in combinations(range(1, len(points)), size - 1)])
    classes = table[subsets[:, :, None], subsets[:, None]]
    first, shapes = first_members(invariant(classes)), triangles(classes)
    other = np.flatnonzero(shapes != shapes[first])[0]
    return subsets[first[other]], subsets[other]
