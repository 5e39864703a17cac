"""Several graphs side by side, so that one test colours them all."""

from collections.abc import Hashable, Sequence
from functools import cached_property

import numpy as np

from app.geometry.graph import Array, Graph, lengths, ranges, starts
from app.oracle.colours.closeness import PROFILE_SIZE, link_rows, sort_within
from app.oracle.colours.hashing import combine, multisets

MAX_TUPLES = 10_000_000
KEPT_COLOURS = 20_000_000  # of one test; any more would only speed GWL up
PERIODIC_DEPTH = 4  # how far GWL follows a crystal, whose balls never stop growing


class TooCostly(Exception):
    """A test would need too much memory on these graphs, and stays undecided."""


class JointGraph:
    """The disjoint union of graphs, with the group and tolerance under which they are compared."""

    def __init__(
        self,
        graphs: Sequence[Graph],
        group: str,
        tolerance: float,
        periodic_depth: int = PERIODIC_DEPTH,
    ) -> None:
        self.graphs, self.group, self.tolerance = graphs, group, tolerance
        self.periodic_depth = periodic_depth
        self.history: dict[Hashable, list[Array]] = {}  # node colours, by test and iteration
        self.periodic = any(graph.periodic for graph in graphs)
        self.has_positions = graphs[0].has_positions
        sizes = [len(graph) for graph in graphs]
        self.offsets = np.cumsum([0, *sizes])
        self.size = int(self.offsets[-1])
        self.graph_of = np.repeat(np.arange(len(graphs)), sizes)
        self.z = np.concatenate([graph.z for graph in graphs])
        self.centre, self.neighbour = np.hstack(
            [graph.edge_index + first for graph, first in zip(graphs, self.offsets, strict=False)]
        )
        self.degree = np.bincount(self.centre, minlength=self.size)
        self.first_edge = starts(self.degree)

    @cached_property
    def edge_vectors(self) -> Array:
        return np.concatenate([graph.edge_vectors() for graph in self.graphs])

    @cached_property
    def vectors(self) -> Array | None:
        if all(graph.vectors is None for graph in self.graphs):
            return None
        return np.concatenate([graph.vectors_or_zeros() for graph in self.graphs])

    @cached_property
    def distance_classes(self) -> Array:
        """Nodes with the same neighbour types at about the same distances.

        Every geometric test sees at least this much, so it need compare real numbers only within
        a class. That keeps the unrelated distances of a large structure from linking up.
        """
        types = combine(self.z, self.from_neighbours(combine(self.z)))
        distances = lengths(self.edge_vectors)
        ranked = np.append(distances[sort_within(self.centre, distances)], 0.0)
        ranks = np.arange(PROFILE_SIZE) * (self.degree[:, None] - 1) // (PROFILE_SIZE - 1)
        picks = np.where(self.degree[:, None] > 0, self.first_edge[:, None] + ranks, -1)
        return link_rows(types, ranked[picks], 2 * self.tolerance)

    def part(self, members: Array) -> tuple["JointGraph", Array]:
        """Some of the graphs, and the numbers that their nodes have here."""
        graphs = [self.graphs[i] for i in members]
        nodes = np.concatenate([np.arange(*self.offsets[i : i + 2]) for i in members])
        return JointGraph(graphs, self.group, self.tolerance, self.periodic_depth), nodes

    def remember(self, test: Hashable, colours: Array) -> None:
        kept = self.history.setdefault(test, [])
        if len(kept) * self.size < KEPT_COLOURS:
            kept.append(colours)

    def gather(self, edge_hashes: Array) -> Array:
        """Hash the multiset on each node's edges."""
        return multisets(edge_hashes, self.centre, self.size)

    def from_neighbours(self, node_hashes: Array) -> Array:
        return self.gather(node_hashes[self.neighbour])

    def graph_colours(self, node_colours: Array) -> Array:
        """Hash each graph's multiset of node colours."""
        return multisets(combine(node_colours), self.graph_of, len(self.graphs))

    def edge_tuples(self, size: int) -> list[Array]:
        """All ordered tuples of edges that leave one node, repeats allowed, as `size` columns."""
        if size > 1 and (self.degree.astype(float) ** size).sum() > MAX_TUPLES:
            raise TooCostly
        columns = [np.arange(len(self.centre))]
        for _ in range(size - 1):
            node = self.centre[columns[0]]
            repeats = self.degree[node]
            columns = [np.repeat(column, repeats) for column in columns]
            columns.append(ranges(self.first_edge[node], repeats))
        return columns
