"""Isomorphism of graphs without positions, by networkx's VF2 within a fixed effort."""

from contextlib import suppress

import networkx as nx
import numpy as np
from networkx.algorithms.isomorphism import GraphMatcher

from app.errors import InputError
from app.geometry.graph import Array, Graph
from app.oracle.colours.hashing import combine
from app.oracle.colours.joint import JointGraph, TooCostly
from app.oracle.matching.isomorphism import same_edges
from app.oracle.refinements.nwl import nwl
from app.oracle.refinements.wl import wl

EFFORT = 200_000  # pairs of nodes that are tried; the search can take exponential time


class _BoundedMatcher(GraphMatcher):
    """VF2 that pairs only nodes of one colour, and gives up after `EFFORT` tries."""

    tried = 0

    def syntactic_feasibility(self, first_node: int, second_node: int) -> bool:
        self.tried += 1
        if self.tried > EFFORT:
            raise TooCostly
        if self.G1.nodes[first_node] != self.G2.nodes[second_node]:
            return False
        return super().syntactic_feasibility(first_node, second_node)


def node_invariants(graphs: list[Graph]) -> list[Array]:
    """For each graph, colours `[nodes]` that every isomorphism keeps.

    They spare the search on most regular graphs.
    """
    joint = JointGraph(graphs, "O3", 0.0)
    *_, colours = wl(joint)
    with suppress(InputError):  # too dense
        *_, finer = nwl(joint, t=3, d=1)
        colours = combine(colours, finer)
    return np.split(colours, joint.offsets[1:-1])


def are_isomorphic(a: Graph, b: Graph, invariants: list[Array] | None = None) -> bool | None:
    """Whether a relabelling that keeps types and edges makes one graph the other.

    Args:
        a: One graph.
        b: The other.
        invariants: Their `node_invariants`, if those are known already.

    Returns:
        None where the search gives up.
    """
    if invariants is None:
        invariants = node_invariants([a, b])
    colours_a, colours_b = invariants
    if not np.array_equal(np.sort(colours_a), np.sort(colours_b)):
        return False

    # Pair the nodes in the order of their colours. That is right where no two nodes are alike.
    mapping = np.empty(len(a), int)
    mapping[np.argsort(colours_a, kind="stable")] = np.argsort(colours_b, kind="stable")
    if same_edges(mapping[a.edge_index], b.edge_index):
        return True
    try:
        return _BoundedMatcher(_coloured(a, colours_a), _coloured(b, colours_b)).is_isomorphic()
    except TooCostly:
        return None


def _coloured(graph: Graph, colours: Array) -> nx.Graph:
    coloured = nx.Graph()
    for node, colour in enumerate(colours.tolist()):
        coloured.add_node(node, colour=colour)
    coloured.add_edges_from(graph.edge_index.T.tolist())
    return coloured
