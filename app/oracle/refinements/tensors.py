"""What a node's message can hold in tensors up to order L. The symmetry of its shell decides.

An equivariant function of a first neighbour shell is fixed by the shell's point group. The tensors
that such a group fixes tell either nothing of the shell's orientation, or an axis, or all of it:

    rotations of the shell   an axis from order    the whole frame from order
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
# |cos| between an axis and its image. It is 1 in C_n and D_n, and at most 0.45 for some in T, O, I.
KEEPS_AXIS = 0.9
CLEARER = 2  # times as long; a vector that grows by less is no news, so that the iterations end
NO_VECTORS = np.zeros((2, 3))


@dataclass(frozen=True)
class TensorMessage:
    """Two vectors and a sign, in every copy that the symmetries make of them."""

    vectors: Array  # [copies, 2, 3]
    signs: Array  # [copies]

    def tells_more_than(self, earlier: "TensorMessage") -> bool:
        """Whether it has lost a symmetry, gained a vector, or shows a rotation far more clearly."""
        if len(self.signs) < len(earlier.signs):
            return True
        is_longer = lengths(self.vectors[0]) > CLEARER * lengths(earlier.vectors[0])
        return bool(is_longer.any())


@dataclass(frozen=True)
class PointGroup:
    """The symmetries of a shell.

    Attributes:
        motions: `[symmetries, 3, 3]`. One stands for all rotations about a straight shell's axis.
        signs: `[symmetries]`, their determinants.
        anchors: `[2, 3]` in Å: the shell's longest vector, and one across it or else zero.
        limit: Vectors that are this close, in Å, are the same.
    """

    motions: Array
    signs: Array
    anchors: Array
    limit: float

    @cached_property
    def vectors_by_order(self) -> dict[int, Array]:
        """The orders at which a message can tell more, with the vectors `[2, 3]` that it holds."""
        rotations = self.motions[self.signs > 0]
        shifts = lengths(self.anchors @ rotations.mT - self.anchors).max(axis=1)
        rotations = rotations[shifts > self.limit]  # without the identity
        if not len(rotations):
            return {1: self.anchors}
        width = lengths(self.anchors[1])
        if width == 0:  # a straight shell whose ends are alike
            return {2: self.anchors}

        # The smallest rotation, by 2π / fold, has the largest trace, 1 + 2 cos θ.
        traces = np.trace(rotations, axis1=1, axis2=2)
        angle = np.arccos(np.clip((traces.max() - 1) / 2, -1, 1 - 1e-12))
        fold = round(2 * np.pi / angle)
        smallest = rotations[traces.argmax()]
        axis = np.linalg.eigh(smallest + smallest.T).eigenvectors[:, -1]

        cosines = rotations @ axis @ axis  # 1 where the axis stays, and −1 where it is reversed
        if np.abs(cosines).min() < KEEPS_AXIS:
            return {POLYHEDRAL.get(fold, fold): self.anchors}
        axis_alone = np.outer([width, 0], axis)
        if cosines.min() > 0:  # C_n
            return {1: axis_alone, fold: self.anchors}
        return {2: axis_alone, fold: self.anchors}  # D_n

    def message(self, order: int) -> TensorMessage:
        """All that tensors up to this order can tell of the shell's orientation."""
        vectors = NO_VECTORS
        for needed_order in sorted(self.vectors_by_order):
            if needed_order <= order:
                vectors = self.vectors_by_order[needed_order]
        copies = vectors @ self.motions.mT

        # Many symmetries make the same copy, so keep the first of each.
        same_vectors = lengths(copies[:, None] - copies).max(axis=2) <= self.limit
        same_sign = self.signs[:, None] == self.signs
        is_first = (same_vectors & same_sign).argmax(axis=1) == np.arange(len(copies))
        return TensorMessage(copies[is_first], self.signs[is_first])


class NodeMessages:
    """Every node's colour and message. A message with few copies repeats them to fill its row.

    Attributes:
        colours: `[nodes]`.
        copies: `[nodes]`, how many different copies each message has.
        vectors: `[nodes, most copies, 2, 3]`.
        signs: `[nodes, most copies]`.
    """

    def __init__(self, colours: Array, signs: tuple[int, ...]) -> None:
        """Start with messages that tell nothing: no vectors, and each sign of the group."""
        nodes = len(colours)
        self.colours = colours.copy()
        self.copies = np.full(nodes, len(signs))
        self.vectors = np.zeros((nodes, len(signs), 2, 3))
        self.signs = np.tile(signs, (nodes, 1))

    def of(self, node: int) -> TensorMessage:
        """The message that one node sends."""
        copies = self.copies[node]
        return TensorMessage(self.vectors[node, :copies], self.signs[node, :copies])

    def replace(self, nodes: Array, message: TensorMessage, frames: Array, signs: Array) -> None:
        """Give the `nodes` a new message, which each rotates by its own frame.

        Args:
            nodes: `[nodes]`.
            message: That of the first node.
            frames: `[nodes, 3, 3]`.
            signs: `[nodes]`, the frames' determinants.
        """
        copies = len(message.signs)
        if copies > self.signs.shape[1]:
            widened = np.arange(copies) % self.signs.shape[1]
            self.vectors = self.vectors[:, widened]
            self.signs = self.signs[:, widened]
        repeated = np.arange(self.signs.shape[1]) % copies
        self.vectors[nodes] = message.vectors[repeated] @ frames[:, None].mT
        self.signs[nodes] = signs[:, None] * message.signs[repeated]
        self.copies[nodes] = copies
