"""What a pair asks of a network, and which of its limits keeps a network from separating it."""

from enum import StrEnum
from functools import cached_property

from app.geometry.graph import Pair
from app.oracle.bound import Bound
from app.oracle.colours.joint import JointGraph, TooCostly
from app.oracle.colours.steps import first_all_apart
from app.oracle.harmonics import harmonic_order
from app.oracle.hierarchy import TESTS, order_key, weaker_than
from app.oracle.matching.isomorphism import isomorphism
from app.oracle.orders import Need, OrderLadder
from app.oracle.verdicts import require_defined


class Cause(StrEnum):
    """Why a network gives two different graphs one output."""

    DEPTH = "depth"  # it has too few layers
    ORDER = "order"  # its tensors are of too low an order
    BODY_ORDER = "body_order"  # a layer sees too few neighbours at a time
    REACH = "reach"  # it takes more hops, and the network's layers add none
    FADING = "fading"  # under the first weights, the difference fades below the rounding
    ROTATION_ERROR = "rotation_error"  # that of a nearly symmetric network hides the difference
    ARCHITECTURE = "architecture"  # none of those
    GROUP = "group"  # no network under its group can, as with mirror images under O(3)


class Demands:
    """Verdicts on a pair with exact coordinates, each worked out when it is asked for.

    That is a fraction of the work of `judge`, and follows a crystal to any depth.

    >>> from app.families.suite.catalogue import suite_pair
    >>> ethane = Demands(suite_pair("tensor_order_rotor_3_3_2"), "O3")
    >>> ethane.needs, ethane.cause(Bound("gwl", 3, message_order=2)).value
    ([{'order': 3, 'layers': 2}], 'order')
    """

    def __init__(self, pair: Pair, group: str) -> None:
        self.joint = JointGraph(pair.graphs, group, pair.tolerance)
        self._compositions = self.joint.compositions()
        self._verdicts: dict[str, int | None] = {}

    @property
    def needs(self) -> list[Need]:
        """The least combinations of tensor order and depth that separate the pair."""
        return self._ladder.needs()

    def verdict(self, key: str) -> int | None:
        """The first iteration at which the test `key` separates the pair, or None for never."""
        if key not in self._verdicts:
            require_defined([key], self.joint)
            self._verdicts[key] = self._verdict(key)
        return self._verdicts[key]

    def separates(self, key: str, hops: int) -> bool:
        """Whether the test `key` separates the pair within `hops` iterations."""
        verdict = self.verdict(key)
        return verdict is not None and verdict <= hops

    def allows(self, bound: Bound) -> bool:
        """Whether a network with this bound may separate the pair."""
        return self.separates(bound.key, bound.hops)

    def cause(self, bound: Bound, body_order: int | None = None) -> Cause:
        """Say why a network gives both graphs one output.

        Where more order or more depth would each do, the order is named.

        Args:
            bound: The network's bound.
            body_order: That of one of its layers, if it is known.
        """
        if self.allows(bound):
            return self._cause_within_the_bound(bound, body_order)
        if self.verdict("gwl") is None:
            return Cause.GROUP

        if self.separates("gwl", bound.hops):  # it is deep enough
            if self.separates("igwl", bound.hops):  # scalar messages would do
                return Cause.BODY_ORDER
            return Cause.ORDER

        test = bound.test
        if bound.message_order:
            test = order_key(bound.message_order)
        if self.verdict(test) is not None:
            return Cause.DEPTH
        if self.verdict("igwl") is None:
            return Cause.ORDER
        return Cause.BODY_ORDER

    def _cause_within_the_bound(self, bound: Bound, body_order: int | None) -> Cause:
        """The bound grants each node its whole first neighbour shell, and a layer may see less."""
        layer_test = "igwl"
        if body_order in (2, 3, 4):
            layer_test = f"igwl_{body_order}"
        if self.separates("igwl", bound.hops) and not self.separates(layer_test, bound.hops):
            return Cause.BODY_ORDER

        if bound.message_order and self.verdict("igwl") == 1 and self.verdict("igwl_2") != 1:
            # The difference lies in angles, which the layer's harmonics may be too coarse to see.
            if body_order in (2, 3):
                needed_order = harmonic_order(self.joint, body_order=3)
            else:
                needed_order = harmonic_order(self.joint, body_order=4)
            if needed_order is not None and needed_order > bound.message_order:
                return Cause.ORDER
        return Cause.ARCHITECTURE

    @cached_property
    def _ladder(self) -> OrderLadder:
        joint = self.joint
        first, second = joint.graphs
        differ_in_composition = first_all_apart(self._compositions) == 0
        if differ_in_composition or isomorphism(first, second, joint.group, joint.tolerance):
            return OrderLadder(joint, igwl=self._compositions, gwl=self._compositions)
        return OrderLadder(joint, igwl=TESTS["igwl"].refinement(joint, self._compositions))

    def _verdict(self, key: str) -> int | None:
        if key == "gwl":
            return first_all_apart(self._ladder.whole()[-1])
        if key == "igwl":
            return first_all_apart(self._ladder.at(0))
        test = TESTS[key]
        if test.message_order is not None:
            return first_all_apart(self._ladder.at(test.message_order))
        if first_all_apart(self._compositions) == 0:
            return 0
        try:
            return first_all_apart(test.refinement(self.joint, self._compositions))
        except TooCostly:  # a stronger test bounds it
            if key in weaker_than("igwl"):
                return self.verdict("igwl")
            return self.verdict("gwl")
