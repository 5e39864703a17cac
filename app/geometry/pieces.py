"""How a graph's edges hold it together, through the faces of its cell too."""

from dataclasses import dataclass, replace

import numpy as np

from app.geometry.graph import Array, Graph, lengths, ranges, starts
from app.geometry.neighbours import connect

VACUUM = 5.5  # Å; wider than any bond or van der Waals gap
NO_LATTICE_VECTOR = 1e-6  # Å; anything this short is a rounded zero, and no cell vector


@dataclass(frozen=True)
class Pieces:
    """How a graph is connected.

    Attributes:
        hops: The width of the first atom's piece, from an atom at its rim to the farthest one.
            In a crystal, any image of an atom counts.
        is_whole: Whether it is one molecule, or one crystal joined in all its periodic directions.
        directions: In how many it is joined to its images. None if it has several pieces.
        molecule: A periodic graph unwrapped and without its cell, if it is one piece that is not
            joined to its images. Else None.
    """

    hops: int
    is_whole: bool
    directions: int | None
    molecule: Graph | None


def pieces(graph: Graph) -> Pieces:
    """Find how a graph is connected, by a walk along its edges from the first atom.

    >>> wire = Graph.from_arrays([1, 1], [[0.2, 0, 0], [3.2, 0, 0]], lattice=[[4, 0, 0]])
    >>> pieces(connect(wire, 1.5)).molecule.pos[:, 0].round(1).tolist()
    [0.2, -0.8]
    >>> pieces(connect(wire, 3.5)).molecule is None
    True
    """
    depth, image = _walk(graph, 0)
    depth_from_rim, _ = _walk(graph, int(depth.argmax()))
    hops = int(depth_from_rim.max())
    if depth.min() < 0:
        return Pieces(hops, is_whole=False, directions=None, molecule=None)
    if not graph.periodic:
        return Pieces(hops, is_whole=True, directions=0, molecule=None)

    directions = _joined_directions(graph, image)
    if directions == 0:
        molecule = Graph(graph.z, graph.pos + image, vectors=graph.vectors)
        return Pieces(hops, is_whole=True, directions=0, molecule=molecule)
    return Pieces(hops, directions == len(graph.lattice), directions, molecule=None)


def directions_without_vacuum(graph: Graph) -> int | None:
    """Count the directions in which a periodic structure goes on.

    Returns:
        3 for a crystal, 2 for a slab and 0 for a molecule in a box. None if vacuum parts its atoms.

    >>> slab = Graph.from_arrays([29], [[0, 0, 0]], lattice=np.diag([2.5, 2.5, 20]))
    >>> directions_without_vacuum(slab)
    2
    """
    return pieces(connect(graph, VACUUM)).directions


def boxed_molecule(graph: Graph, connected: Graph, connectivity: Pieces) -> Graph | None:
    """Take a periodic graph out of its box, if its images lie beyond the cutoff.

    A molecule in one piece may be wrapped. Several pieces must lie as they belong together.

    Args:
        graph: The structure as it was given.
        connected: The same with its edges.
        connectivity: The result of `pieces(connected)`.

    Returns:
        The atoms without a cell, or None if they are joined to their images.
    """
    if connectivity.molecule is not None:
        return connectivity.molecule
    start, end = connected.edge_index
    as_given = graph.pos[end] - graph.pos[start]
    if lengths(connected.edge_vectors() - as_given).max(initial=0) > NO_LATTICE_VECTOR:
        return None
    return replace(graph, lattice=np.empty((0, 3)))


def _joined_directions(graph: Graph, image: Array) -> int:
    """Each edge closes a loop of the walk, which spans a lattice vector or zero. Take the rank."""
    start, end = graph.edge_index
    loops = image[start] + graph.shift - image[end]
    spread = np.linalg.eigvalsh(loops.T @ loops)
    rounding = NO_LATTICE_VECTOR + 1e-12 * spread[-1]
    return int(np.count_nonzero(spread > rounding))


def _walk(graph: Graph, root: int) -> tuple[Array, Array]:
    """Search breadth first.

    Returns:
        Each node's hops from `root`, which are −1 in another piece, and the lattice vector
        `[nodes, 3]` to the image in which the walk first meets it.
    """
    start, end = graph.edge_index
    degree = np.bincount(start, minlength=len(graph))
    first_edge = starts(degree)

    depth = np.full(len(graph), -1)
    depth[root] = 0
    image = np.zeros((len(graph), 3))
    edge_into = np.empty(len(graph), int)
    front = np.array([root])
    unvisited = len(graph) - 1
    while len(front) and unvisited:
        edges = ranges(first_edge[front], degree[front])
        edges = edges[depth[end[edges]] < 0]
        # Of several edges into one node, only the last to be written is kept.
        edge_into[end[edges]] = edges
        edges = edges[edge_into[end[edges]] == edges]
        front = end[edges]
        depth[front] = depth[start[edges]] + 1
        image[front] = image[start[edges]] + graph.shift[edges]
        unvisited -= len(edges)
    return depth, image
