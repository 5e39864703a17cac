"""A pair for a model that joins all atoms within a cutoff, and so takes no edges from us.

The pair is scaled until that cutoff finds its bonds alone. Where two tips are as close as a bond is
long, the cutoff joins them too. Such a pair serves only if no verdict of the oracle changes.
"""

from dataclasses import replace

import numpy as np

from app.geometry.graph import Graph, Pair
from app.geometry.motion import scaled
from app.geometry.neighbours import connect
from app.oracle.demands import Demands

# The shortest distance that is no edge, over the longest edge. A model's envelope falls to zero at
# its cutoff, and would hide an edge that came closer.
LEAST_GAP = 1.1
WIDEST_GAP = 1.5  # no more is needed, as on a complete graph
CLEARANCE = 1.005  # the shortest distance that is no edge, over the cutoff
TESTS = ("igwl_2", "wl", "igwl_3", "igwl_4", "directional")  # the likeliest to change comes first


def as_radius_graphs(pair: Pair) -> Pair | None:
    """The pair at the least cutoff that keeps its edges and lies in a gap between its distances.

    >>> from app.families.kchains import kchains
    >>> [graph.edge_index.shape[1] // 2 for graph in as_radius_graphs(kchains(4)).graphs]
    [5, 5]
    """
    longest = max(graph.edge_lengths().max() for graph in pair.graphs)
    furthest = WIDEST_GAP * longest
    distances = np.concatenate([connect(graph, furthest).edge_lengths() for graph in pair.graphs])
    distances = np.sort([longest, *distances[distances > longest], furthest])
    gaps = np.flatnonzero(distances[1:] > LEAST_GAP * distances[:-1])
    if not len(gaps):
        return None
    cutoff = float(distances[gaps[0] + 1]) / CLEARANCE
    first, second = pair.graphs
    return replace(pair, graphs=(connect(first, cutoff), connect(second, cutoff)))


def has_the_same_edges(pair: Pair, joined: Pair) -> bool:
    """Whether the cutoff added no edge. `joined` has all those of `pair`, so counting is enough."""
    both = zip(pair.graphs, joined.graphs, strict=True)
    return all(len(before.shift) == len(after.shift) for before, after in both)


def tests_the_same(pair: Pair, joined: Pair, group: str) -> bool:
    """Whether every test, and every tensor order, takes as many iterations on both."""
    if has_the_same_edges(pair, joined):
        return True
    before = Demands(pair, group)
    after = Demands(joined, group)
    if any(before.verdict(test) != after.verdict(test) for test in TESTS):
        return False
    return before.needs == after.needs


def scaled_to(joined: Pair, cutoff: float) -> Pair:
    """A pair of radius graphs, at the size at which `cutoff`, in Å, gives the same edges."""
    first, second = joined.graphs
    return replace(joined, graphs=(_scaled_graph(first, cutoff), _scaled_graph(second, cutoff)))


def _scaled_graph(graph: Graph, cutoff: float) -> Graph:
    factor = cutoff / (graph.cutoff or cutoff)
    return replace(scaled(graph, factor), cutoff=cutoff)


def for_cutoff(pair: Pair, cutoff: float | None, group: str = "SO3") -> Pair:
    """Scale a made-up pair so that it tests the same on a model's own graph.

    Args:
        pair: With the edges of its construction.
        cutoff: The model's, in Å. None if it takes the given edges.
        group: Under which the oracle's verdicts must stay the same.

    Returns:
        The scaled pair, or the pair as it is if no size serves.
    """
    if cutoff is None or pair.oriented:
        return pair
    joined = as_radius_graphs(pair)
    if joined is None or not tests_the_same(pair, joined, group):
        return pair
    return scaled_to(joined, cutoff)
