"""The motions that superimpose two shells, together with the messages from their neighbours.

`shells.py` has found the motions that match the geometry. Each is a candidate here, and holds if it
also matches every neighbour's colour and message. A message is two vectors and a sign, in several
copies of which any may match. Twins are neighbours that coincide, so that they can swap.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from app.geometry.graph import Array, lengths
from app.geometry.motion import best_rotation
from app.oracle.matching.alignment import determinants
from app.oracle.refinements.shells import AlignedShells
from app.oracle.refinements.tensors import NodeMessages, PointGroup

SLACK = 3  # tolerances: a shell is one from its leader, whose symmetries hold within two
FIRM = 0.25  # a shell this wide, relative to the messages, fixes a motion well enough to pair those
BATCH = 200_000  # copies of messages that are compared at once


@dataclass(frozen=True)
class Orbit:
    """Nodes that get one colour.

    Attributes:
        nodes: `[nodes]`.
        frames: `[nodes, 3, 3]`, which superimpose the first node's shell on that of each.
        signs: `[nodes]`, their determinants.
        symmetry: That of the first node's shell, with its messages.
    """

    nodes: Array
    frames: Array
    signs: Array
    symmetry: PointGroup


@dataclass(frozen=True)
class _Candidates:
    """Ways to superimpose a first shell on others, under which the colours match."""

    shell: Array  # [candidates]: on which, where 0 is the first shell itself
    signs: Array  # [candidates]: the determinant
    target: Array  # [candidates, arms, 3]: where the first shell's arms must end
    senders: Array  # [candidates, slots, twins]: the nodes on which each slot may end
    can_pair: Array  # [candidates, slots, twins, copies]: the colour and the sign match

    def __getitem__(self, index: Array) -> "_Candidates":
        return _Candidates(
            self.shell[index],
            self.signs[index],
            self.target[index],
            self.senders[index],
            self.can_pair[index],
        )


class CongruentShells:
    """All the shells of one geometry, with their points in the order of the leader's slots.

    Attributes:
        members: `[shells]`, the node at the centre of each, in ascending order.
        nodes: `[shells, slots]`, the node in each slot.
        arms: `[shells, slots, 1 or 2, 3]`, its position in Å, and its node vector if there are any.
        width: How far the shell extends across its longest arm, in Å.
        permutations: `[symmetries, slots]`, the symmetries of the geometry, the identity first.
        twins: `[slots, twins]`, each slot and then those that coincide with it, padded with others.
        is_twin: `[slots, twins]`, false for that padding.
    """

    def __init__(self, shells: AlignedShells, members: Array, group: str, tolerance: float) -> None:
        self.members = members
        self.limit = SLACK * tolerance
        self.signs = np.array(determinants(group))

        nodes = []
        arms = []
        for member in members.tolist():
            by_slot = np.argsort(shells.slots[member])
            nodes.append(shells.nodes[member][by_slot])
            arms.append(shells.clouds[member].arms[by_slot])
        self.nodes = np.array(nodes)
        self.arms = np.array(arms)
        anchors, _ = _anchors(self.arms[0].reshape(-1, 3))
        self.width = lengths(anchors[1])

        symmetries = shells.symmetries[int(shells.leader_of[members[0]])]
        sites = symmetries[0]
        slots = np.arange(len(sites))
        _, first_slot_of_site = np.unique(sites, return_index=True)
        self.permutations = np.vstack([slots, first_slot_of_site[symmetries[1:]]])

        # Rank 0 is the slot itself, 1 its twins, and 2 all others.
        rank = np.where(sites[:, None] == sites, slots[:, None] != slots, 2)
        most_twins = np.bincount(sites).max()
        self.twins = np.argsort(rank, kind="stable")[:, :most_twins]
        self.is_twin = np.take_along_axis(rank, self.twins, axis=1) < 2

    def orbits(self, nodes: Array, messages: NodeMessages) -> Iterator[Orbit]:
        """Sort these `nodes`, which are among the members, into the next iteration's colours."""
        rows = np.searchsorted(self.members, nodes)
        while len(rows):
            alike, orbit = self._orbit_of_first(rows, messages)
            yield orbit
            if len(alike) == len(rows):
                return
            rows = rows[~np.isin(rows, alike)]

    def _orbit_of_first(self, rows: Array, messages: NodeMessages) -> tuple[Array, Orbit]:
        """The `rows` on which the first can be superimposed, and their orbit."""
        copies = messages.copies[self.nodes[rows[0]]].max()
        batch_size = 1 + BATCH // (2 * len(self.permutations) * self.twins.size * copies)
        matched_rows = []
        frames = []
        signs = []
        for start in range(1, max(len(rows), 2), batch_size):
            batch = np.append(rows[0], rows[start : start + batch_size])
            shell, motions, motion_signs, symmetry = self._motions(batch, messages)
            matched_rows.append(batch[shell])
            frames.append(motions)
            signs.append(motion_signs)
        # A symmetric shell matches in several ways, and any one serves as its frame.
        alike, first = np.unique(np.concatenate(matched_rows), return_index=True)
        first_frames = np.concatenate(frames)[first]
        first_signs = np.concatenate(signs)[first]
        return alike, Orbit(self.members[alike], first_frames, first_signs, symmetry)

    def _motions(
        self, rows: Array, messages: NodeMessages
    ) -> tuple[Array, Array, Array, PointGroup]:
        """Find all motions that superimpose the first of these shells on any of them.

        Returns:
            For each motion the index in `rows` of its target, its matrix and its determinant. Then
            the point group, which is the motions onto the first shell itself.
        """
        first_nodes = self.nodes[rows[0]]
        arms = self.arms[rows[0]].reshape(-1, 3)
        sent = messages.vectors[first_nodes, 0]  # [slots, 2, 3]: one copy of each message
        arms_and_sent = np.vstack([arms, sent.reshape(-1, 3)])

        anchors, anchor_rows = _anchors(arms_and_sent)
        width = lengths(anchors[1])
        limit = self.limit
        if width <= limit:  # straight: any rotation about the axis will do, and moves it a little
            anchor_rows = anchor_rows[:1]
            limit += 2 * width
        anchors[lengths(anchors) <= self.limit] = 0

        # Where the shell is too thin to fix the rotation, the messages that are anchors fix it.
        anchor_slots = set()
        if self.width <= max(FIRM * width, self.limit):
            anchor_slots = {(row - len(arms)) // 2 for row in anchor_rows if row >= len(arms)}
        candidates = self._candidates(rows, messages)
        candidates, motions = _rough_motions(candidates, arms, first_nodes, anchor_slots, messages)

        copies = candidates.can_pair.shape[-1]
        received = messages.vectors[candidates.senders, :copies]
        received = received.reshape(*candidates.can_pair.shape, 6)  # two vectors, end to end
        if sent.any():  # fit again, to the nearest copy of each message too
            gaps = _message_gaps(sent, motions, received, candidates.can_pair)
            target = np.concatenate([candidates.target, _nearest_copies(received, gaps)], axis=1)
            motions = best_rotation(arms_and_sent, target, candidates.signs)

        # A slot must agree with as many twins as it does under the identity, which is candidate 0.
        gaps = _message_gaps(sent, motions, received, candidates.can_pair)
        agreeing_twins = (gaps.min(axis=3) <= limit).sum(axis=2)
        messages_match = (agreeing_twins == agreeing_twins[0]).all(axis=1)
        arms_match = lengths(arms @ motions.mT - candidates.target).max(axis=1) <= limit
        holds = messages_match & arms_match
        holds[0] = True

        signs = candidates.signs
        is_symmetry = holds & (candidates.shell == 0)
        symmetry = PointGroup(motions[is_symmetry], signs[is_symmetry], anchors, self.limit)
        return candidates.shell[holds], motions[holds], signs[holds], symmetry

    def _candidates(self, rows: Array, messages: NodeMessages) -> _Candidates:
        """Each shell in each permutation that matches the first one's colours, with each sign."""
        nodes = self.nodes[rows]
        colours = messages.colours[nodes]
        site_colours = (colours[:, self.twins] * self.is_twin).sum(axis=2)
        colours_match = (site_colours[:, self.permutations] == site_colours[0]).all(axis=2)
        for_each_sign = colours_match[..., None].repeat(len(self.signs), axis=2)
        shell, permutation, handedness = np.nonzero(for_each_sign)

        slots = self.permutations[permutation]
        signs = self.signs[handedness]
        target = self.arms[rows][shell[:, None], slots].reshape(len(shell), -1, 3)
        senders = nodes[shell[:, None, None], self.twins[slots]]

        has_the_colour = (messages.colours[senders] == colours[0, :, None]) & self.is_twin
        copies = messages.copies[nodes[0]].max()
        wanted_signs = signs[:, None] * messages.signs[nodes[0], 0]
        has_the_sign = messages.signs[senders, :copies] == wanted_signs[..., None, None]
        return _Candidates(shell, signs, target, senders, has_the_colour[..., None] & has_the_sign)


def _rough_motions(
    candidates: _Candidates,
    arms: Array,
    nodes: Array,
    anchor_slots: set[int],
    messages: NodeMessages,
) -> tuple[_Candidates, Array]:
    """Fit a motion `[candidates, 3, 3]` to the first shell's `arms`, and to its anchor messages.

    A candidate splits into one for each twin and copy on which such a message may end.
    """
    source = arms
    target = candidates.target
    for slot in anchor_slots:
        copies = messages.copies[nodes[slot]]
        kept, twin, copy = np.nonzero(candidates.can_pair[:, slot, :, :copies])
        candidates = candidates[kept]
        senders = candidates.senders[np.arange(len(kept)), slot, twin]
        source = np.vstack([source, messages.vectors[nodes[slot], 0]])
        target = np.concatenate([target[kept], messages.vectors[senders, copy]], axis=1)
    return candidates, best_rotation(source, target, candidates.signs)


def _message_gaps(sent: Array, motions: Array, received: Array, can_pair: Array) -> Array:
    """`[candidates, slots, twins, copies]`: how far each moved message is from each partner."""
    moved = (sent.reshape(-1, 3) @ motions.mT).reshape(len(motions), -1, 1, 1, 6)
    return np.where(can_pair, lengths(received - moved), np.inf)


def _nearest_copies(received: Array, gaps: Array) -> Array:
    """`[candidates, 2 · slots, 3]`: in each slot, the two vectors with the least gap."""
    candidates, slots = gaps.shape[:2]
    nearest = gaps.reshape(candidates * slots, -1).argmin(axis=1)
    choices = received.reshape(candidates * slots, -1, 6)
    return choices[np.arange(len(nearest)), nearest].reshape(candidates, -1, 3)


def _anchors(vectors: Array) -> tuple[Array, list[int]]:
    """The longest vector, and the largest part of another that lies across it, with their rows."""
    norms = lengths(vectors)
    first = int(norms.argmax())
    axis = vectors[first] / (norms[first] or 1.0)
    across = vectors - (vectors @ axis)[:, None] * axis
    second = int(lengths(across).argmax())
    return np.array([vectors[first], across[second]]), [first, second]
