"""A floor on the force error, from atoms that a model cannot tell apart.

The energy of an atom depends on what lies within L hops, so the force on it depends on what lies
within 2L. Two atoms with congruent surroundings out to there get forces of the same size from every
model of L layers, whatever its test.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from app.errors import InputError
from app.geometry.graph import Array, Graph
from app.geometry.neighbours import Cutoff, connect
from app.oracle.colours.closeness import has_neighbour, link_rows
from app.oracle.colours.hashing import combine, shared_classes
from app.oracle.colours.joint import JointGraph
from app.oracle.matching.cell import CrystalCell, shells
from app.oracle.matching.crystal import same_site
from app.oracle.refinements.balls import Ball, Balls, congruence
from app.scan.expressivity.result import Forces
from app.scan.floors import rmse_floor
from app.scan.reading.dataset import DataSet

MAX_ATOMS = 3_000_000
REFINEMENTS = 4  # of the cheap colours, which only choose the atoms to align
ANY_DEPTH = 1_000_000
MAX_LEADERS = 32  # that one atom is aligned to; missing a match only lowers the floor


@dataclass
class Surroundings:
    data: DataSet
    state: Array
    rule: Cutoff
    group: str
    layers: int | None

    def __post_init__(self) -> None:
        sizes = self.data.frames.size[: self.data.size]
        if sizes.sum() > MAX_ATOMS:
            raise InputError(f"The limit for a label on the atoms is {MAX_ATOMS:,} atoms in all.")
        self.frame_of = np.repeat(np.arange(len(sizes)), sizes)
        self.hops = ANY_DEPTH if self.layers is None else 2 * self.layers
        self.magnitudes = self.data.facts.magnitudes[: sizes.sum()]
        self._graph, self._ball = lru_cache(256)(self._new_graph), lru_cache(256)(self._new_ball)
        self._balls = lru_cache(64)(self._new_balls)
        self._cell = lru_cache(256)(lambda frame: CrystalCell(self.data.frames.graph(frame)))

    def forces(self) -> Forces:
        """The floor is on the length of the error vector, in the mean square over all atoms."""
        leaders, sizes = self.leaders, self.magnitudes
        is_known = np.isfinite(sizes)  # a held atom may have no label, and is in no class
        classes = [atoms for atoms in shared_classes(leaders) if np.ptp(sizes[atoms]) > 0]
        classes.sort(key=lambda atoms: -np.ptp(sizes[atoms]))
        in_frame = np.arange(len(sizes)) - self.data.frames.start[self.frame_of]
        return {
            "hops": self.layers and self.hops,
            "classes": [np.column_stack([self.frame_of[a], in_frame[a]]).tolist() for a in classes],
            "spreads": [float(np.ptp(sizes[atoms])) for atoms in classes],
            "rmse_floor": rmse_floor(leaders[is_known], sizes[is_known]),
        }

    def floor_of_duplicates(self, duplicate_of: Array) -> float:
        has_copy = (np.bincount(duplicate_of)[duplicate_of] > 1)[self.frame_of]
        classes = combine(self.leaders, duplicate_of[self.frame_of])
        alone = np.arange(len(classes), dtype=np.uint64)
        is_known = np.isfinite(self.magnitudes)
        return rmse_floor(np.where(has_copy, classes, alone)[is_known], self.magnitudes[is_known])

    @cached_property
    def leaders(self) -> Array:
        """For each atom, the first with the same surroundings, where their forces differ."""
        leader_of = np.arange(len(self.frame_of))
        for atoms in self._alike():
            found: list[int] = []
            for atom in atoms.tolist():
                same = (one for one in found[-MAX_LEADERS:] if self._congruent(atom, one))
                leader_of[atom] = next(same, atom)
                found += [atom] * int(leader_of[atom] == atom)
        return leader_of

    def _alike(self) -> list[Array]:
        """Atoms with the same shortest distances, whose neighbours are alike too."""
        kinds = combine(self.data.frames.z[: len(self.frame_of)], self.state[self.frame_of])
        graphs = (self._graph(frame) for frame in range(self.data.size))
        reach = self.rule.radius
        rows = np.concatenate([self._shells(graph) for graph in graphs]).clip(max=reach)
        gap = 2 * self.rule.tolerance + 1e-6
        close = np.flatnonzero(has_neighbour(kinds, rows, gap))
        if not len(close):
            return []
        colours = np.arange(len(kinds)).astype(np.uint64)
        colours[close] = combine(link_rows(kinds[close], rows[close].astype(float), gap))
        for frame in np.unique(self.frame_of[close]).tolist():
            joint = JointGraph([self._graph(frame)], self.group, self.rule.tolerance)
            own = colours[self.data.frames.start[frame] :][: joint.size]
            for _ in range(min(REFINEMENTS, self.hops - 1)):
                own[:] = combine(own, joint.from_neighbours(combine(own)))
        classes = [atoms[np.isfinite(self.magnitudes[atoms])] for atoms in shared_classes(colours)]
        return [atoms for atoms in classes if len(atoms) and np.ptp(self.magnitudes[atoms]) > 0]

    def _new_graph(self, frame: int) -> Graph:
        return self.rule.connect_alike([self.data.frames.graph(frame)])[0]

    @staticmethod
    def _shells(graph: Graph) -> Array:
        return shells(graph.edge_index[0], graph.edge_lengths(), len(graph)).astype(np.float32)

    def _congruent(self, atom: int, leader: int) -> bool:
        frames = self.frame_of[[atom, leader]].tolist()
        nodes = (np.array([atom, leader]) - self.data.frames.start[frames]).tolist()
        tolerance = float(self.data.facts.tolerance[frames].max())
        if self.data.frames.dims[frames].all():
            a, b = map(self._cell, frames)
            if same_site(a, nodes[0], b, nodes[1], self.group, tolerance):
                return True
        first, second = map(self._ball, frames, nodes)
        if first is None or second is None:
            return False
        return congruence(first, second, self.group, tolerance) is not None

    def _new_ball(self, frame: int, node: int) -> Ball | None:
        balls = self._balls(frame)
        return None if balls is None else balls.around(node, min(self.hops, 2 * len(balls.graph)))

    def _new_balls(self, frame: int) -> Balls | None:
        """None for a crystal whose surroundings are too large to cut out."""
        graph = self._graph(frame)
        if self.data.invariants.is_boxed[frame]:
            graph = connect(
                Graph(graph.z, self.data.frames.graph(frame).pos), self.rule.least_reach
            )
        if graph.periodic and self.layers is None:
            return None
        try:
            return Balls(graph, self.hops, self.rule.tolerance, with_vectors=False)
        except InputError:
            return None
