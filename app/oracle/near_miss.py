"""Structures that miss each other by a few tolerances, as the last frames of a relaxation do.

They are different structures, and their distances differ, but by about the tolerance. At that scale
every neighbourhood almost matches many others, in many ways, and the tests would try them all. So
the tests run at the scale of the difference, where distances settle it at once.
"""

from collections.abc import Sequence

import numpy as np

from app.geometry.graph import MAX_COORDINATE, Array, Graph
from app.geometry.pieces import pieces
from app.oracle.matching.alignment import Alignment
from app.oracle.matching.isomorphism import isomorphism

NEAR = 32  # tolerances; twice the slack with which an alignment pairs points up
LOOSEST = 0.3  # Å; about as far as one conformation stretches
EFFORT = 20_000  # atoms times attempts, for a loose alignment
BRACED_DEGREE = 4  # neighbours an atom, on average; a chain or a ring, which can bend, has 2
BRACED_RESOLUTION = 100  # a braced structure shows a miss in lengths this much below the tolerance
RESOLVED = 64  # times the tests' tolerance, so that close values cannot link across the difference


def near_limit(tolerance: float) -> float:
    """The distance in Å up to which two structures are a near miss, at a `tolerance` in Å."""
    return min(NEAR * tolerance, LOOSEST)


def loose_alignment(a: Graph, b: Graph, limit: float) -> Alignment | None:
    """Try, with bounded effort, to superimpose `a` on `b` or its mirror image within `limit` Å."""
    return isomorphism(a, b, "O3", limit, attempts=max(2, EFFORT // len(a)))


def resolving_tolerance(a: Graph, b: Graph, tolerance: float) -> float:
    """Choose the tolerance, in Å, for the tests on two graphs that are not isomorphic.

    It is the given one, unless they are a near miss.
    """
    limit = near_limit(tolerance)
    if limit <= tolerance:
        return tolerance
    difference = np.ptp(sorted_lengths([a, b]), axis=0).max(initial=0)
    if difference <= least_difference(tolerance, braced=True) or difference > 2 * limit:
        return tolerance
    if difference <= least_difference(tolerance, braced=False):
        for graph in (a, b):
            if not is_braced(len(graph), graph.edge_index.shape[1], pieces(graph).is_whole):
                return tolerance
    if loose_alignment(a, b, limit) is None:
        return tolerance
    return min(tolerance, difference / RESOLVED)


def is_braced(atoms: Array | int, edges: Array | int, is_whole: Array | bool) -> Array:
    """Whether a structure has so many edges that hardly any move keeps all their lengths.

    Args:
        atoms: Their number, or `[structures]` of those.
        edges: Their number, counted in both directions.
        is_whole: Whether the edges join it into one piece.
    """
    return is_whole & (edges >= atoms * np.minimum(BRACED_DEGREE, atoms - 1))


def least_difference(tolerance: float, braced: bool) -> float:
    """The least difference in an edge's length that counts, in Å.

    Where a part can rotate about a hinge unseen, rounding must not count as the difference.
    """
    if braced:
        return tolerance / BRACED_RESOLUTION
    return tolerance


def sorted_lengths(graphs: Sequence[Graph]) -> Array:
    """The edge lengths in order: `[graphs, edges]` in Å. A missing edge counts as the cutoff."""
    reach = min(graph.cutoff or MAX_COORDINATE for graph in graphs)
    most_edges = max(graph.edge_index.shape[1] for graph in graphs)
    table = np.full((len(graphs), most_edges), reach, float)
    for row, graph in zip(table, graphs, strict=True):
        distances = np.sort(graph.edge_lengths())
        row[: len(distances)] = distances.clip(max=reach)
    return table
