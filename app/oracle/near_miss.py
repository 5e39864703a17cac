"""Structures that miss each other by a few tolerances, as the last frames of a relaxation do.

They are different structures, and their distances differ, but by about the tolerance. At that scale
every neighbourhood almost matches many others, in many ways, and the tests would try them all. So
the tests run at the scale of the difference, where distances settle it at once.
"""

from collections.abc import Sequence

import numpy as np

from app.geometry.graph import MAX_COORDINATE, Array, Graph
from app.geometry.pieces import pieces
from app.oracle.matching.isomorphism import isomorphism

NEAR = 32  # tolerances
LOOSEST = 0.3  # Å; about as far as one conformation stretches
EFFORT = 20_000  # atoms times attempts, for a loose alignment
BRACED_DEGREE = 4


def near_limit(tolerance: float) -> float:
    return min(NEAR * tolerance, LOOSEST)


def resolving_tolerance(a: Graph, b: Graph, tolerance: float) -> float:
    """The tolerance for the tests on two graphs that are not isomorphic."""
    limit = near_limit(tolerance)
    difference = np.ptp(sorted_lengths([a, b]), axis=0).max(initial=0)
    if not least_difference(tolerance, braced=True) < difference <= 2 * limit or limit <= tolerance:
        return tolerance
    if difference <= least_difference(tolerance, braced=False) and not all(
        is_braced(len(graph), graph.edge_index.shape[1], pieces(graph).is_whole) for graph in (a, b)
    ):
        return tolerance
    is_near = isomorphism(a, b, "O3", limit, attempts=max(2, EFFORT // len(a))) is not None
    return min(tolerance, difference / 64) if is_near else tolerance


def is_braced(atoms: Array | int, edges: Array | int, is_whole: Array | bool) -> Array:
    """With this many edges, hardly any move keeps all their lengths."""
    return is_whole & (edges >= atoms * np.minimum(BRACED_DEGREE, atoms - 1))


def least_difference(tolerance: float, braced: bool) -> float:
    """Of an edge's length, that counts. Where a hinge can turn unseen, rounding must not."""
    return tolerance / 100 if braced else tolerance


def sorted_lengths(graphs: Sequence[Graph]) -> Array:
    """`[graphs, edges]`. An edge that one graph lacks counts as the cutoff."""
    reach = min(graph.cutoff or MAX_COORDINATE for graph in graphs)
    table = np.full((len(graphs), max(graph.edge_index.shape[1] for graph in graphs)), reach, float)
    for row, graph in zip(table, graphs, strict=True):
        row[: graph.edge_index.shape[1]] = np.sort(graph.edge_lengths()).clip(max=reach)
    return table
