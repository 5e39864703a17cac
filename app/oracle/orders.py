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
    order: int
    layers: int


class OrderLadder:
    """The colour history of each order, worked out when it is asked for.

    An order is run only if some star's symmetry makes it differ from the one below, and none is
    run where `igwl` and `gwl` agree. Without `gwl`, the top of the ladder stands for it.
    """

    def __init__(self, joint: JointGraph, igwl: Steps, gwl: Steps | None = None) -> None:
        self.joint, self.gwl, self.histories = joint, gwl, [igwl]
        self.next_order: int | None = 1 if self._can_gain() else None

    def at(self, order: int) -> Steps:
        while self.next_order is not None and self.next_order <= order:
            self._climb(self.next_order)
        return self.histories[min(order, len(self.histories) - 1)]

    def whole(self) -> list[Steps]:
        """By order. The last holds for all higher ones."""
        while self.next_order is not None:
            self._climb(self.next_order)
        return self.histories

    @cached_property
    def _refinement(self) -> TensorRefinement:
        return TensorRefinement(self.joint)

    def _can_gain(self) -> bool:
        if self.gwl is None:  # all orders share iteration 1
            return first_all_apart(self.histories[-1]) not in (0, 1, 2)
        return not agree(self.histories[-1], self.gwl)

    def _climb(self, order: int) -> None:
        below, rows = self.histories[-1], []
        most = len(self.joint.graphs) if self.gwl is None else count_distinct(self.gwl[-1])
        for colours in islice(self._refinement.colours(order), first_all_apart(below)):
            rows.append(self.joint.graph_colours(colours))
            if count_distinct(rows[-1]) >= most:
                break
        steps = np.array(rows)
        higher = min((rung for rung in self._refinement.rungs if rung > order), default=None)
        if self.gwl is not None:  # a node that hands on its whole frame is one of GWL
            steps = self.gwl if higher is None else no_finer_than(steps, self.gwl)
        self.histories += [below] * (order - len(self.histories)) + [meet(steps, below)]
        self.next_order = higher if self._can_gain() else None


def is_met(needs: Sequence[Need], order: float, layers: float) -> bool:
    return any(need["order"] <= order and need["layers"] <= layers for need in needs)


def meeting_all(lists: Sequence[Sequence[Need]]) -> list[Need]:
    """The least combinations that meet one need of each list.

    >>> meeting_all([[{"order": 3, "layers": 2}], [{"order": 1, "layers": 3}]])
    [{'order': 3, 'layers': 3}]
    """
    by_order: list[int | None] = []
    for order in range(1 + max((need["order"] for needs in lists for need in needs), default=0)):
        layers = [[need["layers"] for need in needs if need["order"] <= order] for needs in lists]
        by_order.append(max(map(min, layers)) if all(layers) else None)
    return least_combinations(by_order)


def least_combinations(layers_by_order: Sequence[int | None]) -> list[Need]:
    """Each order that takes fewer layers than all lower ones.

    >>> least_combinations([None, 3, 3, 3, 2])
    [{'order': 1, 'layers': 3}, {'order': 4, 'layers': 2}]
    """
    needs: list[Need] = []
    for order, layers in enumerate(layers_by_order):
        if layers is not None and (not needs or layers < needs[-1]["layers"]):
            needs.append({"order": order, "layers": layers})
    return needs
