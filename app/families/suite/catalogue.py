"""The suite's pairs by name. A draw counts only once the oracle has certified it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cache
from zlib import crc32

import numpy as np

from app.errors import InputError, require_choice, require_integer, require_positive
from app.families.suite import body_order, chemistry, chirality, depth, periodic, tensor_order
from app.families.suite.construction import Graphs, Rng
from app.families.suite.cutoffs import (
    as_radius_graphs,
    has_the_same_edges,
    scaled_to,
    tests_the_same,
)
from app.geometry.graph import Pair
from app.geometry.motion import random_rotation, rotated
from app.geometry.neighbours import at_cutoff, is_crowded
from app.geometry.pieces import pieces
from app.oracle.bound import Bound
from app.oracle.demands import Demands
from app.oracle.matching.isomorphism import isomorphism

VERSION = 2  # it rises with any change to the pairs, or to how they follow a cutoff
CHEMISTRY = "chemistry"  # the one axis whose pairs keep their size at every cutoff
AXES = {
    "depth": depth.CONSTRUCTIONS,
    "body_order": body_order.CONSTRUCTIONS,
    "tensor_order": tensor_order.CONSTRUCTIONS,
    "chirality": chirality.CONSTRUCTIONS,
    "periodic": periodic.CONSTRUCTIONS,
    CHEMISTRY: chemistry.CONSTRUCTIONS,
}
BY_NAME = {f"{axis}_{one.name}": (axis, one) for axis, listed in AXES.items() for one in listed}
MARGIN = 0.1  # Å; no rigid motion brings every atom of one graph this close to the other's
DRAWS = 10_000
REDRAWS = 200  # in search of a radius graph
MOST_NEIGHBOURS = 50  # with more, the quadruplets of a crystal take gigabytes


@dataclass(frozen=True)
class SuitePair:
    pair: Pair
    axis: str
    group: str  # under which the two graphs differ


def suite(seed: int = 0, axis: str | None = None, cutoff: float | None = None) -> list[SuitePair]:
    """The pairs of one axis, or of all.

    Args:
        seed: Draws the lengths and angles that do not matter.
        axis: One of `AXES`.
        cutoff: In Å, of a model that builds its own graph. Pairs that cannot test the same thing
            on that graph are left out.
    """
    if axis is not None:
        require_choice("axis", axis, AXES)
    names = [name for name, (own, _) in BY_NAME.items() if axis in (own, None)]
    pairs = [at_a_cutoff(name, seed, cutoff) for name in names]
    return [pair for pair in pairs if pair is not None]


def suite_pair(name: str, seed: int = 0, cutoff: float | None = None) -> Pair:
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
    listed = at_a_cutoff(name, seed, cutoff)
    if listed is None:
        raise InputError(
            f"The suite leaves {name} out at a cutoff of {cutoff:g} Å, where it would test "
            "something else."
        )
    return listed.pair


@cache
def drawn(name: str, seed: int) -> SuitePair:
    for candidate in _draws(name, seed, BY_NAME[name][1].draw, DRAWS):
        if _is_certified(candidate):
            return candidate
    raise InputError(f"No draw of {name} is certified at seed {seed}. Take another seed.")


@cache
def at_a_cutoff(name: str, seed: int, cutoff: float | None) -> SuitePair | None:
    """With the edges that the cutoff gives. None if the pair is left out there."""
    listed = drawn(name, seed)
    if cutoff is None:
        return listed
    require_positive("The suite's cutoff", cutoff)
    if listed.axis == CHEMISTRY:
        pair = at_cutoff(listed.pair, cutoff)
        neighbours = max(len(graph.shift) / len(graph) for graph in pair.graphs)
        is_whole = all(pieces(graph).is_whole for graph in pair.graphs)
        return replace(listed, pair=pair) if is_whole and neighbours <= MOST_NEIGHBOURS else None
    joined = _radius_graphs(name, seed)
    return None if joined is None else replace(listed, pair=scaled_to(joined, cutoff))


@cache
def demands(listed: SuitePair, group: str) -> Demands:
    """On the pair's own edges, so take it from `suite` at the model's cutoff."""
    return Demands(listed.pair, group)


def is_allowed(listed: SuitePair, bound: Bound) -> bool:
    """Whether a model under this bound can separate the pair."""
    if not bound.local:  # the two are different structures under the pair's own group
        return bound.group == "SO3" or listed.group == "O3"
    return demands(listed, bound.group).allows(bound)


@cache
def _radius_graphs(name: str, seed: int) -> Pair | None:
    """The usual draw if it can be scaled to a cutoff, and else one with its atoms further apart."""
    listed = drawn(name, seed)
    joined = as_radius_graphs(listed.pair)
    if joined is not None and tests_the_same(listed.pair, joined, listed.group):
        return joined
    redraw = BY_NAME[name][1].redraw
    if redraw is None:
        return None
    for candidate in _draws(name, seed, redraw, REDRAWS):
        joined = as_radius_graphs(candidate.pair)
        if joined and has_the_same_edges(candidate.pair, joined) and _is_certified(candidate):
            return joined
    return None


def _draws(name: str, seed: int, draw: Callable[[Rng], Graphs], most: int) -> Iterator[SuitePair]:
    require_integer("The suite's seed", seed, 0)
    axis, construction = BY_NAME[name]
    rng = np.random.default_rng([seed, crc32(name.encode())])
    for _ in range(most):
        first, second = draw(rng)
        if is_crowded(first) or is_crowded(second):
            continue
        if not first.periodic:  # a cell stays along the axes, as other programs like it
            first, second = (rotated(graph, random_rotation(rng)) for graph in (first, second))
        yield SuitePair(Pair((first, second), name, construction.about), axis, construction.group)


def _is_certified(listed: SuitePair) -> bool:
    """GWL separates all connected graphs that are not isomorphic."""
    graphs = listed.pair.graphs
    is_whole = all(pieces(graph).is_whole for graph in graphs)
    return is_whole and isomorphism(*graphs, listed.group, MARGIN) is None
