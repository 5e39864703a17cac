"""Which of many distinct structures each test confuses, iteration by iteration.

WL colours all frames, a chunk at a time. The geometric tests run only within the groups of frames
whose sorted edge lengths agree, which in most data sets are few.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from app.geometry.graph import Array, Graph
from app.geometry.neighbours import connect
from app.oracle.closeness import link_rows, profile
from app.oracle.directional import directional
from app.oracle.gwl import full_depth, gwl_colours, gwl_verdict
from app.oracle.hashing import combine, count_distinct, numbered, shared_classes, until_stable
from app.oracle.igwl import igwl
from app.oracle.igwl_k import igwl_k
from app.oracle.joint import MAX_TUPLES, JointGraph
from app.oracle.verdicts import TESTS
from app.oracle.wl import wl

CHUNK_EDGES = 100_000  # small enough to stay in the processor's cache
FRAME_PROFILE = 24

Steps = list[Array]  # frame colours at iterations 0, 1, …; the last holds from then on


def at(steps: Steps, iteration: int | None) -> Array:
    return steps[-1 if iteration is None else min(iteration, len(steps) - 1)]


@dataclass
class Collisions:
    """Finds, for every test, the frames' colours at each iteration."""

    cutoff: float
    group: str
    tolerance: float
    periodic_depth: int
    advance: Callable[[int], None] = field(repr=False)

    def find(self, graphs: Sequence[Graph]) -> dict[str, Steps]:
        chunks, profiles = [], []
        for chunk in self._chunks(graphs):
            chunks.append(_wl_steps(JointGraph(chunk, self.group, self.tolerance)))
            profiles += [profile(graph.edge_lengths(), FRAME_PROFILE) for graph in chunk]
            self.advance(len(chunk))
        topology = [
            np.concatenate([at(steps, t) for steps in chunks]) for t in range(max(map(len, chunks)))
        ]
        suspects = link_rows(at(topology, 1), np.array(profiles), 2 * self.tolerance)
        groups = [
            (members, self._geometric([self._connected(graphs[i]) for i in members]))
            for members in shared_classes(suspects)
        ]
        found = {"wl": topology}
        for test in TESTS[1:]:
            if test != "directional" or all(graph.vectors is None for graph in graphs):
                found[test] = [topology[0]]
                for t in range(1, max([2, *(len(steps[test]) for _, steps in groups)])):
                    within = np.zeros(len(graphs), np.uint64)
                    for members, steps in groups:
                        within[members] = at(steps[test], t)
                    found[test].append(combine(suspects, within))
        return found

    def _connected(self, graph: Graph) -> Graph:
        # A distance that lies at the cutoff is an edge, whichever way it was rounded.
        return connect(graph, self.cutoff + self.tolerance)

    def _chunks(self, graphs: Sequence[Graph]) -> Iterator[list[Graph]]:
        chunk, size = [], 0
        for graph in map(self._connected, graphs):
            chunk.append(graph)
            size += len(graph) + graph.edge_index.shape[1]
            if size > CHUNK_EDGES:
                yield chunk
                chunk, size = [], 0
        if chunk:
            yield chunk

    def _geometric(self, graphs: list[Graph]) -> dict[str, Steps]:
        joint = JointGraph(graphs, self.group, self.tolerance)
        found = {"igwl_2": _steps(joint, until_stable(igwl_k(joint, 2)))}
        if count_distinct(at(found["igwl_2"], 1)) == len(graphs):
            return dict.fromkeys(TESTS[1:], found["igwl_2"])
        node_colours = list(until_stable(igwl(joint)))
        whole = _refined(_steps(joint, node_colours), found["igwl_2"])
        for k in (3, 4):
            steps = found[f"igwl_{k - 1}"]
            if not _same(steps, whole):  # else this test lies between two that agree
                steps = _refined(_steps(joint, until_stable(igwl_k(joint, k))), steps)
            found[f"igwl_{k}"] = steps
        found["igwl"] = _refined(whole, found["igwl_4"])
        found["gwl"] = self._gwl_steps(joint, found["igwl"], node_colours)
        if joint.vectors is None:
            inseparable = count_distinct(found["gwl"][-1]) == 1
            skip = inseparable and (joint.degree**2).sum() > MAX_TUPLES
            found["directional"] = found["gwl"] if skip else _steps(joint, directional(joint))
            found["gwl"] = _refined(found["gwl"], found["directional"])
        return found

    def _gwl_steps(self, joint: JointGraph, igwl_steps: Steps, node_colours: Steps) -> Steps:
        """Colour balls only within the classes that some later iteration will split."""
        depth = full_depth(joint, self.periodic_depth)
        nodes = np.split(np.arange(joint.size), joint.offsets[1:-1])

        def part(members: Iterable[int]) -> tuple[JointGraph, Array]:
            chosen = list(members)
            graphs = [joint.graphs[i] for i in chosen]
            return JointGraph(graphs, self.group, self.tolerance), np.hstack(
                [nodes[i] for i in chosen]
            )

        def first_split(members: Array) -> int | None:
            for other in members[1:]:
                pair, rows = part([members[0], other])
                if verdict := gwl_verdict(pair, depth, [c[rows] for c in node_colours]):
                    return verdict
            return None

        steps = [at(igwl_steps, 0), at(igwl_steps, 1)]
        open_classes = [(members, first_split(members)) for members in shared_classes(steps[1])]
        while open_classes := [(members, due) for members, due in open_classes if due]:
            t, within, later = len(steps), np.zeros(len(joint.graphs), np.uint64), []
            for members, due in open_classes:
                some, rows = part(members)
                within[members] = some.graph_colours(
                    gwl_colours(some, t, at(node_colours, t)[rows])
                )
                if count_distinct(within[members]) == 1:
                    later.append((members, due if due > t else None))
                else:
                    split = [members[inner] for inner in shared_classes(within[members])]
                    later += [(inner, first_split(inner)) for inner in split]
            steps.append(combine(steps[-1], within))
            open_classes = later
        return _refined(steps, igwl_steps)


def _wl_steps(joint: JointGraph) -> Steps:
    """A graph's colour freezes once its own partition is stable, whatever shares its chunk."""
    steps: Steps = []
    known, active = np.zeros(len(joint.graphs), int), np.ones(len(joint.graphs), bool)
    for colours in wl(joint):
        latest = joint.graph_colours(colours)
        steps.append(np.where(active, latest, steps[-1]) if steps else latest)
        first = np.unique(combine(joint.graph_of, colours), return_index=True)[1]
        counts = np.bincount(joint.graph_of[first])
        active, known = active & (counts > known), counts
        if not active.any():
            break
    return steps


def _steps(joint: JointGraph, node_colours: Iterable[Array]) -> Steps:
    return [joint.graph_colours(colours) for colours in node_colours]


def _refined(steps: Steps, weaker: Steps) -> Steps:
    """Keep apart what a weaker test keeps apart, also where values lie at the tolerance."""
    return [combine(at(steps, t), at(weaker, t)) for t in range(max(len(steps), len(weaker)))]


def _same(coarse: Steps, fine: Steps) -> bool:
    return all(numbered(at(coarse, t)).max() == numbered(step).max() for t, step in enumerate(fine))
