"""What a node can hand on in tensors of order L at most. The symmetry of its star decides.

An equivariant function of a star is fixed by the star's point group. The tensors that such a group
fixes tell either nothing of how the star is turned, or an axis, or all of it:

    rotations of the star    an axis from order    the whole frame from order
    none                     1                     1
    C_n                      1                     n
    D_n                      2                     n
    T, O, I                                        3, 4, 6

So two vectors stand for all the tensors. A sign stands for the pseudoscalars.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.geometry.graph import Array, lengths

POLYHEDRAL = {3: 3, 4: 4, 5: 6}  # from the highest fold of T, O and I to the order that sees it


@dataclass(frozen=True)
class Message:
    """Two vectors and a sign, in every copy that the symmetries make of them."""

    vectors: Array  # [copies, 2, 3]
    signs: Array  # [copies]

    def tells_more_than(self, earlier: "Message") -> bool:
        """It has lost a symmetry, gained a vector, or shows a turn at least twice as clearly."""
        is_longer = lengths(self.vectors[0]) > 2 * lengths(earlier.vectors[0])
        return len(self.signs) < len(earlier.signs) or bool(is_longer.any())


SILENCE = np.zeros((2, 3))


@dataclass(frozen=True)
class PointGroup:
    motions: Array  # [symmetries, 3, 3]; one stands for all turns about a straight star's axis
    signs: Array  # their determinants
    anchors: Array  # [2, 3]: the star's longest vector, and one across it or else zero
    limit: float  # Å; vectors this close are the same

    @cached_property
    def rungs(self) -> dict[int, Array]:
        """The orders at which a node can hand on more, with the vectors that stand for it."""
        rotations = self.motions[self.signs > 0]
        shifts = lengths(self.anchors @ rotations.mT - self.anchors).max(axis=1)
        turns = rotations[shifts > self.limit]
        if not len(turns):
            return {1: self.anchors}
        if not (across := lengths(self.anchors[1])):  # a straight star whose ends are alike
            return {2: self.anchors}
        traces = np.trace(turns, axis1=1, axis2=2)
        fold = round(2 * np.pi / np.arccos(np.clip((traces.max() - 1) / 2, -1, 1 - 1e-12)))
        least = turns[traces.argmax()]
        axis = np.linalg.eigh(least + least.T)[1][:, -1]
        cosines = turns @ axis @ axis  # 1 where the axis stays, and -1 where it is reversed
        if np.abs(cosines).min() < 0.9:
            return {POLYHEDRAL.get(fold, fold): self.anchors}
        return {1 if cosines.min() > 0 else 2: np.outer([across, 0], axis), fold: self.anchors}

    def message(self, order: int) -> Message:
        reached = [rung for rung in self.rungs if rung <= order]
        copies = (self.rungs[max(reached)] if reached else SILENCE) @ self.motions.mT
        same = lengths(copies[:, None] - copies).max(axis=2) <= self.limit
        is_first = (same & (self.signs[:, None] == self.signs)).argmax(axis=1) == range(len(same))
        return Message(copies[is_first], self.signs[is_first])


class Messages:
    """Every node's colour and message. A message with few copies repeats them to fill its row."""

    def __init__(self, colours: Array, signs: tuple[int, ...]) -> None:
        size, silence = len(colours), Message(np.zeros((len(signs), 2, 3)), np.array(signs))
        self.colours, self.copies = colours.copy(), np.full(size, len(signs))
        self.vectors = np.tile(silence.vectors, (size, 1, 1, 1))
        self.signs = np.tile(silence.signs, (size, 1))

    def of(self, node: int) -> Message:
        return Message(
            self.vectors[node, : self.copies[node]], self.signs[node, : self.copies[node]]
        )

    def replace(self, nodes: Array, message: Message, frames: Array, signs: Array) -> None:
        """`frames`, with the determinants `signs`, turn the message into each node's own."""
        if (copies := len(message.signs)) > (width := self.signs.shape[1]):
            wider, width = np.arange(copies) % width, copies
            self.vectors, self.signs = self.vectors[:, wider], self.signs[:, wider]
        filled = np.arange(width) % copies
        self.vectors[nodes] = message.vectors[filled] @ frames[:, None].mT
        self.signs[nodes], self.copies[nodes] = signs[:, None] * message.signs[filled], copies
