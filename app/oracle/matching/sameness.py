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
    """Measure the distance of two molecules: the largest move of an atom after the best fit.

    Args:
        a: One molecule.
        b: The other.
        group: `"O3"` to allow reflections, or `"SO3"`.
        limit: The largest distance of interest, in Å.
        enough: The search ends at the first distance that is this small, in Å.

    Returns:
        The distance in Å, or infinity above `limit`.
    """
    cloud_a, cloud_b = clouds(a, b)
    best = np.inf
    for fit in alignments(cloud_a, cloud_b, group, limit):
        best = min(best, fit.error)
        if best <= enough:
            break
    return best


def same_structure(a: Graph, b: Graph, group: str, rule: Cutoff) -> bool:
    """Whether `a` and `b` are one crystal in two cells, or one molecule in any box.

    `rule` gives the tolerance, and the cutoff beyond which a boxed molecule's images must lie.

    >>> chain = Graph.from_arrays([1], [[0, 0, 0]], lattice=[[1, 0, 0]])
    >>> doubled = Graph.from_arrays([1, 1], [[0, 0, 0], [0, 1, 0]], lattice=[[0, 2, 0]])
    >>> same_structure(chain, doubled, "O3", Cutoff(1.5, 1e-4))
    True
    """
    limit = rule.tolerance
    if a.periodic and b.periodic:
        distance = crystal_distance(CrystalCell(a), CrystalCell(b), group, limit, enough=limit)
        if distance <= limit:
            return True
    molecule_a = _as_molecule(a, rule)
    molecule_b = _as_molecule(b, rule)
    if molecule_a is None or molecule_b is None:
        return False
    return molecule_distance(molecule_a, molecule_b, group, limit, enough=limit) <= limit


def _as_molecule(graph: Graph, rule: Cutoff) -> Graph | None:
    if not graph.periodic:
        return graph
    connected = connect(graph, rule.least_reach)
    return boxed_molecule(graph, connected, pieces(connected))
