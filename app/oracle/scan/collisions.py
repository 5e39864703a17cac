"""Which of many distinct structures each test confuses, iteration by iteration.

WL colours all frames, a chunk at a time. The geometric tests run only among suspects: frames whose
sorted edge lengths agree, which in most data sets are few.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from app.geometry.graph import Array, Graph
from app.geometry.neighbours import Cutoff
from app.oracle.colours.closeness import link_rows
from app.oracle.colours.hashing import combine, shared_classes
from app.oracle.colours.joint import JointGraph
from app.oracle.colours.steps import Steps, extended
from app.oracle.hierarchy import defined_tests
from app.oracle.refinements.wl import wl_by_graph
from app.oracle.verdicts import run_tests

CHUNK_EDGES = 100_000  # small enough to stay in the processor's cache
# Where a frame's sorted edge lengths are sampled, in edges an atom. The ranks do not depend on the
# number of edges, which jumps at the cutoff.
RANKS = np.concatenate([[0, 0.25, 0.5, 0.75], np.geomspace(1, 24, 20)])

Part = tuple[Sequence[int] | Array, Steps]  # some frames, and their course


@dataclass(frozen=True)
class Collisions:
    """Finds, for every test, the frames' colours at each iteration."""

    cutoff: Cutoff
    group: str
    periodic_depth: int
    advance: Callable[[int], None] = field(repr=False)

    def find(self, graphs: Sequence[Graph]) -> dict[str, Steps]:
        profiles, borderline = [], []

        def surveyed(graph: Graph) -> Graph:
            wide, distances = self.cutoff.candidates(graph)
            profiles.append(self._profile(distances, len(graph)))
            borderline.append(self.cutoff.borderline(distances))
            self.advance(1)
            return self.cutoff.trimmed(wide, distances, self.cutoff.least_reach)

        topology = self._wl(range(len(graphs)), map(surveyed, graphs))
        compositions = np.concatenate([steps[0] for _, steps in topology])
        suspects = link_rows(compositions, np.array(profiles), 2 * self.cutoff.tolerance)
        groups = shared_classes(suspects)
        reach = self._reaches(borderline, groups)

        def connected(frame: int) -> Graph:
            return self.cutoff.trimmed(*self.cutoff.candidates(graphs[frame]), reach[frame])

        stretched = np.flatnonzero(reach > self.cutoff.least_reach).tolist()
        topology += self._wl(stretched, map(connected, stretched))
        found = {"wl": _assembled(topology, len(graphs))}
        courses = [(members, run_tests(self._joint(map(connected, members)))) for members in groups]
        for test in defined_tests(any(graph.vectors is not None for graph in graphs)):
            if test.key not in found:
                parts = [(members, by_test[test.key]) for members, by_test in courses]
                steps = _assembled(parts, len(graphs))
                steps = combine(steps, np.broadcast_to(suspects, steps.shape))
                steps[0] = compositions
                found[test.key] = steps
        return found

    def _profile(self, distances: Array, atoms: int) -> Array:
        """Order statistics of the edge lengths, with the cutoff for edges that are missing."""
        ranked = np.append(np.sort(distances), np.inf)
        return ranked.take((RANKS * atoms).astype(int), mode="clip").clip(max=self.cutoff.radius)

    def _reaches(self, borderline: Sequence[Array], groups: Sequence[Array]) -> Array:
        """How far each frame's edges go: to a gap that all frames share, or else its suspects."""
        reach = np.full(len(borderline), self.cutoff.least_reach)
        shared = self.cutoff.reach(borderline)
        if shared is not None:
            reach[[len(distances) > 0 for distances in borderline]] = shared
            return reach
        for members in groups:
            reach[members] = self.cutoff.reach([borderline[i] for i in members]) or reach[members]
        return reach

    def _wl(self, frames: Sequence[int], graphs: Iterable[Graph]) -> list[Part]:
        parts: list[Part] = []
        done = 0
        for chunk in _chunks(graphs):
            parts.append((frames[done : done + len(chunk)], wl_by_graph(self._joint(chunk))))
            done += len(chunk)
        return parts

    def _joint(self, graphs: Iterable[Graph]) -> JointGraph:
        return JointGraph(list(graphs), self.group, self.cutoff.tolerance, self.periodic_depth)


def _chunks(graphs: Iterable[Graph]) -> Iterator[list[Graph]]:
    chunk, size = [], 0
    for graph in graphs:
        chunk.append(graph)
        size += len(graph) + graph.edge_index.shape[1]
        if size > CHUNK_EDGES:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def _assembled(parts: Sequence[Part], frames: int) -> Steps:
    """One course for all frames, of at least two iterations. A later part replaces an earlier."""
    iterations = max([2, *(len(steps) for _, steps in parts)])
    whole = np.zeros((iterations, frames), np.uint64)
    for members, steps in parts:
        whole[:, members] = extended(steps, iterations)
    return whole
