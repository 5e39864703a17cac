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
from app.oracle.orders import Need, OrderLadder, least_combinations
from app.oracle.verdicts import require_defined


class Cause(StrEnum):
    DEPTH = "depth"
    ORDER = "order"
    BODY_ORDER = "body_order"
    REACH = "reach"  # it takes more hops, and the network's layers add none
    FADING = "fading"  # under the first weights, the difference fades below the rounding
    ROTATION_ERROR = "rotation_error"  # that of a nearly symmetric network hides the difference
    ARCHITECTURE = "architecture"  # none of those
    GROUP = "group"  # no network under its group can, as with mirror images under O(3)


class Demands:
    """Verdicts for exact coordinates, each worked out when it is asked for.

    That is a fraction of the work of `judge`, and follows a crystal to any depth.

    >>> from app.families.suite.catalogue import suite_pair
    >>> ethane = Demands(suite_pair("tensor_order_rotor_3_3_2"), "O3")
    >>> ethane.needs, ethane.cause(Bound("gwl", 3, message_order=2)).value
    ([{'order': 3, 'layers': 2}], 'order')
    """

    def __init__(self, pair: Pair, group: str) -> None:
        self.joint = JointGraph(pair.graphs, group, pair.tolerance)
        self._compositions = self.joint.graph_colours(self.joint.z)[None]
        self._verdicts: dict[str, int | None] = {}

    @property
    def needs(self) -> list[Need]:
        return least_combinations(list(map(first_all_apart, self._ladder.whole())))

    def verdict(self, key: str) -> int | None:
        if key not in self._verdicts:
            require_defined([key], self.joint)
            self._verdicts[key] = self._verdict(key)
        return self._verdicts[key]

    def separates(self, key: str, hops: int) -> bool:
        return (verdict := self.verdict(key)) is not None and verdict <= hops

    def allows(self, bound: Bound) -> bool:
        return self.separates(bound.key, bound.hops)

    def cause(self, bound: Bound, body_order: int | None = None) -> Cause:
        """Why a network gives both graphs one output. `body_order` is that of one of its layers.

        Where more order or more depth would each do, the order is named.
        """
        hops, order = bound.hops, bound.message_order
        is_in_a_star = self.separates("igwl", hops)
        if self.allows(bound):
            terms = f"igwl_{body_order}" if body_order in (2, 3, 4) else "igwl"
            if is_in_a_star and not self.separates(terms, hops):
                return Cause.BODY_ORDER
            is_in_angles = self.verdict("igwl") == 1 != self.verdict("igwl_2")
            needed = is_in_angles and harmonic_order(self.joint, 3 if body_order in (2, 3) else 4)
            return Cause.ORDER if order and (needed or 0) > order else Cause.ARCHITECTURE
        if self.verdict("gwl") is None:
            return Cause.GROUP
        if self.separates("gwl", hops):
            return Cause.BODY_ORDER if is_in_a_star else Cause.ORDER
        if self.verdict(order_key(order) if order else bound.test) is not None:
            return Cause.DEPTH
        return Cause.ORDER if self.verdict("igwl") is None else Cause.BODY_ORDER

    @cached_property
    def _ladder(self) -> OrderLadder:
        joint, steps = self.joint, self._compositions
        first, second = joint.graphs
        if first_all_apart(steps) == 0 or isomorphism(first, second, joint.group, joint.tolerance):
            return OrderLadder(joint, steps, steps)
        return OrderLadder(joint, TESTS["igwl"].refinement(joint, steps))

    def _verdict(self, key: str) -> int | None:
        if key == "gwl":
            return first_all_apart(self._ladder.whole()[-1])
        if (order := 0 if key == "igwl" else TESTS[key].message_order) is not None:
            return first_all_apart(self._ladder.at(order))
        if first_all_apart(self._compositions) == 0:
            return 0
        try:
            return first_all_apart(TESTS[key].refinement(self.joint, self._compositions))
        except TooCostly:  # a stronger test bounds it
            return self.verdict("igwl" if key in weaker_than("igwl") else "gwl")
