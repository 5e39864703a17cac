"""The Weisfeiler-Leman test, which sees types and edges but no geometry."""

from collections.abc import Callable, Iterator

import numpy as np

from app.geometry.graph import Array, starts
from app.oracle.colours.hashing import combine, until_stable
from app.oracle.colours.joint import JointGraph
from app.oracle.colours.steps import Steps

COLOUR_BITS = 44  # enough to count one graph's colours, and leaves room for its number

Gather = Callable[[Array], Array]  # from a hash on each node to the sum of its neighbours' hashes


@until_stable
def wl(joint: JointGraph) -> Iterator[Array]:
    """Node colours at iterations 0, 1, …:  c_i ← (c_i, {{c_j}})."""
    return _iterations(joint.z, joint.from_neighbours)


def wl_by_graph(z: Array, sizes: Array, gather: Gather) -> Steps:
    """Graph colours that do not depend on which other graphs are coloured with them.

    A graph's colour freezes one iteration after its own partition of nodes has become stable.
    """
    steps: list[Array] = []
    known, active = np.zeros(len(sizes), int), np.ones(len(sizes), bool)
    first, graph_of = starts(sizes), np.repeat(np.arange(len(sizes)), sizes)
    for colours in _iterations(z, gather):
        latest = np.add.reduceat(combine(colours), first)
        steps.append(np.where(active, latest, steps[-1]) if steps else latest)
        by_graph = np.sort(graph_of.astype(np.uint64) << COLOUR_BITS | colours >> 64 - COLOUR_BITS)
        counts = np.add.reduceat(np.append(True, by_graph[1:] != by_graph[:-1]), first, dtype=int)
        active, known = active & (counts > known), counts
        if not active.any():
            break
    return np.array(steps)


def _iterations(z: Array, gather: Gather) -> Iterator[Array]:
    colours = combine(z)
    while True:
        yield colours
        colours = combine(colours, gather(combine(colours)))
