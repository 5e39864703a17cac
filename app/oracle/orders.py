"""GWL(L) for L = 0, 1, 2, …: the ladder from IGWL up to GWL, and the least order that will do."""

from collections.abc import Sequence
from functools import cached_property
from itertools import islice

import numpy as np
from typing_extensions import TypedDict  # pydantic reads no other under Python 3.11

from app.oracle.colours.hashing import count_distinct
from app.oracle.colours.joint import JointGraph
from app.oracle.colours.steps import Steps, agree, first_all_apart, meet, no_finer_than
from app.oracle.refinements.gwl_l import TensorRefinement


class Need(TypedDict):
    """A tensor order of the messages, and the number of layers that is enough at that order."""

    order: int
    layers: int


class OrderLadder:
    """The colour history of each order, worked out when it is asked for.

    An order is run only if some shell's symmetry makes it differ from the one below, and none is
    run where IGWL and GWL agree.
    """

    def __init__(self, joint: JointGraph, igwl: Steps, gwl: Steps | None = None) -> None:
        """Start from order 0.

        Args:
            joint: The graphs.
            igwl: Their history under IGWL, which is order 0.
            gwl: Their history under GWL. Without it, the top of the ladder stands for that.
        """
        self.joint = joint
        self.gwl = gwl
        self.histories = [igwl]
        self.next_order: int | None = None  # the next that may tell more
        if self._can_gain():
            self.next_order = 1

    def at(self, order: int) -> Steps:
        """The history of GWL(`order`)."""
        while self.next_order is not None and self.next_order <= order:
            self._climb(self.next_order)
        return self.histories[min(order, len(self.histories) - 1)]

    def whole(self) -> list[Steps]:
        """The histories of orders 0, 1, 2, …. The last holds for all higher ones."""
        while self.next_order is not None:
            self._climb(self.next_order)
        return self.histories

    def needs(self) -> list[Need]:
        """The least combinations of tensor order and depth that tell all the graphs apart."""
        return least_combinations([first_all_apart(steps) for steps in self.whole()])

    @cached_property
    def _refinement(self) -> TensorRefinement:
        return TensorRefinement(self.joint)

    def _can_gain(self) -> bool:
        """Whether a higher order could tell more than the highest so far."""
        if self.gwl is None:  # all orders share iteration 1, so none improves on 2
            return first_all_apart(self.histories[-1]) not in (0, 1, 2)
        return not agree(self.histories[-1], self.gwl)

    def _climb(self, order: int) -> None:
        below = self.histories[-1]
        steps = self._run(order, iterations=first_all_apart(below))
        higher_orders = [higher for higher in self._refinement.telling_orders if higher > order]
        if self.gwl is not None and higher_orders:
            steps = no_finer_than(steps, self.gwl)
        elif self.gwl is not None:  # every node sends its whole frame, as in GWL
            steps = self.gwl

        while len(self.histories) < order:  # the orders that were skipped tell nothing new
            self.histories.append(below)
        self.histories.append(meet(steps, below))
        self.next_order = None
        if higher_orders and self._can_gain():
            self.next_order = min(higher_orders)

    def _run(self, order: int, iterations: int | None) -> Steps:
        most_classes = len(self.joint.graphs)
        if self.gwl is not None:
            most_classes = count_distinct(self.gwl[-1])
        rows = []
        for colours in islice(self._refinement.colours(order), iterations):
            rows.append(self.joint.graph_colours(colours))
            if count_distinct(rows[-1]) >= most_classes:
                break
        return np.array(rows)


def is_met(needs: Sequence[Need], order: float, layers: float) -> bool:
    """Whether a network of this tensor order and depth meets one of the `needs`."""
    return any(need["order"] <= order and need["layers"] <= layers for need in needs)


def meeting_all(needs_by_pair: Sequence[Sequence[Need]]) -> list[Need]:
    """The least combinations that meet one need of each pair.

    >>> meeting_all([[{"order": 3, "layers": 2}], [{"order": 1, "layers": 3}]])
    [{'order': 3, 'layers': 3}]
    """
    highest_order = 0
    for needs in needs_by_pair:
        for need in needs:
            highest_order = max(highest_order, need["order"])
    layers = [_layers_for_all(needs_by_pair, order) for order in range(highest_order + 1)]
    return least_combinations(layers)


def least_combinations(layers_by_order: Sequence[int | None]) -> list[Need]:
    """Keep each order that takes fewer layers than all lower ones.

    Args:
        layers_by_order: For the orders 0, 1, 2, …, the layers that it takes, or None if none do.

    >>> least_combinations([None, 3, 3, 3, 2])
    [{'order': 1, 'layers': 3}, {'order': 4, 'layers': 2}]
    """
    needs: list[Need] = []
    for order, layers in enumerate(layers_by_order):
        if layers is None:
            continue
        if not needs or layers < needs[-1]["layers"]:
            needs.append({"order": order, "layers": layers})
    return needs


def _layers_for_all(needs_by_pair: Sequence[Sequence[Need]], order: int) -> int | None:
    """The fewest layers that separate every pair at this order, or None if one needs a higher."""
    fewest_by_pair = []
    for needs in needs_by_pair:
        layers = [need["layers"] for need in needs if need["order"] <= order]
        if not layers:
            return None
        fewest_by_pair.append(min(layers))
    return max(fewest_by_pair)
