"""Rigid motions and relabellings of a graph."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from app.geometry.graph import Array, Graph, Pair

GROUPS = ("O3", "SO3")
MIRROR = np.diag([1.0, 1.0, -1.0])
ORIENTED_BLUR = 1e-4  # Å; far above float32 rounding, and far below any real difference


def rotation_about(axis: Array | list[float], degrees: float) -> Array:
    unit = np.asarray(axis) / np.linalg.norm(axis)
    return Rotation.from_rotvec(degrees * unit, degrees=True).as_matrix()


def best_rotation(source: Array, target: Array, determinant: Array | int) -> Array:
    """The R with det R = `determinant` that minimises Σ ‖R s − t‖² (Kabsch), for `[…, n, 3]`.

    >>> best_rotation(np.eye(3), np.eye(3)[[1, 2, 0]], 1).round().astype(int) @ [1, 0, 0]
    array([0, 1, 0])
    """
    left, _, right = np.linalg.svd(target.mT @ source)
    left[..., 2] *= np.sign(np.linalg.det(left @ right) * determinant)[..., None]
    return left @ right


def random_rotation(rng: np.random.Generator) -> Array:
    """From a random unit quaternion, as SciPy's `Rotation.random`, in a tenth of its time."""
    x, y, z, w = rng.normal(size=4).tolist()
    rows = [
        [x * x - y * y - z * z + w * w, 2 * (x * y - z * w), 2 * (x * z + y * w)],
        [2 * (x * y + z * w), y * y - x * x - z * z + w * w, 2 * (y * z - x * w)],
        [2 * (x * z - y * w), 2 * (y * z + x * w), z * z - x * x - y * y + w * w],
    ]
    return np.array(rows) / (x * x + y * y + z * z + w * w)


def rotated(graph: Graph, matrix: Array) -> Graph:
    """Apply a rotation or reflection about the origin."""
    return replace(
        graph,
        pos=graph.pos @ matrix.T,
        shift=graph.shift @ matrix.T,
        lattice=graph.lattice @ matrix.T,
        vectors=None if graph.vectors is None else graph.vectors @ matrix.T,
    )


def scaled(graph: Graph, factor: float) -> Graph:
    return replace(rotated(graph, factor * np.eye(3)), vectors=graph.vectors)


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


def rewrapped(graph: Graph, rng: np.random.Generator) -> Graph:
    """The same periodic graph, with each atom in a random cell."""
    steps = rng.integers(-1, 2, (len(graph), len(graph.lattice))) @ graph.lattice
    start, end = graph.edge_index
    return replace(graph, pos=graph.pos + steps, shift=graph.shift + steps[start] - steps[end])


def random_copy(graph: Graph, rng: np.random.Generator, rotate: bool = True) -> Graph:
    """The same graph, relabelled and moved to a random place near the origin."""
    graph = displaced(graph, rng.normal(size=3) - graph.pos.mean(axis=0))
    if rotate:
        graph = rotated(graph, random_rotation(rng))
    return relabelled(graph, rng.permutation(len(graph)))


def pair_copy(pair: Pair, side: int, rng: np.random.Generator, noisy: bool = True) -> Graph:
    """A fresh copy of one graph of a pair. It keeps its orientation where that is the label.

    A model must not learn how the coordinates were rounded. So those from a file are blurred
    within their tolerance, and so are those that no rotation rounds differently each time.
    """
    graph = random_copy(pair.graphs[side], rng, rotate=not pair.oriented)
    blur = max(pair.rounded * pair.tolerance / 3, pair.oriented * ORIENTED_BLUR)
    if noisy and blur:
        graph = displaced(graph, rng.normal(scale=blur, size=graph.pos.shape))
    return graph
