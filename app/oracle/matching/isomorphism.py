"""Geometric isomorphism: one relabelling and one rigid motion that lay a graph on another."""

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
    """An isomorphism, without a reflection if there is one."""
    return next(isomorphisms(a, b, group, tolerance, attempts), None)


def isomorphisms(
    a: Graph, b: Graph, group: str, tolerance: float, attempts: int | None = None
) -> Iterator[Alignment]:
    if a.periodic and b.periodic:
        yield from crystal_alignments(CrystalCell(a), CrystalCell(b), group, tolerance, attempts)
    if a.periodic or b.periodic:
        return
    first, second = clouds(a, b)
    # Edges from a cutoff follow from the positions, and any that differ are due to rounding.
    same_cutoff = a.cutoff is not None and a.cutoff == b.cutoff
    if not same_cutoff and a.edge_index.shape != b.edge_index.shape:
        return
    for fit in alignments(first, second, group, tolerance, attempts):
        if same_cutoff or same_edges(fit.mapping[a.edge_index], b.edge_index):
            yield fit
        elif (mapping := _swap_twins(a, b, fit.mapping, second.sites(tolerance))) is not None:
            yield replace(fit, mapping=mapping)


def same_edges(edges: Array, others: Array) -> bool:
    first, second = (np.sort(start << 32 | end) for start, end in (edges, others))
    return np.array_equal(first, second)


def _swap_twins(a: Graph, b: Graph, mapping: Array, sites: Array) -> Array | None:
    """Geometry cannot tell coincident nodes apart, so their edges decide who is whose partner."""
    if sites.max() + 1 == len(sites):
        return None
    import networkx as nx

    graphs = [nx.Graph(graph.edge_index.T.tolist()) for graph in (a, b)]
    for graph, labels in zip(graphs, (sites[mapping], sites), strict=True):
        graph.add_nodes_from((node, {"site": site}) for node, site in enumerate(labels.tolist()))
    found = nx.vf2pp_isomorphism(*graphs, node_label="site")
    return None if found is None else np.array([found[node] for node in range(len(a))])
