"""Running the hierarchy: on many graphs for `scan`, and on two for their verdicts.

A stronger test never separates later, and none separates isomorphic graphs. Each test therefore
runs only where its neighbours in strength leave the answer open. That skips the costly ones on
most inputs, and keeps the verdicts consistent with each other at every tolerance.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from operator import attrgetter

from app.errors import InputError, require_choice, require_integer
from app.geometry.graph import Pair
from app.geometry.motion import GROUPS
from app.oracle.colours.joint import PERIODIC_DEPTH, JointGraph, TooCostly
from app.oracle.colours.steps import Steps, agree, first_all_apart, meet, no_finer_than
from app.oracle.hierarchy import TESTS, Test, defined_tests, weaker_than
from app.oracle.matching.alignment import Alignment
from app.oracle.matching.isomorphism import isomorphism
from app.oracle.near_miss import resolving_tolerance
from app.oracle.orders import Need, OrderLadder, least_combinations


@dataclass(frozen=True)
class PairVerdicts:
    alignment: Alignment | None  # if the graphs have positions, and are isomorphic
    iterations: dict[str, int | None]  # by test: the first that separates them, or None for never
    joint: JointGraph
    undecided: Sequence[str] = ()  # the tests that were too costly, and have no verdict
    isomorphic: bool | None = False  # None where it is undecided
    ladder: OrderLadder | None = None  # for two different graphs with positions

    @property
    def needs(self) -> list[Need]:
        """The least combinations of tensor order and depth that separate the pair."""
        histories = self.ladder.whole() if self.ladder else []
        return least_combinations(list(map(first_all_apart, histories)))

    def iteration(self, key: str) -> int | None:
        """The verdict of a test that has run, or of GWL(L) for any L."""
        if (order := TESTS[key].message_order) is None:
            return self.iterations[key]
        return first_all_apart(self.ladder.at(order)) if self.ladder else None

    @property
    def periodic_depth(self) -> int | None:
        return self.joint.periodic_depth if self.joint.periodic else None

    def as_dict(self) -> dict[str, bool | int | None]:
        return {
            **({} if self.isomorphic is None else {"isomorphic": self.isomorphic}),
            **self.iterations,
        }


def judge(
    pair: Pair, group: str = "O3", periodic_depth: int = PERIODIC_DEPTH, tests: Sequence[str] = ()
) -> PairVerdicts:
    """The verdict of every usual test on a pair, and of the further `tests`.

    >>> from app.families.kchains import kchains
    >>> verdicts = judge(kchains(4)).iterations
    >>> verdicts["igwl"], verdicts["gwl"]
    (None, 3)
    """
    require_choice("group", group, GROUPS)
    require_integer("The number of layers", periodic_depth, 1)
    joint = JointGraph(pair.graphs, group, pair.tolerance, periodic_depth)
    require_defined(tests, joint)
    usual = [test.key for test in defined_tests(joint.vectors is not None, pair.has_positions)]
    keys = list(dict.fromkeys([*usual, *tests]))
    if pair.has_positions:
        if alignment := isomorphism(*pair.graphs, group, pair.tolerance):
            return PairVerdicts(alignment, dict.fromkeys(keys), joint, isomorphic=True)
        joint.tolerance = resolving_tolerance(*pair.graphs, pair.tolerance)
    histories = run_requested(joint, tests) | run_tests(joint)
    ladder = OrderLadder(joint, histories["igwl"], histories["gwl"]) if pair.has_positions else None
    for key in tests:
        if ladder and (order := TESTS[key].message_order) is not None:
            histories[key] = ladder.at(order)
    iterations = {key: first_all_apart(histories[key]) for key in keys if key in histories}
    undecided, isomorphic = [key for key in keys if key not in histories], False
    if not pair.has_positions and all(verdict is None for verdict in iterations.values()):
        from app.oracle.without_positions import are_isomorphic  # networkx is slow to import

        if (answer := are_isomorphic(*pair.graphs)) is None:
            return PairVerdicts(None, iterations, joint, ["isomorphic"], None)
        isomorphic = answer
    return PairVerdicts(None, iterations, joint, undecided, isomorphic, ladder)


def require_defined(tests: Sequence[str], joint: JointGraph) -> None:
    for test in map(TESTS.__getitem__, tests):
        if joint.periodic and not test.periodic:
            raise InputError(
                f"{test.key} is not defined on crystals: it needs a finite graph, with at most one "
                "edge between two nodes."
            )
        if test.needs_positions and not joint.has_positions:
            raise InputError(f"{test.key} needs positions, and these graphs have none.")


def run_requested(joint: JointGraph, tests: Sequence[str]) -> dict[str, Steps]:
    """The histories of those of `tests` that lie outside the chain from WL to GWL."""
    require_defined(tests, joint)
    compositions = joint.graph_colours(joint.z)[None]
    histories = {
        key: TESTS[key].refinement(joint, compositions)
        for key in tests
        if not TESTS[key].by_default and TESTS[key].message_order is None
    }
    joint.history.clear()  # which is for the tests that work hop by hop
    return histories


def run_tests(joint: JointGraph) -> dict[str, Steps]:
    """The colour history of every test that is defined on these graphs, the cheapest first.

    One that is too costly is left out, unless the tests that run after it leave it no choice.
    """
    histories: dict[str, Steps] = {}
    for test in 2 * sorted(
        defined_tests(joint.vectors is not None, joint.has_positions), key=attrgetter("cost")
    ):
        if test.key not in histories:
            with suppress(TooCostly):
                histories[test.key] = _between_its_neighbours(test, joint, histories)
    return histories


def _between_its_neighbours(test: Test, joint: JointGraph, histories: Mapping[str, Steps]) -> Steps:
    weaker = [steps for key, steps in histories.items() if key in weaker_than(test.key)]
    if test.starts_as:
        weaker.append(histories[test.starts_as][:2])
    compositions = joint.graph_colours(joint.z)[None]  # iteration 0 of every test
    floor = meet(compositions, *weaker)
    ceilings = [steps for key, steps in histories.items() if test.key in weaker_than(key)]
    if first_all_apart(floor) in (0, 1) or any(agree(floor, ceiling) for ceiling in ceilings):
        return floor
    steps = test.refinement(joint, floor)
    for ceiling in ceilings:
        steps = no_finer_than(steps, ceiling)
    return meet(steps, floor)
