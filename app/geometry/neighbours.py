"""Edges from a cutoff, with no cap on the number of neighbours."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
from scipy.spatial import cKDTree

from app.errors import InputError
from app.geometry.graph import Array, Graph, Pair
from app.geometry.lattice import cells_within, images, reduced, wrapped
from app.geometry.motion import scaled

DEFAULT_CUTOFF = 5.0  # Å
CLOSEST = 0.7  # Å; about the bond of H₂
MAX_EDGES = 12_000_000  # directed, in one graph
CLEARANCE = 1e-3  # Å between a made-up distance and a cutoff
MAX_STRETCH = 20  # tolerances by which the cutoff may move to reach a gap


class TooManyEdges(InputError):
    def __init__(self, reason: float | str) -> None:
        """`reason` is the cutoff, or the whole message."""
        if not isinstance(reason, str):
            reason = (
                f"A cutoff of {reason:g} Å gives more than {MAX_EDGES:,} edges, which is the "
                "limit. Use a smaller --cutoff (data.cutoff in training)."
            )
        super().__init__(reason)


def connect(graph: Graph, cutoff: float) -> Graph:
    """Join all nodes, and all periodic images, that are at most `cutoff` apart."""
    if graph.periodic:
        return _connect_periodic(graph, cutoff)
    tree = cKDTree(graph.pos)
    _refuse_too_many_edges(tree, graph.pos, cutoff)
    low, high = tree.query_pairs(cutoff, output_type="ndarray").T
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

    >>> rule = Cutoff(1.5, tolerance=1e-4)
    >>> rule.reach([np.array([1.50009]), np.array([1.50011, 1.5015])])
    1.50011
    """

    radius: float
    tolerance: Any  # a number, or a column of them for the rows of a table of distances

    @property
    def least_reach(self) -> Any:
        return self.radius + self.tolerance

    @property
    def most_reach(self) -> float:
        return self.radius + MAX_STRETCH * self.tolerance

    def connect_alike(self, graphs: Sequence[Graph]) -> list[Graph]:
        candidates = [self.candidates(graph) for graph in graphs]
        reach = self.reach([distances for _, distances in candidates]) or self.least_reach
        return [self.trimmed(graph, distances, reach) for graph, distances in candidates]

    def candidates(self, graph: Graph, at_least: float = 0.0) -> tuple[Graph, Array]:
        """The graph with every edge that it may get, or those `at_least`, and their lengths."""
        try:
            wide = connect(graph, max(self.most_reach, at_least))
        except TooManyEdges:
            raise TooManyEdges(self.radius) from None  # the user's number, and not our reach
        return wide, wide.edge_lengths()

    def is_borderline(self, distances: Array) -> Array:
        return (distances > self.radius - self.tolerance) & (distances <= self.most_reach)

    def reach(self, distances: Sequence[Array]) -> float | None:
        """Where the first gap in all the graphs' distances begins, or None if there is none."""
        together = np.concatenate(distances)
        near = np.sort(together[self.is_borderline(together)])
        bounds = np.concatenate([[-np.inf], near, [self.most_reach]])
        is_gap = (np.diff(bounds) > 2 * self.tolerance) & (bounds[1:] > self.least_reach)
        return max(self.least_reach, float(bounds[is_gap.argmax()])) if is_gap.any() else None

    def trimmed(self, graph: Graph, distances: Array, reach: float) -> Graph:
        kept = distances <= reach
        edge_index, shift = graph.edge_index.compress(kept, 1), graph.shift.compress(kept, 0)
        return replace(graph, edge_index=edge_index, shift=shift, cutoff=self.radius)


def at_cutoff(pair: Pair, cutoff: float) -> Pair:
    """The pair with all edges up to `cutoff`, and no others.

    A made-up pair with a distance right at the cutoff is stretched a little. Else rounding would
    give each of its rotated copies other edges.
    """
    graphs = list(pair.graphs)
    for _ in range(0 if pair.rounded else MAX_STRETCH):
        rule = Cutoff(cutoff, CLEARANCE / MAX_STRETCH)
        longest = [rule.candidates(one)[1].max(initial=0) for one in graphs]
        if max(longest) < cutoff - CLEARANCE:
            break
        graphs = [scaled(graph, 1.003) for graph in graphs]
    first, second = Cutoff(cutoff, pair.tolerance).connect_alike(graphs)
    return replace(pair, graphs=(first, second))


def _connect_periodic(graph: Graph, cutoff: float) -> Graph:
    lattice = reduced(graph.lattice)
    pos, size, directions = wrapped(graph.pos, lattice), len(graph), len(lattice)
    extent = cells_within(lattice, cutoff)
    box, points = lattice, pos
    if directions < 3:  # vesin wants a whole box, so the open directions get one that holds all
        across = np.linalg.svd(lattice)[2][directions:]
        heights = pos @ across.T
        box = np.vstack([lattice, across * (np.ptp(heights, axis=0) + cutoff)[:, None]])
        points = pos - heights.min(axis=0) @ across
    if np.prod(2.0 * extent + 1) * size**2 > MAX_EDGES:
        _refuse_too_many_edges(cKDTree(pos), pos, cutoff)
        if size**2 * 4 / 3 * np.pi * cutoff**3 > MAX_EDGES * abs(np.linalg.det(box)):
            raise TooManyEdges(cutoff)
    # vesin leaves out a pair that lies right at its cutoff.
    finder = _vesin().NeighborList(cutoff=cutoff * (1 + 1e-12), full_list=True, n_threads=1)
    start, end, steps = finder.compute(points, box, np.arange(3) < directions, "ijS", copy=False)
    # Sorted by start, image and end, so that no version of vesin changes a pair's fingerprint.
    shape = 2 * extent + 3
    image = np.ravel_multi_index(tuple(steps.T[:directions] + extent[:, None] + 1), shape)
    keys = np.sort(start << 45 | image << 18 | end)  # MAX_NODES is below 2¹⁸
    edge_index = np.stack([keys >> 45, keys & 2**18 - 1])
    shift = (images(extent + 1) @ lattice).take(keys >> 18 & 2**27 - 1, axis=0)
    return replace(
        graph, pos=pos, lattice=lattice, edge_index=edge_index, shift=shift, cutoff=cutoff
    )


@cache
def _vesin() -> Any:
    """Importing vesin would import torch, which takes seconds and which we do not need here."""
    if "torch" in sys.modules:
        return import_module("vesin")
    sys.modules["torch"] = None  # type: ignore[assignment]
    try:
        return import_module("vesin")
    finally:  # a calculator that imports vesin later gets a copy that does take tensors
        for name in [name for name in sys.modules if name == "torch" or name.startswith("vesin")]:
            del sys.modules[name]


def _refuse_too_many_edges(tree: cKDTree, pos: Array, cutoff: float) -> None:
    if tree.n * len(pos) > MAX_EDGES:
        sample = pos[:: max(1, len(pos) // 100)]
        if tree.query_ball_point(sample, cutoff, return_length=True).mean() * len(pos) > MAX_EDGES:
            raise TooManyEdges(cutoff)
