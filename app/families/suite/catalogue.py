"""The suite's pairs by name. A draw counts only once the oracle has certified it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cache
from zlib import crc32

import numpy as np

from app.errors import InputError, require_choice, require_integer, require_positive
from app.families.suite import body_order, chemistry, chirality, depth, periodic, tensor_order
from app.families.suite.construction import Construction, Graphs, Rng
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
MARGIN = 0.1  # Å; no rigid motion brings every atom of one graph this close to the other's
DRAWS = 10_000  # in search of a certified pair
REDRAWS = 200  # in search of a radius graph
MOST_NEIGHBOURS = 50  # with more, the quadruplets of a crystal take gigabytes


def _constructions_by_name() -> dict[str, tuple[str, Construction]]:
    by_name = {}
    for axis, constructions in AXES.items():
        for construction in constructions:
            by_name[f"{axis}_{construction.name}"] = (axis, construction)
    return by_name


BY_NAME = _constructions_by_name()  # each with its axis


@dataclass(frozen=True)
class SuitePair:
    """A `pair` of the suite, its `axis`, and the `group` under which its graphs differ."""

    pair: Pair
    axis: str
    group: str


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
    entries = []
    for name, (its_axis, _) in BY_NAME.items():
        if axis is None or axis == its_axis:
            entry = at_a_cutoff(name, seed, cutoff)
            if entry is not None:
                entries.append(entry)
    return entries


def suite_pair(name: str, seed: int = 0, cutoff: float | None = None) -> Pair:
    """One pair of the suite, by its name. `seed` and `cutoff` are as for `suite`.

    >>> [len(graph) for graph in suite_pair("tensor_order_rotor_3_3_2").graphs]  # ethane
    [8, 8]
    """
    if name not in BY_NAME:
        near = ", ".join(get_close_matches(str(name), BY_NAME, n=4, cutoff=0))
        raise InputError(
            f"The suite has no pair {name!r}. The nearest names are {near}; "
            "`gwl suite FOLDER` writes them all."
        )
    entry = at_a_cutoff(name, seed, cutoff)
    if entry is None:
        raise InputError(
            f"The suite leaves {name} out at a cutoff of {cutoff:g} Å, where it would test "
            "something else."
        )
    return entry.pair


@cache
def drawn(name: str, seed: int) -> SuitePair:
    """The first certified draw of a pair, with the edges of its construction."""
    _, construction = BY_NAME[name]
    for candidate in _draws(name, seed, construction.draw, DRAWS):
        if _is_certified(candidate):
            return candidate
    raise InputError(f"No draw of {name} is certified at seed {seed}. Take another seed.")


@cache
def at_a_cutoff(name: str, seed: int, cutoff: float | None) -> SuitePair | None:
    """A pair with the edges that `cutoff`, in Å, gives. None if the pair is left out there."""
    entry = drawn(name, seed)
    if cutoff is None:
        return entry
    require_positive("The suite's cutoff", cutoff)
    if entry.axis == CHEMISTRY:
        pair = at_cutoff(entry.pair, cutoff)
        neighbours = max(len(graph.shift) / len(graph) for graph in pair.graphs)
        if not _is_connected(pair) or neighbours > MOST_NEIGHBOURS:
            return None
        return replace(entry, pair=pair)
    joined = _radius_graphs(name, seed)
    if joined is None:
        return None
    return replace(entry, pair=scaled_to(joined, cutoff))


@cache
def demands(entry: SuitePair, group: str) -> Demands:
    """The oracle's verdicts on a pair under `group`, which are worked out once.

    They hold for the pair's own edges, so take it from `suite` at the model's cutoff.
    """
    return Demands(entry.pair, group)


def is_allowed(entry: SuitePair, bound: Bound) -> bool:
    """Whether a model under this bound can separate the pair."""
    if not bound.local:  # the two are different structures under the pair's own group
        return bound.group == "SO3" or entry.group == "O3"
    return demands(entry, bound.group).allows(bound)


@cache
def _radius_graphs(name: str, seed: int) -> Pair | None:
    """The usual draw if it can be scaled to a cutoff, and else one with its atoms further apart."""
    entry = drawn(name, seed)
    joined = as_radius_graphs(entry.pair)
    if joined is not None and tests_the_same(entry.pair, joined, entry.group):
        return joined
    _, construction = BY_NAME[name]
    if construction.redraw is None:
        return None
    for candidate in _draws(name, seed, construction.redraw, REDRAWS):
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
            first = rotated(first, random_rotation(rng))
            second = rotated(second, random_rotation(rng))
        yield SuitePair(Pair((first, second), name, construction.about), axis, construction.group)


def _is_certified(entry: SuitePair) -> bool:
    """GWL separates all connected graphs that are not isomorphic."""
    if not _is_connected(entry.pair):
        return False
    first, second = entry.pair.graphs
    return isomorphism(first, second, entry.group, MARGIN) is None


def _is_connected(pair: Pair) -> bool:
    return all(pieces(graph).is_whole for graph in pair.graphs)
