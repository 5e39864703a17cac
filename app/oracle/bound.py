"""What a model declares about itself, and what the oracle then allows it on a pair."""

from dataclasses import asdict, dataclass
from typing import Any

from app.errors import InputError, require_choice, require_integer
from app.geometry.graph import Pair
from app.geometry.motion import GROUPS
from app.oracle.orientation import lowest_order
from app.oracle.verdicts import TESTS, judge

AT, BELOW = "at the bound", "below the bound"
IMPOSSIBLE, BEATS = "impossible, as expected", "beats the bound"


@dataclass(frozen=True)
class Bound:
    """The model separates nothing that `test` does not within `hops` iterations under `group`.

    `order` is the highest tensor order in its output: 0 if that is invariant, None if unlimited.
    """

    test: str
    hops: int
    group: str = "O3"
    order: int | None = 0

    def __post_init__(self) -> None:
        require_choice("bound.test", self.test, TESTS)
        require_choice("bound.group", self.group, GROUPS)
        require_integer("bound.hops", self.hops, 0)
        if self.order is not None:
            require_integer("bound.order", self.order, 0)


def ruling(pair: Pair, bound: Bound) -> dict[str, Any]:
    """The oracle's part of a result: whether a model under `bound` can separate the pair."""
    verdicts = judge(pair, bound.group, max(bound.hops, 1))
    if bound.test not in verdicts.iterations:
        raise InputError(f"The {bound.test} test, this model's bound, is undefined with vectors.")
    iteration = verdicts.iterations[bound.test]
    needed_order = lowest_order(pair, bound.group) if pair.oriented else None
    if pair.oriented:
        possible = needed_order is not None and (bound.order is None or bound.order >= needed_order)
    else:
        possible = iteration is not None and iteration <= bound.hops
    return {
        **asdict(bound),
        "iteration": iteration,
        "lowest_order": needed_order,
        "distinguishable": possible,
        "verdicts": verdicts.as_dict(),
    }


def outcome(solved: bool, distinguishable: bool) -> str:
    if distinguishable:
        return AT if solved else BELOW
    return BEATS if solved else IMPOSSIBLE
