"""What each frame's graph looks like at each cutoff.

Small molecules go through many at a time, as matrices of all their distances. Crystals and large
molecules go one at a time, as lists of edges.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from app.geometry.graph import Array, Graph
from app.geometry.neighbours import Cutoff
from app.geometry.pieces import Pieces, directions_without_vacuum, pieces
from app.oracle.colours.joint import JointGraph
from app.oracle.colours.steps import Steps
from app.oracle.refinements.wl import wl_by_graph
from app.scan.reading.contacts import ClosePairs, close_pairs
from app.scan.reading.frames import FrameTable

MAX_SMALL_MOLECULE = 128  # atoms, up to which all distances are cheaper than a neighbour search
DISTANCES_AT_ONCE = 100_000  # which stay in the processor's cache
# Where a frame's sorted edge lengths are sampled, in edges an atom. The ranks do not depend on the
# number of edges, which jumps at the cutoff.
RANKS = np.concatenate([[0, 0.25, 0.5, 0.75], np.geomspace(1, 24, 12)])
BINS = 200  # of the histogram of distances, up to the largest cutoff


@dataclass(frozen=True)
class Topology:
    """The graphs of many frames. All but the last array are `[frames, cutoffs]`.

    Attributes:
        hops: The number of edges after which a message reaches no further atom.
        is_whole: Whether the edges join all atoms into one piece.
        in_pieces: Whether they leave some atoms apart, or a crystal open where it has no vacuum.
        edges: Their number, with each counted in both directions.
        has_borderline: Whether rounding may have put a distance on either side of the cutoff.
        profile: `[frames, RANKS]`, in Å: a sample of the sorted distances.
    """

    hops: Array
    is_whole: Array
    in_pieces: Array
    edges: Array
    has_borderline: Array
    profile: Array


class TopologyBuilder:
    """Fills in the `Topology` of a batch of frames, and collects what else their distances give.

    Args:
        frames: Their geometries.
        tolerances: `[frames]`, in Å.
        cutoffs: In Å.

    Attributes:
        wl: For each cutoff, groups of frames with their WL colours `[iterations, frames]`.
        borderline: For each cutoff, arrays of the distances that lie very close to it.
        histogram: `[BINS]`, the counts of all distances.
        close_pairs: The atoms that touch.
    """

    def __init__(self, frames: FrameTable, tolerances: Array, cutoffs: Sequence[float]) -> None:
        self.frames = frames
        self.tolerances = tolerances
        self.cutoffs = cutoffs
        self.is_small_molecule = (frames.dims == 0) & (frames.size <= MAX_SMALL_MOLECULE)
        shape = (len(frames), len(cutoffs))
        self.topology = Topology(
            hops=np.zeros(shape, np.int32),
            is_whole=np.zeros(shape, bool),
            in_pieces=np.zeros(shape, bool),
            edges=np.zeros(shape, np.int32),
            has_borderline=np.zeros(shape, bool),
            profile=np.zeros((len(frames), len(RANKS)), np.float32),
        )
        self.wl: list[list[tuple[Array, Steps]]] = [[] for _ in cutoffs]
        self.borderline: list[list[Array]] = [[np.empty(0)] for _ in cutoffs]
        self.histogram = np.zeros(BINS, int)
        self.close_pairs: list[ClosePairs] = []
        # Graphs wait here, by cutoff and frame, since WL is faster on many at once.
        self._waiting: list[dict[int, Graph]] = [{} for _ in cutoffs]
        self._waiting_edges = 0

    def add_small_molecules(self) -> None:
        """Add all the frames that are small molecules."""
        for frames in _stacks_of_one_size(self.frames, self.is_small_molecule):
            self._add_stack(frames)

    def add_graph(self, frame: int, wide_graph: Graph, distances: Array) -> tuple[Graph, Pieces]:
        """Add one frame from its list of edges.

        Args:
            frame: Its number in the batch.
            wide_graph: The frame, with every edge that any of the cutoffs may give it.
            distances: `[edges]`, their lengths in Å.

        Returns:
            Its graph at the largest cutoff, and the pieces of that graph.
        """
        topology = self.topology
        ranks = (RANKS * len(wide_graph)).astype(int)
        topology.profile[frame] = _at_ranks(np.sort(distances)[None], ranks)
        self.histogram += self._binned(distances)
        first_z, second_z = wide_graph.z[wide_graph.edge_index]
        self.close_pairs.append(close_pairs(np.array(frame), first_z, second_z, distances))

        by_radius = {}
        solid_directions = None  # is only worked out where it is needed
        for column, radius in enumerate(self.cutoffs):
            cutoff = Cutoff(radius, self.tolerances[frame])
            graph = cutoff.trimmed(wide_graph, distances, cutoff.least_reach)
            is_borderline = cutoff.is_borderline(distances)
            parts = pieces(graph)
            if parts.directions is None:
                topology.in_pieces[frame, column] = True
            elif parts.directions < len(graph.lattice):  # open in a direction: is it vacuum?
                if solid_directions is None:
                    solid_directions = directions_without_vacuum(wide_graph) or 0
                topology.in_pieces[frame, column] = parts.directions < solid_directions
            topology.hops[frame, column] = parts.hops
            topology.is_whole[frame, column] = parts.is_whole
            topology.edges[frame, column] = len(graph.shift)
            topology.has_borderline[frame, column] = is_borderline.any()
            self.borderline[column].append(distances[is_borderline])
            self._waiting[column][frame] = graph
            by_radius[radius] = (graph, parts)

        self._waiting_edges += len(wide_graph.shift)
        if self._waiting_edges > DISTANCES_AT_ONCE:
            self.colour_waiting_graphs()
        return by_radius[max(self.cutoffs)]

    def colour_waiting_graphs(self) -> None:
        """Run WL on the graphs that `add_graph` has left. Call this after the last of them."""
        for column, graphs in enumerate(self._waiting):
            if graphs:
                frames = np.array(list(graphs))
                self.wl[column].append((frames, sparse_wl(list(graphs.values()))))
                graphs.clear()
        self._waiting_edges = 0

    def _add_stack(self, frames: Array) -> None:
        """Add molecules that have the same number of atoms."""
        topology = self.topology
        pos, z = self.frames.stacked(frames)
        atoms = pos.shape[1]
        distance_matrices = _distance_matrices(pos)
        first, second = np.triu_indices(atoms, 1)
        distances = distance_matrices[:, first, second]  # [frames, pairs]
        self.close_pairs.append(close_pairs(frames[:, None], z[:, first], z[:, second], distances))

        # Each pair stands here once, and is two edges.
        distances = np.sort(distances, axis=1)
        topology.profile[frames] = _at_ranks(distances, (RANKS * atoms).astype(int) // 2)
        self.histogram += 2 * self._binned(distances)

        for column, radius in enumerate(self.cutoffs):
            cutoff = Cutoff(radius, self.tolerances[frames, None])
            is_borderline = cutoff.is_borderline(distances)
            is_edge = distance_matrices <= cutoff.least_reach[:, None]
            hops, is_whole = _hops_across(is_edge)
            topology.hops[frames, column] = hops
            topology.is_whole[frames, column] = is_whole
            topology.in_pieces[frames, column] = ~is_whole
            topology.edges[frames, column] = is_edge.sum(axis=(1, 2))
            topology.has_borderline[frames, column] = is_borderline.any(axis=1)
            self.borderline[column].append(distances[is_borderline])
            self.wl[column].append((frames, _dense_wl(z, is_edge)))

    def _binned(self, distances: Array) -> Array:
        bins_per_angstrom = BINS / max(self.cutoffs)
        bins = (distances.ravel() * bins_per_angstrom).clip(max=BINS).astype(np.intp)
        return np.bincount(bins, minlength=BINS)[:BINS]


def sparse_wl(graphs: Sequence[Graph]) -> Steps:
    """Run the WL test on graphs with edges, and return their colours `[iterations, graphs]`."""
    joint = JointGraph(graphs, "O3", 0.0)
    sizes = np.diff(joint.offsets)
    return wl_by_graph(joint.z, sizes, joint.from_neighbours)


def _dense_wl(z: Array, is_edge: Array) -> Steps:
    """The colours of `sparse_wl`, from `z` `[frames, atoms]` and adjacency matrices."""
    frames, atoms = z.shape
    adjacency = is_edge.astype(np.uint64)

    def sum_over_neighbours(hashes: Array) -> Array:
        return np.einsum("fij,fj->fi", adjacency, hashes.reshape(frames, atoms)).ravel()

    return wl_by_graph(z.ravel(), np.full(frames, atoms), sum_over_neighbours)


def _stacks_of_one_size(frames: FrameTable, is_chosen: Array) -> Iterator[Array]:
    for size in np.unique(frames.size[is_chosen]).tolist():
        same_size = np.flatnonzero(is_chosen & (frames.size == size))
        stacks = 1 + len(same_size) * size**2 // DISTANCES_AT_ONCE
        yield from np.array_split(same_size, min(len(same_size), stacks))


def _distance_matrices(pos: Array) -> Array:
    """`[frames, atoms, atoms]`, in Å, and infinite from an atom to itself."""
    frames, atoms, _ = pos.shape
    squares = np.zeros((frames, atoms, atoms))
    for coordinate in pos.transpose(2, 0, 1).copy():  # x, y and z, each [frames, atoms]
        squares += (coordinate[:, :, None] - coordinate[:, None]) ** 2
    squares += np.diag(np.full(atoms, np.inf))
    return np.sqrt(squares)


def _at_ranks(sorted_distances: Array, ranks: Array) -> Array:
    """`[frames, ranks]`. A rank past a frame's last distance gives infinity."""
    padded = np.column_stack([sorted_distances, np.full(len(sorted_distances), np.inf)])
    return padded.take(ranks, axis=1, mode="clip")


def _hops_across(is_edge: Array) -> tuple[Array, Array]:
    """Follow messages along the edges `[frames, atoms, atoms]` until they reach no further atom.

    Returns:
        For each frame the number of hops that this takes, and whether all atoms then reach all.
    """
    atoms = is_edge.shape[1]
    all_pairs = atoms**2
    one_hop = (is_edge | np.eye(atoms, dtype=bool)).astype(np.float32)
    hops = is_edge.any(axis=(1, 2)).astype(int)
    pairs_reached = one_hop.sum(axis=(1, 2))

    unfinished = np.flatnonzero(pairs_reached < all_pairs)
    reaches = one_hop[unfinished]  # 1 where atom i has reached atom j
    while len(unfinished):
        reaches = np.minimum(reaches @ one_hop[unfinished], 1)
        pairs_now = reaches.sum(axis=(1, 2))
        has_grown = pairs_now > pairs_reached[unfinished]
        hops[unfinished[has_grown]] += 1
        pairs_reached[unfinished] = pairs_now
        goes_on = has_grown & (pairs_now < all_pairs)
        unfinished = unfinished[goes_on]
        reaches = reaches[goes_on]
    return hops, pairs_reached == all_pairs
