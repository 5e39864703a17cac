"""How far apart two structures are, whatever their cells and edges."""

import numpy as np

from app.geometry.graph import Graph
from app.geometry.neighbours import Cutoff, connect
from app.geometry.pieces import boxed_molecule, pieces
from app.oracle.matching.alignment import alignments
from app.oracle.matching.cell import CrystalCell
from app.oracle.matching.cloud import clouds
from app.oracle.matching.crystal import crystal_distance


def molecule_distance(a: Graph, b: Graph, group: str, limit: float, enough: float) -> float:
    """The largest move of an atom after the best fit, or infinity above `limit`."""
    first, second = clouds(a, b)
    best = np.inf
    for fit in alignments(first, second, group, limit):
        if (best := min(best, fit.error)) <= enough:
            break
    return best


def same_structure(a: Graph, b: Graph, group: str, rule: Cutoff) -> bool:
    """One crystal in two cells, or one molecule in any box whose images are out of reach.

    >>> chain = Graph.from_arrays([1], [[0, 0, 0]], lattice=[[1, 0, 0]])
    >>> doubled = Graph.from_arrays([1, 1], [[0, 0, 0], [0, 1, 0]], lattice=[[0, 2, 0]])
    >>> same_structure(chain, doubled, "O3", Cutoff(1.5, 1e-4))
    True
    """
    limit = rule.tolerance
    if (
        a.periodic
        and b.periodic
        and crystal_distance(CrystalCell(a), CrystalCell(b), group, limit, limit) <= limit
    ):
        return True
    first, second = (_as_molecule(graph, rule) for graph in (a, b))
    if first is None or second is None:
        return False
    return molecule_distance(first, second, group, limit, limit) <= limit


def _as_molecule(graph: Graph, rule: Cutoff) -> Graph | None:
    if not graph.periodic:
        return graph
    connected = connect(graph, rule.least_reach)
    return boxed_molecule(graph, connected, pieces(connected))
