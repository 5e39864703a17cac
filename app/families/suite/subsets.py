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
    if kind == "cuboctahedron":
        points = signed_cycles(0, 1, 1)
    elif not corners:
        points = SOLIDS[kind]
    else:
        step = 360 / int(corners)
        above = np.arange(int(corners)) * step
        below = {"ring": np.empty(0), "prism": above, "antiprism": above + step / 2}[kind]
        points = np.vstack([circle(above, height=height), circle(below, height=-height)])
    return points / lengths(points)[:, None]


def distances(classes: Array) -> Array:
    """A hash of each subset's distances, in any order."""
    return combine(classes).sum(axis=(1, 2))


def refined_distances(classes: Array) -> Array:
    """A hash of each subset's colours under IGWL(2), on the complete graph."""
    colours = np.zeros(classes.shape[:2], np.uint64)
    for _ in range(3):
        of_neighbours = np.broadcast_to(colours[:, None], classes.shape)
        colours = combine(classes, of_neighbours).sum(axis=2)
    return combine(colours).sum(axis=1)


def triangles(classes: Array) -> Array:
    """A hash of each subset's triangles, in any order."""
    sides = np.broadcast_arrays(classes[:, :, :, None], classes[:, :, None], classes[:, None])
    return combine(*sides).sum(axis=(1, 2, 3))


@cache
def confused(solid: str, size: int, invariant: Invariant) -> tuple[Array, Array]:
    """The first two sets of `size` corners with the same `invariant` and different triangles.

    >>> [subset.tolist() for subset in confused("ring_8", 4, distances)]
    [[0, 1, 2, 5], [0, 1, 3, 4]]
    """
    points = directions(solid)
    all_distances = lengths(points[:, None] - points).round(6)
    table = numbered(all_distances).reshape(len(points), -1)  # equal distances get one class
    # All corners are alike, so every subset may start with corner 0.
    subsets = np.array([(0, *rest) for rest in combinations(range(1, len(points)), size - 1)])
    classes = table[subsets[:, :, None], subsets[:, None]]
    first_alike = first_members(invariant(classes))  # for each, the first with its invariant
    shapes = triangles(classes)
    second = np.flatnonzero(shapes != shapes[first_alike])[0]
    return subsets[first_alike[second]], subsets[second]
