"""Symmetric structures in two orientations: what low tensor orders cannot see."""

import numpy as np

from app.errors import require_choice, require_integer
from app.families.shapes import GOLDEN, circle, signed_cycles, star
from app.geometry.graph import Array, Graph, Pair, lengths
from app.geometry.motion import rotated, rotation_about

MAX_FOLD = 60
_CUBE = signed_cycles(1, 1, 1)
SOLIDS = {  # the corners of each, `[corners, 3]`
    "tetrahedron": _CUBE[_CUBE.prod(axis=1) > 0],
    "cube": _CUBE,
    "octahedron": signed_cycles(1, 0, 0),
    "dodecahedron": np.vstack([_CUBE, signed_cycles(0, 1 / GOLDEN, GOLDEN)]),
    "icosahedron": signed_cycles(0, 1, GOLDEN),
}


def rotsym(fold: int) -> Pair:
    """A star with `fold` arms, and the same star rotated by half the angle between two arms."""
    require_integer("data.fold", fold, 2, MAX_FOLD)
    shape = star(circle(np.arange(fold) * 360 / fold))
    rotation = rotation_about([0, 0, 1], 180 / fold)
    return _two_orientations(shape, rotation, f"{fold}-fold stars")


def polyhedra(name: str) -> Pair:
    """A Platonic solid's corners around a centre, and the same rotated about a general axis.

    Args:
        name: A key of `SOLIDS`.
    """
    require_choice("data.name", name, SOLIDS)
    corners = SOLIDS[name] / lengths(SOLIDS[name])[:, None]
    return _two_orientations(star(corners), rotation_about([1, 2, 3], 40), name)


def _two_orientations(shape: Graph, rotation: Array, name: str) -> Pair:
    about = "A counterexample to equivariant features of an order below that of its symmetry."
    return Pair((shape, rotated(shape, rotation)), name, about, oriented=True)
