"""How a graph's edges hold it together, through the faces of its cell too."""

from dataclasses import dataclass, replace

import numpy as np

from app.geometry.graph import Array, Graph, lengths, ranges, starts
from app.geometry.neighbours import connect

VACUUM = 5.5  # Å; wider than any bond or van der Waals gap


@dataclass(frozen=True)
class Pieces:
    hops: int  # to the farthest atom from one at the rim, in a piece; in a crystal, to any image
    is_whole: bool  # one molecule, or one crystal that is joined in all its periodic directions
    directions: int | None  # in which it is joined to its images; None if its atoms are not
    molecule: Graph | None  # a periodic graph without its cell, if no edge leads to an image


def pieces(graph: Graph) -> Pieces:
    """Walk along the edges from the first atom.

    >>> wire = Graph.from_arrays([1, 1], [[0.2, 0, 0], [3.2, 0, 0]], lattice=[[4, 0, 0]])
    >>> pieces(connect(wire, 1.5)).molecule.pos[:, 0].round(1).tolist()
    [0.2, -0.8]
    >>> pieces(connect(wire, 3.5)).molecule is None
    True
    """
    depth, image = _walk(graph, 0)
    is_connected = depth.min() >= 0
    hops = int(_walk(graph, int(depth.argmax()))[0].max())  # a second walk, from the rim
    if not graph.periodic:
        return Pieces(hops, is_connected, 0 if is_connected else None, None)
    start, end = graph.edge_index
    loops = image[start] + graph.shift - image[end]
    spread = np.linalg.eigvalsh(loops.T @ loops)  # the loops are lattice vectors, or zero
    directions = np.count_nonzero(spread > 1e-6 + 1e-12 * spread[-1])
    molecule = None
    if is_connected and not directions:
        molecule = Graph(graph.z, graph.pos + image, vectors=graph.vectors)
    is_whole = is_connected and directions in (0, len(graph.lattice))
    return Pieces(hops, is_whole, int(directions) if is_connected else None, molecule)


def directions_without_vacuum(graph: Graph) -> int | None:
    """Those in which a periodic structure goes on: 2 for a slab, and 0 for a molecule in a box.

    >>> slab = Graph.from_arrays([29], [[0, 0, 0]], lattice=np.diag([2.5, 2.5, 20]))
    >>> directions_without_vacuum(slab)
    2
    """
    return pieces(connect(graph, VACUUM)).directions


def boxed_molecule(graph: Graph, connected: Graph, found: Pieces) -> Graph | None:
    """The periodic `graph` as a molecule, if its images lie beyond the cutoff.

    A molecule in one piece may be wrapped. Several pieces must lie as they belong together.
    """
    if found.molecule is not None:
        return found.molecule
    start, end = connected.edge_index
    as_given = graph.pos[end] - graph.pos[start]
    if lengths(connected.edge_vectors() - as_given).max(initial=0) > 1e-6:
        return None
    return replace(graph, lattice=np.empty((0, 3)))


def _walk(graph: Graph, root: int) -> tuple[Array, Array]:
    """Each node's hops from `root` (−1 in another piece), and the image at which it is met."""
    depth, image = np.full(len(graph), -1), np.zeros((len(graph), 3))
    (start, end), depth[root] = graph.edge_index, 0
    degree = np.bincount(start, minlength=len(graph))
    first_edge, front = starts(degree), np.array([root])
    left, way_in = len(graph) - 1, np.empty(len(graph), int)
    while len(front) and left:
        edges = ranges(first_edge[front], degree[front])
        edges = edges[depth[end[edges]] < 0]
        way_in[end[edges]] = edges
        edges = edges[way_in[end[edges]] == edges]  # one into each node
        front, left = end[edges], left - len(edges)
        depth[front], image[front] = (
            depth[start[edges]] + 1,
            image[start[edges]] + graph.shift[edges],
        )
    return depth, image
