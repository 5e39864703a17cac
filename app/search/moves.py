"""The search from a user's structure: which of its moves leave the model's output as it is.

The candidates are rotations about its bonds, and the null space of the outputs' Jacobian
(Parsaeifard and Goedecker 2022). At a symmetric structure that space holds every move that breaks
the symmetry, so a candidate counts only once it has been followed for a finite way.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
from scipy.linalg import null_space, orth, qr
from scipy.spatial.distance import pdist

from app.geometry.graph import Array, Graph, Pair, lengths
from app.geometry.internal import largest_change, rotatable_bonds, symmetrised
from app.geometry.motion import MIRROR, displaced, rotated, rotation_about
from app.geometry.neighbours import connect, is_crowded
from app.report.wording import spans
from app.search.certificate import Confusion, confusion
from app.search.optimisation import DistanceLimits
from app.search.searcher import Searcher
from app.search.starts import Shape, Start

STEP = 1e-5  # Å, of the finite differences for the Jacobian
CURVATURE_STEP = 1e-3  # Å, of those for the second derivative along a move
NULL = 1e-8  # a singular value below this share of the largest is zero, to the differences' error
BLUR = 0.02  # Å; a random displacement that is enough to break a symmetry
STRIDE = 0.4  # Å by which a move is followed, for the atom that moves most
ANGLES = (60, 90, 45, 30, 15)  # degrees; half the period of rotors with 3, 2, 4, 6 and 12 atoms
DRIFT = 0.05  # Å by which atoms are moved onto a symmetry that they nearly have
NEW = 0.1  # the length that a direction must have outside the known ones
ON_THE_AXIS = 1e-3  # Å²; distance from the axis times bond length, of an atom that stays in place
UNDONE = 1e-4  # the share of a move's second-order effect that may be left, for it to be followed
SHAKES = 6  # random moves, which are tried if nothing else defeats the model


@dataclass(frozen=True)
class BlindMove:
    """A move in words, and the structures before and after it, which the model confuses."""

    description: str
    confusion: Confusion


def blind_moves(searcher: Searcher, graph: Graph) -> Iterator[BlindMove]:
    """Independent moves of `graph` that the model cannot see, whether or not its bound can."""
    finder = _MoveFinder(searcher, graph)
    moves = chain(
        finder.bond_rotations(), finder.mirror(), finder.null_space(BLUR), finder.null_space(0)
    )
    is_defeated = False
    for move in moves:
        if move.confusion.is_certified:
            is_defeated = True
        yield move
    if not is_defeated:
        yield from finder.shakes()


class _MoveFinder:
    """Each kind of move, for one structure. A move or a direction is `[atoms, 3]`, in Å."""

    def __init__(self, searcher: Searcher, graph: Graph) -> None:
        self.searcher = searcher
        self.graph = graph
        translations = [np.broadcast_to(axis, graph.pos.shape) for axis in np.eye(3)]
        rotations = [np.cross(axis, graph.pos) for axis in np.eye(3)]
        # Flattened directions that need no further look: the rigid ones, and those found so far.
        self.known = [direction.ravel() for direction in [*translations, *rotations]]

    def bond_rotations(self) -> Iterator[BlindMove]:
        """Change the dihedral about each bond that is in no ring."""
        self.searcher.stage = "Turning bonds"
        for start, end, side in rotatable_bonds(self.graph):
            graph = symmetrised(self.graph, start, end, side, DRIFT)
            axis = graph.pos[end] - graph.pos[start]
            levers = (graph.pos - graph.pos[end]) * side[:, None]  # zero for the atoms that stay
            direction = np.cross(axis, levers)

            rotamers = {}
            for angle in ANGLES:
                rotamer = displaced(graph, levers @ rotation_about(axis, angle).T - levers)
                if self._keeps_its_edges(rotamer):
                    rotamers[angle] = rotamer
            if not rotamers or not self._is_new(direction):
                continue

            angle = _most_different(graph, rotamers)
            self.searcher.starts += 1
            self.searcher.tick()
            confused = confusion(Pair((graph, rotamers[angle])), self.searcher.fresh)
            if confused:
                self.known.append(direction.ravel())
                atoms = _moving_atoms(direction)
                description = f"turning {atoms} by {angle}° about the bond {start}-{end}"
                yield BlindMove(description, confused)

    def mirror(self) -> Iterator[BlindMove]:
        """Take the mirror image. Under O(3) that is the same structure, and so no move."""
        pair = Pair((self.graph, rotated(self.graph, MIRROR)))
        confused = confusion(pair, self.searcher.fresh)
        if confused:
            yield BlindMove("taking the mirror image", confused)

    def null_space(self, blur: float) -> Iterator[BlindMove]:
        """Follow the directions along which the outputs do not change at first order.

        Args:
            blur: In Å. Blurring the structure leaves only the directions that need no symmetry.
        """
        self.searcher.stage = "Following the null space"
        offset = self.searcher.rng.normal(scale=blur, size=self.graph.pos.shape)
        steps = STEP * Shape.free(self.graph).moves
        changes = self._outputs(offset + steps) - self._outputs(offset - steps)
        jacobian = np.nan_to_num(changes).T  # `[outputs, coordinates]`, times twice the step
        reachable = orth(jacobian, NULL)  # the changes of the outputs that some move can make

        for direction in self._new_directions(null_space(jacobian, NULL)):
            # What the move changes at second order, the other coordinates must be able to undo.
            moves = np.multiply.outer([-CURVATURE_STEP, 0, CURVATURE_STEP], direction)
            behind, still, ahead = self._outputs(offset + moves)
            curvature = behind - 2 * still + ahead
            remainder = curvature - reachable @ (reachable.T @ curvature)
            scale = max(lengths(curvature), CURVATURE_STEP * np.abs(jacobian).max())
            if lengths(remainder) < UNDONE * scale:
                move = self._followed(displaced(self.graph, STRIDE * direction))
                if move:
                    self.known.append(direction.ravel())
                    yield move

    def shakes(self) -> Iterator[BlindMove]:
        """Optimise from randomly displaced copies."""
        self.searcher.stage = "Trying random moves"
        for _ in range(SHAKES):
            shaken = Shape.free(self.graph).shaken(STRIDE, self.searcher.rng).graph
            move = self._followed(shaken)
            if move and move.confusion.is_certified:
                yield move

    def _new_directions(self, blind: Array) -> Iterator[Array]:
        """A basis of the space `blind` `[coordinates, directions]`, without the known directions.

        Each direction moves one atom above all, and that atom by 1 Å.
        """
        overlaps = orth(np.transpose(self.known)).T @ blind
        basis = blind @ null_space(overlaps, NEW)
        projector = basis @ basis.T
        _, _, pivots = qr(projector, pivoting=True)  # the most independent columns come first
        for column in pivots[: basis.shape[1]]:
            direction = projector[column].reshape(-1, 3)
            yield direction / lengths(direction).max()

    def _followed(self, moved: Graph) -> BlindMove | None:
        """Optimise the `moved` copy until it has the output of the user's structure."""
        start = Start(Shape.fixed(self.graph), Shape.free(moved))
        limits = DistanceLimits(hops=np.inf, longest_edge=np.inf)
        cutoff = self.graph.cutoff
        if cutoff:  # no edge may come or go
            limits = DistanceLimits(hops=np.inf, longest_edge=cutoff, shortest_non_edge=cutoff)
        confused = self.searcher.attempt(start, limits)
        if confused is None:
            return None
        return BlindMove(largest_change(*confused.pair.graphs), confused)

    def _keeps_its_edges(self, moved: Graph) -> bool:
        edges = moved.edge_index
        if moved.cutoff:
            edges = connect(moved, moved.cutoff).edge_index
        return np.array_equal(edges, self.graph.edge_index) and not is_crowded(moved)

    def _is_new(self, direction: Array) -> bool:
        known = orth(np.transpose(self.known))
        flat = direction.ravel()
        remainder = flat - known @ (known.T @ flat)
        return bool(lengths(remainder) > NEW)

    def _outputs(self, moves: Array) -> Array:
        """From `[moves, atoms, 3]` to `[moves, outputs]`."""
        return self.searcher.embed([displaced(self.graph, move) for move in moves])


def _most_different(graph: Graph, rotamers: dict[int, Graph]) -> int:
    """The angle that changes the sorted distances most. Of those within 0.01 Å, the first."""
    distances = np.sort(pdist(graph.pos))

    def change(angle: int) -> float:
        return round(float(lengths(np.sort(pdist(rotamers[angle].pos)) - distances)), 2)

    return max(rotamers, key=change)


def _moving_atoms(direction: Array) -> str:
    atoms = np.flatnonzero(lengths(direction) > ON_THE_AXIS).tolist()
    if len(atoms) > 1:
        return f"atoms {spans(atoms)}"
    return f"atom {spans(atoms)}"
