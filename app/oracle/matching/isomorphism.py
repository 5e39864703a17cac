"""Geometric isomorphism: a relabelling and a rigid motion that superimpose two graphs."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from app.geometry.graph import Array, Graph
from app.oracle.matching.alignment import Alignment, alignments
from app.oracle.matching.cell import CrystalCell
from app.oracle.matching.cloud import clouds
from app.oracle.matching.crystal import crystal_alignments


def isomorphism(
    a: Graph, b: Graph, group: str, tolerance: float, attempts: int | None = None
) -> Alignment | None:
    """Superimpose `a` on `b`, so that types, edges, node vectors and cells all match.

    Args:
        a: The graph that moves.
        b: The graph that stays.
        group: `"O3"` to allow reflections, or `"SO3"`.
        tolerance: How far an atom may end from its partner, in Å.
        attempts: How many candidates to try, for hints that need not be exhaustive.

    Returns:
        An alignment, without a reflection if there is such a one. None if the graphs differ.
    """
    return next(isomorphisms(a, b, group, tolerance, attempts), None)


def isomorphisms(
    a: Graph, b: Graph, group: str, tolerance: float, attempts: int | None = None
) -> Iterator[Alignment]:
    """Find every `isomorphism`, some more than once."""
    if a.periodic and b.periodic:
        yield from crystal_alignments(CrystalCell(a), CrystalCell(b), group, tolerance, attempts)
    if a.periodic or b.periodic:
        return
    cloud_a, cloud_b = clouds(a, b)
    # Edges from a cutoff follow from the positions, and any that differ are due to rounding.
    same_cutoff = a.cutoff is not None and a.cutoff == b.cutoff
    if not same_cutoff and a.edge_index.shape != b.edge_index.shape:
        return
    for fit in alignments(cloud_a, cloud_b, group, tolerance, attempts):
        if same_cutoff or same_edges(fit.mapping[a.edge_index], b.edge_index):
            yield fit
            continue
        mapping = _swap_twins(a, b, fit.mapping, cloud_b.sites(tolerance))
        if mapping is not None:
            yield replace(fit, mapping=mapping)


def same_edges(first: Array, second: Array) -> bool:
    """Whether two lists `[2, edges]` hold the same edges, in any order."""
    return np.array_equal(_sorted_keys(first), _sorted_keys(second))


def _sorted_keys(edges: Array) -> Array:
    start, end = edges
    return np.sort(start << 32 | end)


def _swap_twins(a: Graph, b: Graph, mapping: Array, sites: Array) -> Array | None:
    """Geometry cannot tell coincident nodes apart, so their edges decide who is whose partner."""
    has_twins = sites.max() + 1 < len(sites)
    if not has_twins:
        return None
    import networkx as nx  # it is slow to import, and seldom needed

    labelled = []
    for graph, site_of in ((a, sites[mapping]), (b, sites)):
        network = nx.Graph(graph.edge_index.T.tolist())
        for node, site in enumerate(site_of.tolist()):
            network.add_node(node, site=site)
        labelled.append(network)
    partner_of = nx.vf2pp_isomorphism(*labelled, node_label="site")
    if partner_of is None:
        return None
    return np.array([partner_of[node] for node in range(len(a))])
