"""A floor on the force error, from atoms that a model cannot tell apart.

The energy of an atom depends on what lies within L hops, so the force on it depends on what lies
within 2L. Two atoms with congruent surroundings out to there get forces of the same size from every
model of L layers, whatever its test.
"""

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
ANY_DEPTH = 1_000_000  # hops, which is more than any frame has
MAX_LEADERS = 32  # that one atom is aligned to; missing a match only lowers the floor
SHELL_ROUNDING = 1e-6  # Å, of a neighbour's distance in single precision


class Surroundings:
    """Sorts the atoms of the training frames into classes with congruent surroundings.

    Atoms are numbered through all frames. The first atom of a class is its leader.

    Args:
        data: The data set, read with a label on the atoms.
        state: `[frames]`, the number of each frame's charge and spin.
        cutoff: The rule for neighbours.
        group: "O3" if mirror images are congruent, and else "SO3".
        layers: The model's depth, or None for any depth.
    """

    def __init__(
        self, data: DataSet, state: Array, cutoff: Cutoff, group: str, layers: int | None
    ) -> None:
        self.data = data
        self.state = state
        self.cutoff = cutoff
        self.group = group
        self.layers = layers
        self.hops = ANY_DEPTH
        if layers is not None:
            self.hops = 2 * layers

        sizes = data.frames.size[: data.size]
        atoms = sizes.sum()
        if atoms > MAX_ATOMS:
            raise InputError(f"The limit for a label on the atoms is {MAX_ATOMS:,} atoms in all.")
        self.frame_of = np.repeat(np.arange(data.size), sizes)
        self.magnitudes = data.facts.magnitudes[:atoms]
        self.has_label = np.isfinite(self.magnitudes)  # a held atom may have none

        self._graph = lru_cache(256)(self._new_graph)
        self._cell = lru_cache(256)(self._new_cell)
        self._ball = lru_cache(256)(self._new_ball)
        self._balls = lru_cache(64)(self._new_balls)

    def forces(self) -> Forces:
        """The classes whose forces differ, the widest first, and the floor that they leave.

        The floor is on the length of the error vector, as a root mean square over all atoms.
        """
        classes = [atoms for atoms in shared_classes(self.leader_of) if self._spread(atoms) > 0]
        classes.sort(key=self._spread, reverse=True)
        place_in_frame = np.arange(len(self.frame_of)) - self.data.frames.start[self.frame_of]
        frame_and_atom = np.column_stack([self.frame_of, place_in_frame])
        return Forces(
            hops=None if self.layers is None else self.hops,
            classes=[frame_and_atom[atoms].tolist() for atoms in classes],
            spreads=[self._spread(atoms) for atoms in classes],
            rmse_floor=self._floor(self.leader_of),
        )

    def floor_of_duplicates(self, duplicate_of: Array) -> float:
        """The floor that the duplicates alone leave, given the first copy of each frame."""
        frame_has_copy = np.bincount(duplicate_of)[duplicate_of] > 1
        class_among_copies = combine(self.leader_of, duplicate_of[self.frame_of])
        class_of_its_own = np.arange(len(self.frame_of), dtype=np.uint64)
        class_of = np.where(frame_has_copy[self.frame_of], class_among_copies, class_of_its_own)
        return self._floor(class_of)

    @cached_property
    def leader_of(self) -> Array:
        """`[atoms]`. Only atoms whose forces differ are compared, as the rest add no error."""
        leader_of = np.arange(len(self.frame_of))
        for atoms in self._lookalikes():
            leaders: list[int] = []
            for atom in atoms.tolist():
                for leader in leaders[-MAX_LEADERS:]:
                    if self._are_congruent(atom, leader):
                        leader_of[atom] = leader
                        break
                else:
                    leaders.append(atom)
        return leader_of

    def _spread(self, atoms: Array) -> float:
        return float(np.ptp(self.magnitudes[atoms]))

    def _floor(self, class_of: Array) -> float:
        return rmse_floor(class_of[self.has_label], self.magnitudes[self.has_label])

    def _lookalikes(self) -> list[Array]:
        """Groups of atoms with the same shortest distances, whose neighbours are alike too."""
        atoms = len(self.frame_of)
        kinds = combine(self.data.frames.z[:atoms], self.state[self.frame_of])
        by_frame = [self._neighbour_distances(frame) for frame in range(self.data.size)]
        distances = np.concatenate(by_frame).clip(max=self.cutoff.radius)
        gap = 2 * self.cutoff.tolerance + SHELL_ROUNDING
        alike = np.flatnonzero(has_neighbour(kinds, distances, gap))
        if not len(alike):
            return []

        colours = np.arange(atoms).astype(np.uint64)
        colours[alike] = combine(link_rows(kinds[alike], distances[alike].astype(float), gap))
        for frame in np.unique(self.frame_of[alike]).tolist():
            rows = self.data.frames.atom_rows(frame)
            colours[rows] = self._refined(frame, colours[rows])

        groups = []
        for members in shared_classes(colours):
            labelled = members[self.has_label[members]]
            if len(labelled) and self._spread(labelled) > 0:
                groups.append(labelled)
        return groups

    def _neighbour_distances(self, frame: int) -> Array:
        graph = self._graph(frame)
        return shells(graph.edge_index[0], graph.edge_lengths(), len(graph)).astype(np.float32)

    def _refined(self, frame: int, colours: Array) -> Array:
        """Mix into each atom's colour those of its neighbours, as WL does."""
        joint = JointGraph([self._graph(frame)], self.group, self.cutoff.tolerance)
        for _ in range(min(REFINEMENTS, self.hops - 1)):  # the distances have taken one hop
            colours = combine(colours, joint.from_neighbours(combine(colours)))
        return colours

    def _are_congruent(self, atom: int, leader: int) -> bool:
        frames = self.data.frames
        frame_a = int(self.frame_of[atom])
        frame_b = int(self.frame_of[leader])
        node_a = atom - int(frames.start[frame_a])
        node_b = leader - int(frames.start[frame_b])
        tolerance = float(self.data.facts.tolerance[[frame_a, frame_b]].max())
        if frames.dims[frame_a] and frames.dims[frame_b]:
            cell_a = self._cell(frame_a)
            cell_b = self._cell(frame_b)
            if same_site(cell_a, node_a, cell_b, node_b, self.group, tolerance):
                return True
        ball_a = self._ball(frame_a, node_a)
        ball_b = self._ball(frame_b, node_b)
        if ball_a is None or ball_b is None:
            return False
        return congruence(ball_a, ball_b, self.group, tolerance) is not None

    def _new_graph(self, frame: int) -> Graph:
        [graph] = self.cutoff.connect_alike([self.data.frames.graph(frame)])
        return graph

    def _new_cell(self, frame: int) -> CrystalCell:
        return CrystalCell(self.data.frames.graph(frame))

    def _new_ball(self, frame: int, node: int) -> Ball | None:
        """All that lies within `hops` of one atom."""
        balls = self._balls(frame)
        if balls is None:
            return None
        return balls.around(node, min(self.hops, 2 * len(balls.graph)))

    def _new_balls(self, frame: int) -> Balls | None:
        """None for a crystal whose surroundings are too large to cut out."""
        graph = self._graph(frame)
        if self.data.invariants.is_boxed[frame]:
            molecule = Graph(graph.z, self.data.frames.graph(frame).pos)
            graph = connect(molecule, self.cutoff.least_reach)
        if graph.periodic and self.layers is None:
            return None
        try:
            return Balls(graph, self.hops, self.cutoff.tolerance, with_vectors=False)
        except InputError:
            return None
