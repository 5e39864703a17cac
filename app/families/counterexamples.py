"""Pairs that defeat one test and yield to a stronger one.

Each construction builds the first graph of its pair, or the `second`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from app.errors import require_choice
from app.families.shapes import GOLDEN, chain, circle, plain, signed_cycles, star
from app.geometry.graph import Graph, Pair, lengths
from app.geometry.motion import rotation_about

SCALENE = np.array([0, 80, 200])  # degrees; an isosceles triangle would make each pair congruent


def two_body(second: bool) -> Graph:
    """Two neighbours at equal distances, at an angle or in line."""
    if second:
        return star([(1, 0, 0), (-1, 0, 0)])
    return star([(1, 0, 0), (0.6, 0, 0.8)])


def three_body(second: bool) -> Graph:
    """Equal distances and angles at the centre (Pozdnyakov et al. 2020)."""
    return star([(1, 0, 1), (1, 1, 1), (-1, -1, 1), (0, _side(second), 1)])


def four_body(second: bool) -> Graph:
    """Two twisted triangles, capped above or below (after Pozdnyakov et al. 2020)."""
    upper = circle(SCALENE, height=0.4)
    lower = circle(SCALENE + 36, height=-0.4)
    return star([*upper, *lower, (0, 0, _side(second))])


def four_body_chiral(second: bool) -> Graph:
    """A triangle capped above or below: mirror images."""
    return star([*circle(SCALENE), (0, 0, _side(second))])


def pinwheel(second: bool) -> Graph:
    """A hexagon whose flags all lean one way, or alternate."""
    corners = np.arange(6) * 60
    lean = np.full(6, 10)  # degrees
    if second:
        lean[1::2] = -10
    ring = [(i, (i + 1) % 6) for i in range(6)]
    flags = [(i, i + 6) for i in range(6)]
    return plain([*circle(corners), *circle(corners + lean, radius=1.6)], ring + flags)


def gyrobicupola(second: bool) -> Graph:
    """The rhombicuboctahedron, and its twin with one cap rotated by 45 degrees."""
    pos = signed_cycles(1, 1, 1 + 2**0.5) / 2
    if second:
        cap = pos[:, 2] > 1
        pos[cap] = pos[cap] @ rotation_about([0, 0, 1], 45).T
    distances = lengths(pos[:, None] - pos)
    return plain(pos, np.argwhere(np.isclose(distances, 1)))


def icosahedron_halves(second: bool) -> Graph:
    """Three axes of an icosahedron or the other three, fully connected (Li et al. 2023)."""
    axes = np.array([(GOLDEN, 0, 1), (GOLDEN, 0, -1), (1, GOLDEN, 0)]) / 2
    corners = signed_cycles(0, 1, GOLDEN) / 2
    off_axis = lengths(np.cross(corners[:, None], axes))
    is_kept = np.isclose(off_axis, 0).any(axis=1)
    if second:
        is_kept = ~is_kept
    return plain(corners[is_kept], list(combinations(range(6), 2)))


def gauche(second: bool) -> Graph:
    """A dihedral of +60 or -60 degrees: mirror images whose neighbourhoods are flat."""
    [start] = circle([0], radius=0.9, height=-0.3)
    [end] = circle([60 * _side(second)], radius=0.9, height=1.3)
    return chain([start, (0, 0, 0), (0, 0, 1), end])


def _side(second: bool) -> int:
    if second:
        return -1
    return 1


@dataclass(frozen=True)
class Counterexample:
    """A construction, and the two tests between which it lies.

    Attributes:
        build: Gives the first graph for False, and the second for True.
        defeats: The strongest test that never separates the pair.
        yields_to: The next stronger one.
        group: Under which that holds.
    """

    build: Callable[[bool], Graph]
    defeats: str
    yields_to: str
    group: str = "O3"


COUNTEREXAMPLES = {
    "two_body": Counterexample(two_body, "igwl_2", "igwl_3"),
    "three_body": Counterexample(three_body, "igwl_3", "igwl_4"),
    "four_body": Counterexample(four_body, "igwl_4", "igwl"),
    "four_body_chiral": Counterexample(four_body_chiral, "igwl_4", "igwl", "SO3"),
    "pinwheel": Counterexample(pinwheel, "igwl", "gwl"),
    "gyrobicupola": Counterexample(gyrobicupola, "igwl", "gwl"),
    "icosahedron_halves": Counterexample(icosahedron_halves, "igwl_2", "igwl_3"),
    "gauche": Counterexample(gauche, "igwl", "gwl", "SO3"),
}


def counterexample(name: str) -> Pair:
    """Build the pair that has this `name` in `COUNTEREXAMPLES`."""
    require_choice("data.name", name, COUNTEREXAMPLES)
    case = COUNTEREXAMPLES[name]
    about = f"A counterexample to {case.defeats} under {case.group}; {case.yields_to} separates it."
    return Pair((case.build(False), case.build(True)), name, about)
