"""Rigid motions and relabellings of a graph. Each returns a new graph."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from app.geometry.graph import Array, Graph, Pair

GROUPS = ("O3", "SO3")  # with reflections, and without
MIRROR = np.diag([1.0, 1.0, -1.0])
ORIENTED_BLUR = 1e-4  # Å; far above float32 rounding, and far below any real difference
DEVIATIONS_IN_TOLERANCE = 3  # so that noise seldom moves a coordinate by more than the tolerance


def rotation_about(axis: Array | list[float], degrees: float) -> Array:
    """The matrix `[3, 3]` of a right-handed rotation about `axis`, which may have any length."""
    unit = np.asarray(axis) / np.linalg.norm(axis)
    return Rotation.from_rotvec(degrees * unit, degrees=True).as_matrix()


def best_rotation(source: Array, target: Array, determinant: Array | int) -> Array:
    """Find the R that minimises Σ ‖R s − t‖², by the method of Kabsch.

    Args:
        source: `[…, points, 3]`, the vectors s. They are rotated about the origin.
        target: `[…, points, 3]`, the vectors t.
        determinant: 1 for a proper rotation and −1 for a reflection, or `[…]` of those.

    Returns:
        `[…, 3, 3]`.

    >>> best_rotation(np.eye(3), np.eye(3)[[1, 2, 0]], 1).round().astype(int) @ [1, 0, 0]
    array([0, 1, 0])
    """
    left, _, right = np.linalg.svd(target.mT @ source)
    # Where the handedness is wrong, reverse the direction that matters least.
    left[..., 2] *= np.sign(np.linalg.det(left @ right) * determinant)[..., None]
    return left @ right


def random_rotation(rng: np.random.Generator) -> Array:
    """A uniformly random rotation matrix `[3, 3]`.

    It comes from a random quaternion, as in SciPy's `Rotation.random`, in a tenth of that time.
    """
    x, y, z, w = rng.normal(size=4).tolist()
    rows = [
        [x * x - y * y - z * z + w * w, 2 * (x * y - z * w), 2 * (x * z + y * w)],
        [2 * (x * y + z * w), y * y - x * x - z * z + w * w, 2 * (y * z - x * w)],
        [2 * (x * z - y * w), 2 * (y * z + x * w), z * z - x * x - y * y + w * w],
    ]
    return np.array(rows) / (x * x + y * y + z * z + w * w)


def rotated(graph: Graph, matrix: Array) -> Graph:
    """Apply a rotation or reflection `[3, 3]` about the origin, to the cell and vectors too."""
    vectors = graph.vectors
    if vectors is not None:
        vectors = vectors @ matrix.T
    return replace(
        graph,
        pos=graph.pos @ matrix.T,
        shift=graph.shift @ matrix.T,
        lattice=graph.lattice @ matrix.T,
        vectors=vectors,
    )


def scaled(graph: Graph, factor: float) -> Graph:
    """Multiply all distances by `factor`. The edges and the node vectors stay."""
    stretched = rotated(graph, factor * np.eye(3))
    return replace(stretched, vectors=graph.vectors)


def displaced(graph: Graph, offset: Array) -> Graph:
    """Add one offset `[3]` to all positions, or one `[nodes, 3]` to each, in Å. The edges stay."""
    return replace(graph, pos=graph.pos + offset)


def relabelled(graph: Graph, order: Array) -> Graph:
    """Renumber the nodes, so that the old node `order[i]` becomes node `i`."""
    new_number = np.argsort(order)
    edge_index = new_number[graph.edge_index]
    by_start = np.lexsort(edge_index[::-1])
    vectors = graph.vectors
    if vectors is not None:
        vectors = vectors[order]
    return replace(
        graph,
        z=graph.z[order],
        pos=graph.pos[order],
        edge_index=edge_index[:, by_start],
        shift=graph.shift[by_start],
        vectors=vectors,
    )


def rewrapped(graph: Graph, rng: np.random.Generator) -> Graph:
    """Move each atom of a periodic graph into a random cell. All edge vectors stay the same."""
    cells = rng.integers(-1, 2, (len(graph), len(graph.lattice)))
    steps = cells @ graph.lattice
    start, end = graph.edge_index
    return replace(graph, pos=graph.pos + steps, shift=graph.shift + steps[start] - steps[end])


def random_copy(graph: Graph, rng: np.random.Generator, rotate: bool = True) -> Graph:
    """The same graph, relabelled, moved to a random place near the origin, and rotated if asked."""
    graph = displaced(graph, rng.normal(size=3) - graph.pos.mean(axis=0))
    if rotate:
        graph = rotated(graph, random_rotation(rng))
    return relabelled(graph, rng.permutation(len(graph)))


def pair_copy(pair: Pair, side: int, rng: np.random.Generator, noisy: bool = True) -> Graph:
    """Make a random copy of one graph of a pair. It keeps its orientation where that is the label.

    A model must not learn how the coordinates were rounded. So those from a file are blurred
    within their tolerance, and so are those that no rotation rounds differently each time.

    Args:
        pair: The two graphs.
        side: 0 for the first, and 1 for the second.
        rng: The source of the motion and of the noise.
        noisy: False for a copy without the blur.
    """
    graph = random_copy(pair.graphs[side], rng, rotate=not pair.oriented)
    blur = 0.0
    if pair.rounded:
        blur = pair.tolerance / DEVIATIONS_IN_TOLERANCE
    if pair.oriented:
        blur = max(blur, ORIENTED_BLUR)
    if noisy and blur:
        graph = displaced(graph, rng.normal(scale=blur, size=graph.pos.shape))
    return graph
