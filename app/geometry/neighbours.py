"""Edges from a cutoff, with no cap on the number of neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from app.errors import InputError
from app.geometry.graph import Array, Graph, Pair
from app.geometry.lattice import cells_within, images, reduced, wrapped
from app.geometry.motion import scaled

DEFAULT_CUTOFF = 5.0  # Å; usual for potentials
CLOSEST = 0.7  # Å; about the bond of H₂
MAX_EDGES = 12_000_000  # directed, in one graph; more would exhaust a laptop's memory
FEW_PAIRS = 500_000  # up to here, all distances are computed faster than a tree is searched
ROUNDING = 1e-12  # relative; it keeps a periodic pair that lies right at the cutoff
MAX_STRETCH = 20  # tolerances by which the cutoff may move to reach a gap
CLEARANCE = 1e-3  # Å between a made-up distance and a cutoff; far above float32 rounding
STRETCH_FACTOR = 1.003  # carries a distance of 1 Å across that clearance in one step
SAMPLED_ATOMS = 100  # whose neighbours are counted, to estimate the number of edges


class TooManyEdges(InputError):
    """A cutoff would give more than `MAX_EDGES`."""

    def __init__(self, reason: float | str) -> None:
        """`reason` is the cutoff, or the whole message."""
        if not isinstance(reason, str):
            reason = (
                f"A cutoff of {reason:g} Å gives more than {MAX_EDGES:,} edges, which is the "
                "limit. Use a smaller --cutoff (data.cutoff in training)."
            )
        super().__init__(reason)


def connect(graph: Graph, cutoff: float) -> Graph:
    """Join all nodes, and all periodic images, that are at most `cutoff` Å apart.

    Returns:
        The graph with these edges in place of its own. A periodic graph also gets its shortest
        cell, and its atoms are wrapped into that.

    Raises:
        TooManyEdges: If they would not fit in memory.
    """
    if graph.periodic:
        return _connect_periodic(graph, cutoff)
    tree = cKDTree(graph.pos)
    _refuse_too_many_edges(tree, graph.pos, cutoff)
    low, high = tree.query_pairs(cutoff, output_type="ndarray").T
    # With its start in the upper 32 bits and its end in the lower, an edge sorts as one integer.
    keys = np.sort(np.concatenate([low << 32 | high, high << 32 | low]))
    edge_index = np.stack([keys >> 32, keys & 0xFFFFFFFF])
    return replace(graph, edge_index=edge_index, shift=np.zeros((len(keys), 3)), cutoff=cutoff)


def is_crowded(graph: Graph) -> bool:
    """Whether two atoms are closer than they get in any molecule."""
    return connect(graph, CLOSEST).edge_index.size > 0


@dataclass(frozen=True)
class Cutoff:
    """The one rule for neighbours, where rounding may put a distance on either side of `radius`.

    Edges reach one tolerance past the radius, and on to the first gap among the distances that
    rounding cannot bridge. Large structures have no such gap, and keep the least reach.

    Attributes:
        radius: The cutoff that the user gave, in Å.
        tolerance: In Å. A number, or a column of them for the rows of a table of distances.

    >>> rule = Cutoff(1.5, tolerance=1e-4)
    >>> rule.reach([np.array([1.50009]), np.array([1.50011, 1.5015])])
    1.50011
    """

    radius: float
    tolerance: Any

    @property
    def least_reach(self) -> Any:
        """The distance in Å up to which two atoms are always neighbours."""
        return self.radius + self.tolerance

    @property
    def most_reach(self) -> float:
        """The distance in Å beyond which two atoms are never neighbours."""
        return self.radius + MAX_STRETCH * self.tolerance

    def connect_alike(self, graphs: Sequence[Graph]) -> list[Graph]:
        """Give all the graphs their edges with one reach, so that copies get the same edges."""
        candidates = [self.candidates(graph) for graph in graphs]
        reach = self.reach([distances for _, distances in candidates])
        if reach is None:
            reach = self.least_reach
        return [self.trimmed(graph, distances, reach) for graph, distances in candidates]

    def candidates(self, graph: Graph, at_least: float = 0.0) -> tuple[Graph, Array]:
        """Connect a graph out to `most_reach`, or to `at_least` Å if that is further.

        Returns:
            The graph with every edge that it may get, and their lengths `[edges]` in Å.
        """
        try:
            wide = connect(graph, max(self.most_reach, at_least))
        except TooManyEdges:
            raise TooManyEdges(self.radius) from None  # the user's number, and not our reach
        return wide, wide.edge_lengths()

    def is_borderline(self, distances: Array) -> Array:
        """Which `distances`, in Å, are so near the radius that they can affect the reach."""
        return (distances > self.radius - self.tolerance) & (distances <= self.most_reach)

    def reach(self, distances: Sequence[Array]) -> float | None:
        """Find where the first gap past the radius begins.

        Args:
            distances: For each graph, the lengths `[edges]` of its candidate edges, in Å.

        Returns:
            The length of the longest edge to allow, in Å, or None if there is no gap.
        """
        together = np.concatenate(distances)
        borderline = np.sort(together[self.is_borderline(together)])
        bounds = np.concatenate([[-np.inf], borderline, [self.most_reach]])
        is_wide = np.diff(bounds) > 2 * self.tolerance
        is_gap = is_wide & (bounds[1:] > self.least_reach)
        if not is_gap.any():
            return None
        return max(self.least_reach, float(bounds[is_gap.argmax()]))

    def trimmed(self, graph: Graph, distances: Array, reach: float) -> Graph:
        """Keep the edges whose lengths, `distances` `[edges]`, are at most `reach` Å."""
        kept = distances <= reach
        edge_index = graph.edge_index.compress(kept, axis=1)
        shift = graph.shift.compress(kept, axis=0)
        return replace(graph, edge_index=edge_index, shift=shift, cutoff=self.radius)


def at_cutoff(pair: Pair, cutoff: float) -> Pair:
    """The pair with all edges up to `cutoff` Å, and no others.

    A made-up pair with a distance right at the cutoff is stretched a little. Else rounding would
    give each of its rotated copies other edges.
    """
    graphs = list(pair.graphs)
    if not pair.rounded:
        graphs = _stretched_clear_of(cutoff, graphs)
    first, second = Cutoff(cutoff, pair.tolerance).connect_alike(graphs)
    return replace(pair, graphs=(first, second))


def _stretched_clear_of(cutoff: float, graphs: list[Graph]) -> list[Graph]:
    rule = Cutoff(cutoff, CLEARANCE / MAX_STRETCH)  # its candidates reach `CLEARANCE` further
    for _ in range(MAX_STRETCH):
        longest = 0.0
        for graph in graphs:
            _, distances = rule.candidates(graph)
            longest = max(longest, distances.max(initial=0))
        if longest < cutoff - CLEARANCE:
            break
        graphs = [scaled(graph, STRETCH_FACTOR) for graph in graphs]
    return graphs


def _connect_periodic(graph: Graph, cutoff: float) -> Graph:
    """Join the atoms of the cell to those of its images.

    The edges are sorted by start, image and end. A checkpoint's fingerprint depends on that order.
    """
    lattice = reduced(graph.lattice)
    pos = wrapped(graph.pos, lattice)
    extent = cells_within(lattice, cutoff)
    if np.prod(2.0 * extent + 1) * len(pos) > MAX_EDGES:
        raise TooManyEdges(cutoff)
    shifts = images(extent) @ lattice
    copies = (shifts[:, None] + pos).reshape(-1, 3)  # [images × atoms, 3]
    start, copy = _close_pairs(pos, copies, cutoff * (1 + ROUNDING))
    image, end = np.divmod(copy, len(pos))
    is_edge = (start != end) | (image != len(shifts) // 2)  # the middle image is the cell itself
    edge_index = np.stack([start[is_edge], end[is_edge]])
    shift = shifts.take(image[is_edge], axis=0)
    return replace(
        graph, pos=pos, lattice=lattice, edge_index=edge_index, shift=shift, cutoff=cutoff
    )


def _close_pairs(pos: Array, copies: Array, cutoff: float) -> tuple[Array, Array]:
    """The numbers of each atom and each copy within `cutoff` of it, sorted by atom and by copy."""
    is_near = (copies >= pos.min(axis=0) - cutoff) & (copies <= pos.max(axis=0) + cutoff)
    near = np.flatnonzero(is_near[:, 0] & is_near[:, 1] & is_near[:, 2])
    copies = copies.take(near, axis=0)
    if len(pos) * len(copies) < FEW_PAIRS:
        is_close = cdist(pos, copies, "sqeuclidean") <= cutoff**2
        atom, copy = np.divmod(np.flatnonzero(is_close), len(copies))
        return atom, near[copy]
    tree = cKDTree(copies, balanced_tree=False, compact_nodes=False)
    _refuse_too_many_edges(tree, pos, cutoff)
    pairs = cKDTree(pos).sparse_distance_matrix(tree, cutoff, output_type="ndarray")
    # Both numbers are packed into one, which sorts fastest.
    keys = np.sort(pairs["i"] << 32 | pairs["j"])
    return keys >> 32, near[keys & 0xFFFFFFFF]


def _refuse_too_many_edges(tree: cKDTree, pos: Array, cutoff: float) -> None:
    if tree.n * len(pos) <= MAX_EDGES:
        return
    sample = pos[:: max(1, len(pos) // SAMPLED_ATOMS)]
    mean_neighbours = tree.query_ball_point(sample, cutoff, return_length=True).mean()
    if mean_neighbours * len(pos) > MAX_EDGES:
        raise TooManyEdges(cutoff)
