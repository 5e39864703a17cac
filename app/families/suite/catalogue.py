"""The suite's pairs by name. A draw counts only once the oracle has certified it."""

from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from zlib import crc32

import numpy as np

from app.errors import InputError, require_choice, require_integer
from app.families.suite import body_order, chirality, depth, periodic, tensor_order
from app.geometry.graph import Pair
from app.geometry.motion import random_rotation, rotated
from app.geometry.neighbours import at_cutoff, is_crowded
from app.geometry.pieces import pieces
from app.oracle.bound import Bound
from app.oracle.demands import Demands
from app.oracle.matching.isomorphism import isomorphism

AXES = {
    "depth": depth.CONSTRUCTIONS,
    "body_order": body_order.CONSTRUCTIONS,
    "tensor_order": tensor_order.CONSTRUCTIONS,
    "chirality": chirality.CONSTRUCTIONS,
    "periodic": periodic.CONSTRUCTIONS,
}
BY_NAME = {f"{axis}_{one.name}": (axis, one) for axis, listed in AXES.items() for one in listed}
MARGIN = 0.1  # Å; no rigid motion brings every atom of one graph this close to the other's
DRAWS = 10_000


@dataclass(frozen=True)
class SuitePair:
    pair: Pair
    axis: str
    group: str  # under which the two graphs differ


def suite(seed: int = 0, axis: str | None = None) -> list[SuitePair]:
    if axis is not None:
        require_choice("axis", axis, AXES)
    return [drawn(name, seed) for name, (own, _) in BY_NAME.items() if axis in (own, None)]


def suite_pair(name: str, seed: int = 0) -> Pair:
    """One pair of the suite.

    >>> [len(graph) for graph in suite_pair("tensor_order_rotor_3_3_2").graphs]  # ethane
    [8, 8]
    """
    if name not in BY_NAME:
        near = ", ".join(get_close_matches(str(name), BY_NAME, n=4, cutoff=0))
        raise InputError(
            f"The suite has no pair {name!r}. The nearest names are {near}; "
            "`gwl suite FOLDER` writes them all."
        )
    return drawn(name, seed).pair


@cache
def drawn(name: str, seed: int) -> SuitePair:
    require_integer("The suite's seed", seed, 0)
    (axis, construction), rng = BY_NAME[name], np.random.default_rng([seed, crc32(name.encode())])
    for _ in range(DRAWS):
        first, second = construction.draw(rng)
        if is_crowded(first) or is_crowded(second):
            continue
        if not first.periodic:  # a cell stays along the axes, as other programs like it
            first, second = (rotated(graph, random_rotation(rng)) for graph in (first, second))
        found = SuitePair(Pair((first, second), name, construction.about), axis, construction.group)
        if _is_certified(found):
            return found
    raise InputError(f"No draw of {name} is certified at seed {seed}. Take another seed.")


def demands(found: SuitePair, bound: Bound) -> Demands:
    """On the edges that a model under this bound uses."""
    return _demands(found, bound.group, bound.cutoff)


@cache
def _demands(found: SuitePair, group: str, cutoff: float | None) -> Demands:
    return Demands(found.pair if cutoff is None else at_cutoff(found.pair, cutoff), group)


def _is_certified(found: SuitePair) -> bool:
    """GWL separates all connected graphs that are not isomorphic."""
    graphs = found.pair.graphs
    is_whole = all(pieces(graph).is_whole for graph in graphs)
    return is_whole and isomorphism(*graphs, found.group, MARGIN) is None
