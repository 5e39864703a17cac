"""What each frame's graph looks like at each cutoff. Small molecules go through together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from app.geometry.graph import Array, Graph
from app.geometry.neighbours import Cutoff
from app.geometry.pieces import Pieces, directions_without_vacuum, pieces
from app.oracle.colours.joint import JointGraph
from app.oracle.colours.steps import Steps
from app.oracle.refinements.wl import wl_by_graph
from app.scan.reading.contacts import touching
from app.scan.reading.frames import Frames

MAX_DENSE = 128  # atoms, up to which all distances are cheaper than a neighbour search
BATCH = 100_000  # distances at once, which stay in the processor's cache
# Where a frame's sorted edge lengths are sampled, in edges an atom. The ranks do not depend on the
# number of edges, which jumps at the cutoff.
RANKS = np.concatenate([[0, 0.25, 0.5, 0.75], np.geomspace(1, 24, 12)])
BINS = 200  # of the histogram of distances, up to the largest cutoff


@dataclass(frozen=True)
class Topology:
    """Rows are frames, and columns cutoffs."""

    hops: Array
    is_whole: Array
    in_pieces: Array  # edges leave some atoms apart, or a crystal open where it has no vacuum
    edges: Array  # directed
    has_borderline: Array  # an edge that rounding may have put on either side of the cutoff
    profile: Array  # [frames, RANKS]: order statistics of the edge lengths


class Surveyor:
    """Fills in a `Topology` for some frames, and collects what does not fit in a table."""

    def __init__(self, frames: Frames, tolerances: Array, cutoffs: Sequence[float]) -> None:
        self.frames, self.tolerances, self.cutoffs = frames, tolerances, cutoffs
        shape = len(frames), len(cutoffs)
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
        self.touching: list[tuple[Array, ...]] = []
        self._waiting: list[list[tuple[int, Graph]]] = [[] for _ in cutoffs]
        self._waiting_edges = 0

    def is_dense(self) -> Array:
        return (self.frames.dims == 0) & (self.frames.size <= MAX_DENSE)

    def add_dense(self) -> None:
        for some in _batches(self.frames, self.is_dense()):
            pos, z = self.frames.stacked(some)
            distances, size = _distances(pos), pos.shape[1]
            one, other = np.triu_indices(size, 1)
            ranked = distances[:, one, other]
            self.touching.append(touching(some[:, None], z[:, one], z[:, other], ranked))
            ranked = np.sort(ranked, axis=1)
            self.topology.profile[some] = _profile(ranked, (RANKS * size).astype(int) // 2)
            self._count(ranked)
            for column, radius in enumerate(self.cutoffs):
                rule = Cutoff(radius, self.tolerances[some, None])
                near = rule.is_borderline(ranked)
                self.borderline[column].append(ranked[near])
                joined = distances <= rule.least_reach[:, None]
                self._record(
                    some, column, *_span(joined), joined.sum(axis=(1, 2)), near.any(axis=1)
                )
                self.wl[column].append((some, _dense_wl(z, joined)))

    def add_sparse(self, frame: int, wide: Graph, distances: Array) -> tuple[Graph, Pieces]:
        """From a graph with all the edges it may get. Returns it as the largest cutoff has it."""
        ranks = (RANKS * len(wide)).astype(int)
        self.topology.profile[frame] = _profile(np.sort(distances)[None], ranks)
        self._count(distances, directed=True)
        one, other = wide.z[wide.edge_index]
        self.touching.append(touching(np.array(frame), one, other, distances))
        found, goes_on = {}, cache(lambda: directions_without_vacuum(wide) or 0)
        for column, radius in enumerate(self.cutoffs):
            rule = Cutoff(radius, self.tolerances[frame])
            graph, near = (
                rule.trimmed(wide, distances, rule.least_reach),
                rule.is_borderline(distances),
            )
            parts = pieces(graph)
            self.borderline[column].append(distances[near])
            self._record(frame, column, parts.hops, parts.is_whole, len(graph.shift), near.any())
            self.topology.in_pieces[frame, column] = parts.directions is None or (
                parts.directions < len(graph.lattice) and parts.directions < goes_on()
            )
            self._waiting[column].append((frame, graph))
            found[radius] = graph, parts
        self._waiting_edges += len(wide.shift)
        if self._waiting_edges > BATCH:
            self.colour_waiting()
        return found[max(found)]

    def colour_waiting(self) -> None:
        self._waiting_edges = 0
        for done, waiting in zip(self.wl, self._waiting, strict=True):
            if waiting:
                frames, graphs = zip(*waiting, strict=True)
                done.append((np.array(frames), sparse_wl(graphs)))
                waiting.clear()

    def _record(self, rows: Any, column: int, hops: Any, whole: Any, edges: Any, near: Any) -> None:
        table, place = self.topology, (rows, column)
        table.hops[place], table.is_whole[place], table.has_borderline[place] = hops, whole, near
        table.edges[place], table.in_pieces[place] = edges, np.logical_not(whole)

    def _count(self, distances: Array, directed: bool = False) -> None:
        bins = (distances.ravel() * (BINS / max(self.cutoffs))).clip(max=BINS).astype(np.intp)
        self.histogram += np.bincount(bins, minlength=BINS)[:BINS] * (1 if directed else 2)


def sparse_wl(graphs: Sequence[Graph]) -> Steps:
    joint = JointGraph(graphs, "O3", 0.0)
    return wl_by_graph(joint.z, np.diff(joint.offsets), joint.from_neighbours)


def _dense_wl(z: Array, joined: Array) -> Steps:
    adjacency = joined.astype(np.uint64)

    def gather(hashes: Array) -> Array:
        return np.einsum("fij,fj->fi", adjacency, hashes.reshape(z.shape)).ravel()

    return wl_by_graph(z.ravel(), np.full(len(z), z.shape[1]), gather)


def _batches(frames: Frames, chosen: Array) -> Iterator[Array]:
    for size in np.unique(frames.size[chosen]).tolist():
        same = np.flatnonzero(chosen & (frames.size == size))
        yield from np.array_split(same, min(len(same), 1 + len(same) * size**2 // BATCH))


def _distances(pos: Array) -> Array:
    """`[frames, atoms, atoms]`, and infinite from an atom to itself."""
    squares = sum((axis[:, :, None] - axis[:, None]) ** 2 for axis in pos.transpose(2, 0, 1).copy())
    return np.sqrt(squares + np.diag(np.full(pos.shape[1], np.inf)))


def _profile(ranked: Array, ranks: Array) -> Array:
    padded = np.column_stack([ranked, np.full(len(ranked), np.inf)])
    return padded.take(ranks, axis=1, mode="clip")


def _span(joined: Array) -> tuple[Array, Array]:
    """The hops after which no atom reaches any more, and whether each then reaches all."""
    size = joined.shape[1]
    step = (joined | np.eye(size, dtype=bool)).astype(np.float32)
    hops, reached = joined.any(axis=(1, 2)).astype(int), step.sum(axis=(1, 2))
    growing = np.flatnonzero(reached < size**2)
    reach = step[growing]
    while len(growing):
        reach = np.minimum(reach @ step[growing], 1)
        counts = reach.sum(axis=(1, 2))
        has_grown = counts > reached[growing]
        hops[growing] += has_grown
        reached[growing], goes_on = counts, has_grown & (counts < size**2)
        growing, reach = growing[goes_on], reach[goes_on]
    return hops, reached == size**2
