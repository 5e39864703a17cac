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
    """The nodes within some hops of a root: all that the root can know after as many layers.

    Attributes:
        nodes: `[nodes]`, their numbers in the graph.
        root: The root's index in `nodes`.
        edges: `[2, edges]`, as indices in `nodes`. They start less than `depth` hops from the root.
        cloud: The positions, with one point for twins, which are nodes that coincide.
        point_of: `[nodes]`, each node's point in the cloud.
        depth: The number of hops.
        whole: Whether it has stopped growing.
    """

    nodes: Array
    root: int
    edges: Array
    cloud: Cloud
    point_of: Array
    depth: int
    whole: bool

    @property
    def has_twins(self) -> bool:
        """Whether some of its nodes coincide."""
        return len(self.cloud) < len(self.nodes)

    @cached_property
    def from_root(self) -> Array:
        """The sorted distances in Å. They tell more than those from the centroid of a sphere."""
        points = self.cloud.arms[:, 0]
        return np.sort(lengths(points - points[self.point_of[self.root]]))


class Balls:
    """Cuts balls out of one graph."""

    def __init__(self, graph: Graph, depth: int, tolerance: float, with_vectors: bool) -> None:
        """Prepare a graph, and unroll it if it is periodic.

        Args:
            graph: A molecule or crystal, with its edges.
            depth: The most hops that will be asked for.
            tolerance: Nodes that are this close, in Å, are twins.
            with_vectors: Whether the balls have node vectors. Missing ones count as zero.
        """
        self.size = len(graph)
        if with_vectors:
            graph = replace(graph, vectors=graph.vectors_or_zeros())
        else:
            graph = replace(graph, vectors=None)
        if graph.periodic:
            graph = _unrolled(graph, depth)
        self.graph = graph
        self.first_root = (len(graph) - self.size) // 2  # the middle cell
        ones = np.ones(graph.edge_index.shape[1])
        shape = (len(graph), len(graph))
        self.adjacency = csr_array((ones, graph.edge_index.astype(np.int32)), shape)
        self.sites = Cloud(graph.z, graph.pos, graph.vectors).sites(tolerance)
        self.has_twins = self.sites.max() + 1 < len(graph)

    def around(self, node: int, depth: int) -> Ball:
        """The ball of `depth` hops around a node of the original graph."""
        graph = self.graph
        root = self.first_root + node
        hops = dijkstra(self.adjacency, indices=root, limit=depth)
        is_inside = hops <= depth
        nodes = np.flatnonzero(is_inside)
        index_in_ball = np.cumsum(is_inside) - 1
        # The root never hears of an edge between two nodes of the outermost layer.
        is_heard = (hops < depth)[graph.edge_index[0]]
        edges = index_in_ball[graph.edge_index.compress(is_heard, axis=1)]

        if self.has_twins:
            _, first, point_of = np.unique(
                self.sites[nodes], return_index=True, return_inverse=True
            )
            points = nodes[first]
        else:
            point_of = np.arange(len(nodes))
            points = nodes
        vectors = None
        if graph.vectors is not None:
            vectors = graph.vectors[points]
        root_index = index_in_ball[root]
        pos = graph.pos.take(points, axis=0)
        cloud = Cloud(graph.z[points], pos, vectors, root=point_of[root_index])
        whole = hops[nodes].max() < depth
        return Ball(nodes - self.first_root, root_index, edges, cloud, point_of, depth, whole)


def congruence(a: Ball, b: Ball, group: str, tolerance: float) -> Array | None:
    """Superimpose two balls within `tolerance` Å, so that their roots and their edges match.

    Returns:
        `[points]`, the partner in `b`'s cloud of each point of `a`'s. None if the balls differ.
    """
    if len(a.cloud) != len(b.cloud):
        return None
    if np.abs(a.from_root - b.from_root).max() > 2 * tolerance:
        return None
    for fit in alignments(a.cloud, b.cloud, group, tolerance):
        partner_of_node = fit.mapping[a.point_of]
        if a.has_twins or b.has_twins:
            rounds = min(a.depth, len(a.nodes) + len(b.nodes))
            if _tree_hash(a, partner_of_node, rounds) == _tree_hash(b, b.point_of, rounds):
                return fit.mapping
        elif same_edges(partner_of_node[a.edges], b.point_of[b.edges]):
            return fit.mapping
    return None


def _tree_hash(ball: Ball, point_of: Array, rounds: int) -> int:
    """Hash the tree of walks from the root, for balls whose nodes share points."""
    start, end = ball.edges
    colours = combine(point_of)
    for _ in range(rounds):
        neighbours = multisets(combine(colours)[end], start, len(colours))
        colours = combine(colours, neighbours)
    return int(colours[ball.root])


def _unrolled(graph: Graph, depth: int) -> Graph:
    """A finite block of cells that holds every ball around the middle one."""
    extent = cells_within(graph.lattice, depth * graph.edge_lengths().max(initial=0))
    if np.prod(2.0 * extent + 1) * graph.edge_index.shape[1] > MAX_EDGES:
        raise InputError(
            f"Following this periodic structure for {depth} hops takes more than {MAX_EDGES:,} "
            "edges, which is the limit. Use fewer --layers or a smaller --cutoff."
        )
    cells = images(extent)
    cells_crossed = np.round(fractional(graph.shift, graph.lattice)).astype(int)
    reached = cells[:, None] + cells_crossed  # [cells, edges, periodic directions]
    start_cell, edge = np.nonzero((np.abs(reached) <= extent).all(axis=2))
    from_corner = reached[start_cell, edge] + extent
    end_cell = np.ravel_multi_index(tuple(from_corner.T), tuple(2 * extent + 1))
    start, end = graph.edge_index[:, edge]
    edge_index = np.stack([start_cell * len(graph) + start, end_cell * len(graph) + end])

    pos = ((cells @ graph.lattice)[:, None] + graph.pos).reshape(-1, 3)
    vectors = None
    if graph.vectors is not None:
        vectors = np.tile(graph.vectors, (len(cells), 1))
    return Graph(np.tile(graph.z, len(cells)), pos, edge_index, vectors=vectors)
