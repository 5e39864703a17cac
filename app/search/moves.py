"""The search from a user's structure: which of its moves leave the model's output as it is.

The candidates are turns about its bonds, and the null space of the outputs' Jacobian (Parsaeifard
and Goedecker 2022). At a symmetric structure that space holds every move that breaks the symmetry,
so a candidate counts only once it has been followed for a finite way.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import null_space, orth, qr
from scipy.spatial.distance import pdist

from app.geometry.graph import Array, Graph, Pair, lengths
from app.geometry.internal import largest_change, rotatable_bonds, symmetrised
from app.geometry.motion import MIRROR, displaced, rotated, rotation_about
from app.geometry.neighbours import connect, is_crowded
from app.report.wording import spans
from app.search.certificate import Confusion, confusion
from app.search.optimisation import Limits
from app.search.searcher import Searcher
from app.search.starts import Shape, Start

STEP = 1e-5  # Å, of the finite differences
NULL = 1e-8  # of the largest singular value
BLUR = 0.02  # Å
STRIDE = 0.4  # Å, of the atom that moves most
TURNS = (60, 90, 45, 30, 15)  # degrees
DRIFT = 0.05  # Å by which atoms are moved onto a symmetry that they nearly have
SHAKES = 6


@dataclass(frozen=True)
class BlindMove:
    description: str
    found: Confusion


def blind_moves(searcher: Searcher, graph: Graph) -> Iterator[BlindMove]:
    """Independent moves that the model cannot see, whether or not its bound can."""
    explorer, is_defeated = _Explorer(searcher, graph), False
    for moves in (explorer.turns(), explorer.mirror(), *map(explorer.null_space, (BLUR, 0))):
        for move in moves:
            is_defeated |= move.found.is_certified
            yield move
    if not is_defeated:
        yield from explorer.shakes()


class _Explorer:
    def __init__(self, searcher: Searcher, graph: Graph) -> None:
        self.searcher, self.graph = searcher, graph
        shifts = [np.broadcast_to(axis, graph.pos.shape) for axis in np.eye(3)]
        rigid = [*shifts, *(np.cross(axis, graph.pos) for axis in np.eye(3))]
        self.known = [move.ravel() for move in rigid]  # directions that need no further look

    def turns(self) -> Iterator[BlindMove]:
        self.searcher.stage = "Turning bonds"
        for start, end, side in rotatable_bonds(self.graph):
            graph = symmetrised(self.graph, start, end, side, DRIFT)
            axis = graph.pos[end] - graph.pos[start]
            arms = (graph.pos - graph.pos[end]) * side[:, None]
            moves = {angle: arms @ rotation_about(axis, angle).T - arms for angle in TURNS}
            allowed = [
                angle for angle in TURNS if self._keeps_its_edges(displaced(graph, moves[angle]))
            ]
            if not (allowed and self._is_new(direction := np.cross(axis, arms))):
                continue
            angle = max(allowed, key=lambda angle: round(_gap(graph, moves[angle]), 2))
            pair = Pair((graph, displaced(graph, moves[angle])))
            self.searcher.starts += 1
            self.searcher.tick()
            if found := confusion(pair, self.searcher.fresh):
                self.known.append(direction.ravel())
                turned = np.flatnonzero(lengths(direction) > 1e-3).tolist()
                atoms = f"atom{'s' * (len(turned) > 1)} {spans(turned)}"
                yield BlindMove(f"turning {atoms} by {angle}° about the bond {start}-{end}", found)

    def mirror(self) -> Iterator[BlindMove]:
        pair = Pair((self.graph, rotated(self.graph, MIRROR)))
        if found := confusion(pair, self.searcher.fresh):  # under O(3) they are one structure
            yield BlindMove("taking the mirror image", found)

    def null_space(self, blur: float) -> Iterator[BlindMove]:
        """A `blur` of the structure leaves only the directions that need no symmetry."""
        self.searcher.stage = "Following the null space"
        here = self.searcher.rng.normal(scale=blur, size=self.graph.pos.shape)
        steps = STEP * Shape.free(self.graph).moves
        jacobian = np.nan_to_num(self._outputs(here + steps) - self._outputs(here - steps)).T
        blind, reachable = null_space(jacobian, NULL), orth(jacobian, NULL)
        basis = blind @ null_space(orth(np.transpose(self.known)).T @ blind, 0.1)
        projector = basis @ basis.T  # whose columns each move one atom above all
        for column in qr(projector, pivoting=True)[2][: basis.shape[1]]:
            move = projector[column].reshape(-1, 3)
            move /= lengths(move).max()
            # What the move changes at second order, the other coordinates must be able to undo.
            behind, still, ahead = self._outputs(here + np.multiply.outer([-1e-3, 0, 1e-3], move))
            curvature = behind - 2 * still + ahead
            left = curvature - reachable @ (reachable.T @ curvature)
            if lengths(left) < 1e-4 * max(lengths(curvature), 1e-3 * np.abs(jacobian).max()):
                for found in self._followed(displaced(self.graph, STRIDE * move)):
                    self.known.append(move.ravel())
                    yield found

    def shakes(self) -> Iterator[BlindMove]:
        self.searcher.stage = "Trying random moves"
        for _ in range(SHAKES):
            shaken = Shape.free(self.graph).shaken(STRIDE, self.searcher.rng).graph
            yield from (move for move in self._followed(shaken) if move.found.is_certified)

    def _followed(self, moved: Graph) -> Iterator[BlindMove]:
        start = Start(Shape.fixed(self.graph), Shape.free(moved))
        cutoff = self.graph.cutoff
        if found := self.searcher.attempt(start, Limits(np.inf, cutoff or np.inf, cutoff or 0)):
            yield BlindMove(largest_change(*found.pair.graphs), found)

    def _keeps_its_edges(self, moved: Graph) -> bool:
        edges = connect(moved, moved.cutoff).edge_index if moved.cutoff else moved.edge_index
        return np.array_equal(edges, self.graph.edge_index) and not is_crowded(moved)

    def _is_new(self, direction: Array) -> bool:
        known, direction = orth(np.transpose(self.known)), direction.ravel()
        return bool(lengths(direction - known @ (known.T @ direction)) > 0.1)

    def _outputs(self, moves: Array) -> Array:
        return self.searcher.embed([displaced(self.graph, move) for move in moves])


def _gap(graph: Graph, move: Array) -> float:
    return float(lengths(np.sort(pdist(graph.pos + move)) - np.sort(pdist(graph.pos))))
