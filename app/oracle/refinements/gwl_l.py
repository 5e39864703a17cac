"""GWL(L): a node sees its whole star, but hands on only tensors of order L at most.

No tensor is formed. `tensors.py` says what stands for them.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from app.geometry.graph import Array
from app.oracle.colours.hashing import combine, members_by_value
from app.oracle.colours.joint import JointGraph
from app.oracle.matching.alignment import determinants
from app.oracle.refinements.star_motions import Orbit, Shape
from app.oracle.refinements.stars import aligned_stars
from app.oracle.refinements.tensors import Messages


class TensorRefinement:
    """Runs GWL(L) on some graphs for any L from 1 on. The first iteration is the same for all."""

    def __init__(self, joint: JointGraph) -> None:
        self.joint, self.stars = joint, aligned_stars(joint)
        leaders, members = members_by_value(self.stars.leader_of)
        self.shapes = {
            leader: Shape(self.stars, nodes, joint.group, joint.tolerance)
            for leader, nodes in zip(leaders.tolist(), members, strict=True)
        }
        self.rungs: set[int] = set()  # the orders at which some node could have handed on more

    def colours(self, order: int) -> Iterator[Array]:
        """Node colours at iterations 0, 1, …:  c_i ← orbit of {{(c_j, tensors_j, x_ij)}}.

        Stable colours are no reason to stop, since a node can gain a tensor without them
        splitting. It stops when no node has anything new to hand on.
        """
        messages, orbits, iteration = self._silence(), self._first_orbits, 0
        yield messages.colours.copy()
        while True:
            iteration += 1
            has_news = self._update(messages, orbits, order, iteration)
            yield messages.colours.copy()
            listeners = np.unique(self.joint.centre[has_news[self.joint.neighbour]])
            if not len(listeners):
                return
            orbits = self._orbits(listeners, messages)

    def _silence(self) -> Messages:
        return Messages(combine(self.joint.z), determinants(self.joint.group))

    @cached_property
    def _first_orbits(self) -> list[Orbit]:
        return self._orbits(np.arange(self.joint.size), self._silence())

    def _orbits(self, nodes: Array, messages: Messages) -> list[Orbit]:
        leader_of, colours = self.stars.leader_of, messages.colours
        around = self.joint.from_neighbours(colours)
        _, classes = members_by_value(combine(leader_of[nodes], colours[nodes], around[nodes]))
        return [
            orbit
            for places in classes
            for orbit in self.shapes[leader_of[nodes[places[0]]]].orbits(nodes[places], messages)
        ]

    def _update(self, messages: Messages, orbits: list[Orbit], order: int, iteration: int) -> Array:
        """Give the orbits new colours and messages, and return which nodes have got them.

        One orbit may keep a colour that nobody else has left, if its message stays too. Its
        neighbours then need no second look, so that a long chain costs a few nodes an iteration.
        """
        has_news = np.zeros(self.joint.size, bool)
        resting = np.delete(messages.colours, np.concatenate([orbit.nodes for orbit in orbits]))
        taken = set(resting.tolist())
        for orbit in sorted(orbits, key=lambda orbit: -len(orbit.nodes)):
            first, message = int(orbit.nodes[0]), orbit.symmetry.message(order)
            self.rungs.update(orbit.symmetry.rungs)
            colour = int(messages.colours[first])
            if colour in taken or message.tells_more_than(messages.of(first)):
                messages.replace(orbit.nodes, message, orbit.frames, orbit.signs)
                messages.colours[orbit.nodes] = first + iteration * self.joint.size
                has_news[orbit.nodes] = True
            else:
                taken.add(colour)
        messages.colours[has_news] = combine(messages.colours[has_news], has_news[has_news])
        return has_news
