"""Rigid motions and relabellings of a graph."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from app.geometry.graph import Array, Graph

GROUPS = ("O3", "SO3")
MIRROR = np.diag([1.0, 1.0, -1.0])


def rotation_about(axis: Array | list[float], degrees: float) -> Array:
    unit = np.asarray(axis) / np.linalg.norm(axis)
    return Rotation.from_rotvec(degrees * unit, degrees=True).as_matrix()


def random_rotation(rng: np.random.Generator) -> Array:
    return Rotation.random(rng=rng).as_matrix()


def rotated(graph: Graph, matrix: Array) -> Graph:
    """Apply a rotation or reflection about the origin."""
    return replace(
        graph,
        pos=graph.pos @ matrix.T,
        shift=graph.shift @ matrix.T,
        lattice=graph.lattice @ matrix.T,
        vectors=None if graph.vectors is None else graph.vectors @ matrix.T,
    )


def displaced(graph: Graph, offset: Array) -> Graph:
    """Add one offset `[3]` to all positions, or one `[nodes, 3]` to each."""
    return replace(graph, pos=graph.pos + offset)


def relabelled(graph: Graph, order: Array) -> Graph:
    """Make the old node `order[i]` the new node `i`."""
    edge_index = np.argsort(order)[graph.edge_index]
    by_start = np.lexsort(edge_index[::-1])
    return replace(
        graph,
        z=graph.z[order],
        pos=graph.pos[order],
        edge_index=edge_index[:, by_start],
        shift=graph.shift[by_start],
        vectors=None if graph.vectors is None else graph.vectors[order],
    )


def random_copy(graph: Graph, rng: np.random.Generator, rotate: bool = True) -> Graph:
    """The same graph, relabelled and moved to a random place near the origin."""
    graph = displaced(graph, rng.normal(size=3) - graph.pos.mean(axis=0))
    if rotate:
        graph = rotated(graph, random_rotation(rng))
    return relabelled(graph, rng.permutation(len(graph)))
