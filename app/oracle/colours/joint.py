"""Several graphs side by side, so that one test colours them all."""

from collections.abc import Hashable, Sequence
from functools import cached_property

import numpy as np

from app.geometry.graph import Array, Graph, lengths, ranges, starts
from app.oracle.colours.closeness import PROFILE_SIZE, link_rows, sort_within
from app.oracle.colours.hashing import combine, multisets

MAX_TUPLES = 10_000_000  # of edges; a test that needs more would exhaust a laptop's memory
KEPT_COLOURS = 20_000_000  # of one test; any more would only speed GWL up
PERIODIC_DEPTH = 4  # how far GWL follows a crystal, whose balls never stop growing


class TooCostly(Exception):
    """A test would need too much memory on these graphs, and stays undecided."""


class JointGraph:
    """The disjoint union of graphs, with the group and tolerance under which they are compared.

    Nodes and edges are numbered through all the graphs.

    Attributes:
        graphs: The graphs, with their edges.
        group: `"O3"` or `"SO3"`.
        tolerance: By how many Å an atom may be off.
        periodic_depth: How many iterations GWL follows a crystal.
        size: The number of nodes.
        offsets: `[graphs + 1]`, the first node of each graph, and then `size`.
        graph_of: `[nodes]`, the graph to which each node belongs.
        z: `[nodes]`, the types.
        centre: `[edges]`, the node at which each edge starts, in ascending order.
        neighbour: `[edges]`, the node at which it ends.
        degree: `[nodes]`, how many edges start at each node.
        first_edge: `[nodes]`, the first of those.
        history: The node colours of the tests that have run, by test and iteration.
    """

    def __init__(
        self,
        graphs: Sequence[Graph],
        group: str,
        tolerance: float,
        periodic_depth: int = PERIODIC_DEPTH,
    ) -> None:
        self.graphs = graphs
        self.group = group
        self.tolerance = tolerance
        self.periodic_depth = periodic_depth
        self.periodic = any(graph.periodic for graph in graphs)
        self.has_positions = graphs[0].has_positions
        self.history: dict[Hashable, list[Array]] = {}

        sizes = [len(graph) for graph in graphs]
        self.offsets = np.cumsum([0, *sizes])
        self.size = int(self.offsets[-1])
        self.graph_of = np.repeat(np.arange(len(graphs)), sizes)
        self.z = np.concatenate([graph.z for graph in graphs])

        edges = []
        for graph, first_node in zip(graphs, self.offsets[:-1], strict=True):
            edges.append(graph.edge_index + first_node)
        self.centre, self.neighbour = np.hstack(edges)
        self.degree = np.bincount(self.centre, minlength=self.size)
        self.first_edge = starts(self.degree)

    @cached_property
    def edge_vectors(self) -> Array:
        """`[edges, 3]` in Å, from each centre to its neighbour."""
        return np.concatenate([graph.edge_vectors() for graph in self.graphs])

    @cached_property
    def vectors(self) -> Array | None:
        """The node vectors `[nodes, 3]`, or None if no graph has any."""
        if all(graph.vectors is None for graph in self.graphs):
            return None
        return np.concatenate([graph.vectors_or_zeros() for graph in self.graphs])

    @cached_property
    def distance_classes(self) -> Array:
        """Labels `[nodes]`, equal for the same neighbour types at about the same distances.

        Every geometric test sees at least this much, so it need compare real numbers only within
        a class. That keeps the unrelated distances of a large structure from linking up.
        """
        types = combine(self.z, self.from_neighbours(combine(self.z)))
        distances = lengths(self.edge_vectors)
        sorted_distances = distances[sort_within(self.centre, distances)]
        padded = np.append(sorted_distances, 0.0)  # a node without edges picks this zero
        ranks = np.arange(PROFILE_SIZE) * (self.degree[:, None] - 1) // (PROFILE_SIZE - 1)
        picks = np.where(self.degree[:, None] > 0, self.first_edge[:, None] + ranks, -1)
        return link_rows(types, padded[picks], 2 * self.tolerance)

    def part(self, members: Array) -> tuple["JointGraph", Array]:
        """The union of the graphs numbered `members`, and the numbers that its nodes have here."""
        graphs = [self.graphs[member] for member in members]
        nodes = [np.arange(self.offsets[member], self.offsets[member + 1]) for member in members]
        joint = JointGraph(graphs, self.group, self.tolerance, self.periodic_depth)
        return joint, np.concatenate(nodes)

    def remember(self, test: Hashable, colours: Array) -> None:
        """Add the node colours of a test's next iteration to `history`, while there is room."""
        kept = self.history.setdefault(test, [])
        if len(kept) * self.size < KEPT_COLOURS:
            kept.append(colours)

    def gather(self, edge_hashes: Array) -> Array:
        """Hash the multiset on each node's edges: from `[edges]` to `[nodes]`."""
        return multisets(edge_hashes, self.centre, self.size)

    def from_neighbours(self, node_hashes: Array) -> Array:
        """Hash the multiset on each node's neighbours: from `[nodes]` to `[nodes]`."""
        return self.gather(node_hashes[self.neighbour])

    def graph_colours(self, node_colours: Array) -> Array:
        """Hash each graph's multiset of node colours: from `[nodes]` to `[graphs]`."""
        return multisets(combine(node_colours), self.graph_of, len(self.graphs))

    def compositions(self) -> Array:
        """Iteration 0 of every test, as a history `[1, graphs]`: each graph's multiset of types."""
        return self.graph_colours(self.z)[None]

    def separates_pair(self, node_colours: Array) -> bool:
        """Whether the two graphs of a pair have different multisets of these colours `[nodes]`."""
        first, second = self.graph_colours(node_colours)
        return bool(first != second)

    def edge_tuples(self, size: int) -> list[Array]:
        """List all ordered tuples of `size` edges that leave one node, with repeats allowed.

        Returns:
            For each place in a tuple, the numbers `[tuples]` of the edges that stand there.

        Raises:
            TooCostly: If there are more than `MAX_TUPLES`.
        """
        if size > 1 and (self.degree.astype(float) ** size).sum() > MAX_TUPLES:
            raise TooCostly
        columns = [np.arange(len(self.centre))]
        for _ in range(size - 1):
            # Extend each tuple so far by every edge of its node.
            node = self.centre[columns[0]]
            repeats = self.degree[node]
            columns = [np.repeat(column, repeats) for column in columns]
            columns.append(ranges(self.first_edge[node], repeats))
        return columns
