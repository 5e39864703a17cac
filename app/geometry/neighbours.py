"""Edges from a cutoff, with no cap on the number of neighbours."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import cKDTree

from app.errors import InputError
from app.geometry.graph import Array, Graph
from app.geometry.lattice import cells_within, images, reduced, wrapped

DEFAULT_CUTOFF = 5.0  # Å
MAX_EDGES = 12_000_000  # directed, in one graph
MAX_STRETCH = 20  # tolerances by which the cutoff may move to reach a gap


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


def connect_alike(graphs: Sequence[Graph], cutoff: float, tolerance: float) -> list[Graph]:
    """Connect graphs so that rounding cannot put one distance on both sides of the cutoff.

    The cutoff moves up to the first gap among all the graphs' distances that rounding cannot
    bridge. Large structures have no such gap and keep `cutoff + tolerance`.
    """
    reach, limit = cutoff + tolerance, cutoff + MAX_STRETCH * tolerance
    wide = [connect(graph, limit) for graph in graphs]
    distances = [graph.edge_lengths() for graph in wide]
    near = np.sort(np.concatenate([d[d > reach - 2 * tolerance] for d in distances]))
    bounds = np.concatenate([[-np.inf], near, [limit]])
    gaps = np.flatnonzero((np.diff(bounds) > 2 * tolerance) & (bounds[1:] > reach))
    if len(gaps):
        reach = max(reach, bounds[gaps[0]])
    return [
        replace(
            graph,
            edge_index=graph.edge_index.compress(d <= reach, axis=1),
            shift=graph.shift.compress(d <= reach, axis=0),
            cutoff=cutoff,
        )
        for graph, d in zip(wide, distances, strict=True)
    ]


def _connect_periodic(graph: Graph, cutoff: float) -> Graph:
    lattice = reduced(graph.lattice)
    pos = wrapped(graph.pos, lattice)
    extent = cells_within(lattice, cutoff)
    if np.prod(2.0 * extent + 1) * len(pos) > MAX_EDGES:
        raise _too_many_edges(cutoff)
    shifts = images(extent) @ lattice
    tree = cKDTree((shifts[:, None] + pos).reshape(-1, 3), balanced_tree=False)
    _refuse_too_many_edges(tree, pos, cutoff)
    found = cKDTree(pos).sparse_distance_matrix(tree, cutoff, output_type="ndarray")
    start, (image, end) = found["i"], np.divmod(found["j"], len(pos))
    real = np.flatnonzero((start != end) | (image != len(shifts) // 2))
    real = real[np.argsort(start[real], kind="stable")]
    edge_index, shift = np.stack([start[real], end[real]]), shifts[image[real]]
    return replace(
        graph, pos=pos, lattice=lattice, edge_index=edge_index, shift=shift, cutoff=cutoff
    )


def _refuse_too_many_edges(tree: cKDTree, pos: Array, cutoff: float) -> None:
    if tree.n * len(pos) > MAX_EDGES:
        sample = pos[:: max(1, len(pos) // 100)]
        if tree.query_ball_point(sample, cutoff, return_length=True).mean() * len(pos) > MAX_EDGES:
            raise _too_many_edges(cutoff)


def _too_many_edges(cutoff: float) -> InputError:
    return InputError(
        f"A cutoff of {cutoff:.3g} Å gives more than {MAX_EDGES:,} edges, which is the limit. "
        "Use a smaller --cutoff (data.cutoff in training)."
    )
