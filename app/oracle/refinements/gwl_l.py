"""GWL(L): a node sees its whole first neighbour shell, but sends only tensors up to order L.

No tensor is formed. `tensors.py` says what stands for them.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from app.geometry.graph import Array
from app.oracle.colours.hashing import combine, members_by_value
from app.oracle.colours.joint import JointGraph
from app.oracle.matching.alignment import determinants
from app.oracle.refinements.shell_symmetry import CongruentShells, Orbit
from app.oracle.refinements.shells import aligned_shells
from app.oracle.refinements.tensors import NodeMessages


class TensorRefinement:
    """Runs GWL(L) on some graphs for any L from 1 on. The first iteration is the same for all.

    Attributes:
        telling_orders: The orders at which some node, in the runs so far, could send more than at
            the order below.
    """

    def __init__(self, joint: JointGraph) -> None:
        self.joint = joint
        self.shells = aligned_shells(joint)
        self.by_leader: dict[int, CongruentShells] = {}
        leaders, members = members_by_value(self.shells.leader_of)
        for leader, nodes in zip(leaders.tolist(), members, strict=True):
            self.by_leader[leader] = CongruentShells(
                self.shells, nodes, joint.group, joint.tolerance
            )
        self.telling_orders: set[int] = set()

    def colours(self, order: int) -> Iterator[Array]:
        """Node colours at iterations 0, 1, …:  c_i ← orbit of {{(c_j, tensors_j, x_ij)}}.

        Stable colours are no reason to stop, since a node can gain a tensor without them
        splitting. It stops when no node has anything new to send.
        """
        messages = self._empty_messages()
        orbits = self._first_orbits
        iteration = 0
        yield messages.colours.copy()
        while True:
            iteration += 1
            has_changed = self._update(messages, orbits, order, iteration)
            yield messages.colours.copy()
            receivers = np.unique(self.joint.centre[has_changed[self.joint.neighbour]])
            if not len(receivers):
                return
            orbits = self._orbits(receivers, messages)

    def _empty_messages(self) -> NodeMessages:
        return NodeMessages(combine(self.joint.z), determinants(self.joint.group))

    @cached_property
    def _first_orbits(self) -> list[Orbit]:
        return self._orbits(np.arange(self.joint.size), self._empty_messages())

    def _orbits(self, nodes: Array, messages: NodeMessages) -> list[Orbit]:
        """Sort the nodes by their shells and by the messages that they receive."""
        leader_of = self.shells.leader_of
        colours = messages.colours
        neighbour_colours = self.joint.from_neighbours(colours)
        # Only nodes that agree in all of these can lie in one orbit.
        keys = combine(leader_of[nodes], colours[nodes], neighbour_colours[nodes])
        _, classes = members_by_value(keys)
        orbits: list[Orbit] = []
        for indices in classes:
            members = nodes[indices]
            congruent_shells = self.by_leader[leader_of[members[0]]]
            orbits.extend(congruent_shells.orbits(members, messages))
        return orbits

    def _update(
        self, messages: NodeMessages, orbits: list[Orbit], order: int, iteration: int
    ) -> Array:
        """Give the orbits new colours and messages, and return which nodes have got them.

        One orbit may keep a colour that no other node has left, if its message stays too. Its
        neighbours then need no second look, so that a long chain costs a few nodes an iteration.
        """
        has_changed = np.zeros(self.joint.size, bool)
        in_orbits = np.concatenate([orbit.nodes for orbit in orbits])
        taken_colours = set(np.delete(messages.colours, in_orbits).tolist())
        for orbit in sorted(orbits, key=lambda orbit: len(orbit.nodes), reverse=True):
            first = int(orbit.nodes[0])
            colour = int(messages.colours[first])
            message = orbit.symmetry.message(order)
            self.telling_orders.update(orbit.symmetry.vectors_by_order)
            if colour in taken_colours or message.tells_more_than(messages.of(first)):
                messages.replace(orbit.nodes, message, orbit.frames, orbit.signs)
                messages.colours[orbit.nodes] = first + iteration * self.joint.size  # a new one
                has_changed[orbit.nodes] = True
            else:
                taken_colours.add(colour)
        # Hash the new numbers with a 1, so that none equals the hash of a node type.
        new_numbers = messages.colours[has_changed]
        messages.colours[has_changed] = combine(new_numbers, np.ones_like(new_numbers))
        return has_changed
