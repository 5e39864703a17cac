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

    Args:
        z: `[nodes]`, the types of all graphs' nodes, one graph after another.
        sizes: `[graphs]`, the number of nodes in each.
        gather: Sums hashes `[nodes]` over each node's neighbours.

    Returns:
        `[iterations, graphs]`.
    """
    first_node = starts(sizes)
    graph_of = np.repeat(np.arange(len(sizes)), sizes)
    is_active = np.ones(len(sizes), bool)
    previous_counts = np.zeros(len(sizes), int)
    steps: list[Array] = []
    for colours in _iterations(z, gather):
        graph_colours = np.add.reduceat(combine(colours), first_node)
        if steps:
            graph_colours = np.where(is_active, graph_colours, steps[-1])
        steps.append(graph_colours)

        counts = _counts_by_graph(colours, graph_of, first_node)
        is_active &= counts > previous_counts
        previous_counts = counts
        if not is_active.any():
            break
    return np.array(steps)


def _counts_by_graph(colours: Array, graph_of: Array, first_node: Array) -> Array:
    """The number of different node colours in each graph, by one sort for all graphs."""
    shortened = colours >> (64 - COLOUR_BITS)
    keys = np.sort(graph_of.astype(np.uint64) << COLOUR_BITS | shortened)
    is_new = np.append(True, keys[1:] != keys[:-1])
    return np.add.reduceat(is_new, first_node, dtype=int)


def _iterations(z: Array, gather: Gather) -> Iterator[Array]:
    colours = combine(z)
    while True:
        yield colours
        colours = combine(colours, gather(combine(colours)))
