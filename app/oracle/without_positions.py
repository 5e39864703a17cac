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

EFFORT = 200_000  # pairs of nodes that are tried


class _Matcher(GraphMatcher):
    tried = 0

    def syntactic_feasibility(self, one: int, other: int) -> bool:
        self.tried += 1
        if self.tried > EFFORT:
            raise TooCostly
        return self.G1.nodes[one] == self.G2.nodes[other] and super().syntactic_feasibility(
            one, other
        )


def node_invariants(graphs: list[Graph]) -> list[Array]:
    """Colours that every isomorphism keeps. They spare the search on most regular graphs."""
    joint = JointGraph(graphs, "O3", 0.0)
    *_, colours = wl(joint)
    with suppress(InputError):  # too dense
        *_, finer = nwl(joint, 3, 1)
        colours = combine(colours, finer)
    return np.split(colours, joint.offsets[1:-1])


def are_isomorphic(a: Graph, b: Graph, invariants: list[Array] | None = None) -> bool | None:
    """None where the search gives up."""
    first, second = invariants or node_invariants([a, b])
    if not np.array_equal(np.sort(first), np.sort(second)):
        return False
    in_order = np.argsort(second, kind="stable")[np.argsort(np.argsort(first, kind="stable"))]
    if same_edges(in_order[a.edge_index], b.edge_index):  # as where no two nodes are alike
        return True
    try:
        return _Matcher(_coloured(a, first), _coloured(b, second)).is_isomorphic()
    except TooCostly:
        return None


def _coloured(graph: Graph, colours: Array) -> nx.Graph:
    coloured = nx.Graph()
    coloured.add_nodes_from((node, {"colour": one}) for node, one in enumerate(colours.tolist()))
    coloured.add_edges_from(graph.edge_index.T.tolist())
    return coloured
