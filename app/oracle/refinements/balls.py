"""Rooted t-hop balls, whose congruence classes are the GWL colours."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from app.errors import InputError
from app.geometry.graph import Array, Graph, lengths
from app.geometry.lattice import cells_within, fractional, images
from app.geometry.neighbours import MAX_EDGES
from app.oracle.colours.hashing import combine, multisets
from app.oracle.matching.alignment import alignments
from app.oracle.matching.cloud import Cloud
from app.oracle.matching.isomorphism import same_edges


@dataclass(frozen=True)
class Ball:
    nodes: Array  # their numbers in the graph
    root: int  # a place in `nodes`, as are the entries of `edges`
    edges: Array  # those that leave a node inside the outermost shell
    cloud: Cloud  # one point for nodes that coincide
    point_of: Array  # each node's place in the cloud
    depth: int
    whole: bool  # it has stopped growing

    @property
    def has_twins(self) -> bool:
        return len(self.cloud) < len(self.nodes)

    @cached_property
    def from_root(self) -> Array:
        """The sorted distances. On a sphere, those from the centre are all the same."""
        points = self.cloud.arms[:, 0]
        return np.sort(lengths(points - points[self.point_of[self.root]]))


class Balls:
    """Cuts balls of up to `depth` hops out of one graph."""

    def __init__(self, graph: Graph, depth: int, tolerance: float, with_vectors: bool) -> None:
        graph = replace(graph, vectors=graph.vectors_or_zeros() if with_vectors else None)
        self.size = len(graph)
        self.graph = graph = _unrolled(graph, depth) if graph.periodic else graph
        self.first_root = (len(graph) - self.size) // 2  # the middle cell
        ones = np.ones(graph.edge_index.shape[1])
        self.adjacency = csr_array((ones, graph.edge_index.astype(np.int32)), (len(graph),) * 2)
        self.sites = Cloud(graph.z, graph.pos, graph.vectors).sites(tolerance)
        self.has_twins = self.sites.max() + 1 < len(graph)

    def around(self, node: int, depth: int) -> Ball:
        graph, root = self.graph, self.first_root + node
        hops = dijkstra(self.adjacency, indices=root, limit=depth)
        inside = hops <= depth
        nodes, place = np.flatnonzero(inside), np.cumsum(inside) - 1
        edges = place[graph.edge_index.compress((hops < depth)[graph.edge_index[0]], axis=1)]
        points, point_of = nodes, np.arange(len(nodes))
        if self.has_twins:
            _, first, point_of = np.unique(self.sites[nodes], True, True)
            points = nodes[first]
        vectors = None if graph.vectors is None else graph.vectors[points]
        cloud = Cloud(
            graph.z[points], graph.pos.take(points, axis=0), vectors, point_of[place[root]]
        )
        whole = hops[nodes].max() < depth
        return Ball(nodes - self.first_root, place[root], edges, cloud, point_of, depth, whole)


def congruence(a: Ball, b: Ball, group: str, tolerance: float) -> Array | None:
    """The map of points under which one group element aligns the two balls' depth-t trees."""
    if len(a.cloud) != len(b.cloud) or np.abs(a.from_root - b.from_root).max() > 2 * tolerance:
        return None
    for fit in alignments(a.cloud, b.cloud, group, tolerance):
        if a.has_twins or b.has_twins:
            rounds = min(a.depth, len(a.nodes) + len(b.nodes))
            if _tree(a, fit.mapping[a.point_of], rounds) == _tree(b, b.point_of, rounds):
                return fit.mapping
        elif same_edges(fit.mapping[a.point_of][a.edges], b.point_of[b.edges]):
            return fit.mapping
    return None


def _tree(ball: Ball, places: Array, rounds: int) -> int:
    """Hash the tree of walks from the root, for balls whose nodes share places."""
    colours, (start, end) = combine(places), ball.edges
    for _ in range(rounds):
        colours = combine(colours, multisets(combine(colours)[end], start, len(colours)))
    return int(colours[ball.root])


def _unrolled(graph: Graph, depth: int) -> Graph:
    """A finite block of cells that holds every ball around the middle one."""
    extent = cells_within(graph.lattice, depth * graph.edge_lengths().max(initial=0))
    if np.prod(2.0 * extent + 1) * graph.edge_index.shape[1] > MAX_EDGES:
        raise InputError(
            f"Following this periodic structure for {depth} hops takes more than {MAX_EDGES:,} "
            "edges, which is the limit. Use fewer --layers or a smaller --cutoff."
        )
    cells, (start, end) = images(extent), graph.edge_index
    reached = cells[:, None] + np.round(fractional(graph.shift, graph.lattice)).astype(int)
    cell, edge = np.nonzero((np.abs(reached) <= extent).all(axis=2))
    end_cell = np.ravel_multi_index(tuple((reached[cell, edge] + extent).T), tuple(2 * extent + 1))
    return Graph(
        z=np.tile(graph.z, len(cells)),
        pos=((cells @ graph.lattice)[:, None] + graph.pos).reshape(-1, 3),
        edge_index=np.stack([cell * len(graph) + start[edge], end_cell * len(graph) + end[edge]]),
        vectors=None if graph.vectors is None else np.tile(graph.vectors, (len(cells), 1)),
    )
