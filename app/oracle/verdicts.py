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
from app.oracle.orders import Need, OrderLadder


@dataclass(frozen=True)
class PairVerdicts:
    """What the tests say about two graphs.

    Attributes:
        alignment: What superimposes them, if they have positions and are isomorphic.
        iterations: By test, the first iteration that separates them, or None for never.
        joint: The two graphs, as the tests saw them.
        undecided: The tests that were too costly, and have no verdict.
        isomorphic: None where it is undecided.
        ladder: GWL(L) for any L, for two different graphs with positions.
    """

    alignment: Alignment | None
    iterations: dict[str, int | None]
    joint: JointGraph
    undecided: Sequence[str] = ()
    isomorphic: bool | None = False
    ladder: OrderLadder | None = None

    @property
    def needs(self) -> list[Need]:
        """The least combinations of tensor order and depth that separate the pair."""
        if self.ladder is None:
            return []
        return self.ladder.needs()

    def iteration(self, key: str) -> int | None:
        """The verdict of a test that has run, or of GWL(L) for any L."""
        order = TESTS[key].message_order
        if order is None:
            return self.iterations[key]
        if self.ladder is None:
            return None
        return first_all_apart(self.ladder.at(order))

    @property
    def periodic_depth(self) -> int | None:
        """The iteration up to which GWL's "never" is known for crystals. None for molecules."""
        if self.joint.periodic:
            return self.joint.periodic_depth
        return None

    def as_dict(self) -> dict[str, bool | int | None]:
        """The verdicts as JSON has them, with `isomorphic` first if that is decided."""
        verdicts: dict[str, bool | int | None] = {}
        if self.isomorphic is not None:
            verdicts["isomorphic"] = self.isomorphic
        verdicts.update(self.iterations)
        return verdicts


def judge(
    pair: Pair, group: str = "O3", periodic_depth: int = PERIODIC_DEPTH, tests: Sequence[str] = ()
) -> PairVerdicts:
    """Find the verdict of every usual test on a pair.

    Args:
        pair: The two graphs with their edges, and their tolerance.
        group: `"O3"`, under which mirror images are the same, or `"SO3"`.
        periodic_depth: How many iterations GWL follows a crystal.
        tests: The keys of further tests, such as `"fwl_2"`.

    >>> from app.families.kchains import kchains
    >>> verdicts = judge(kchains(4)).iterations
    >>> verdicts["igwl"], verdicts["gwl"]
    (None, 3)
    """
    require_choice("group", group, GROUPS)
    require_integer("The number of layers", periodic_depth, 1)
    joint = JointGraph(pair.graphs, group, pair.tolerance, periodic_depth)
    require_defined(tests, joint)
    keys = [test.key for test in defined_tests(joint.vectors is not None, joint.has_positions)]
    for key in tests:
        if key not in keys:
            keys.append(key)
    if joint.has_positions:
        return _judge_structures(joint, keys, tests)
    return _judge_plain_graphs(joint, keys, tests)


def _judge_structures(joint: JointGraph, keys: list[str], further: Sequence[str]) -> PairVerdicts:
    first, second = joint.graphs
    alignment = isomorphism(first, second, joint.group, joint.tolerance)
    if alignment is not None:
        return PairVerdicts(alignment, dict.fromkeys(keys), joint, isomorphic=True)

    joint.tolerance = resolving_tolerance(first, second, joint.tolerance)
    histories = run_requested(joint, further) | run_tests(joint)
    ladder = OrderLadder(joint, histories["igwl"], histories["gwl"])
    for key in further:
        order = TESTS[key].message_order
        if order is not None:
            histories[key] = ladder.at(order)
    iterations = {key: first_all_apart(histories[key]) for key in keys if key in histories}
    undecided = [key for key in keys if key not in histories]
    return PairVerdicts(None, iterations, joint, undecided, isomorphic=False, ladder=ladder)


def _judge_plain_graphs(joint: JointGraph, keys: list[str], further: Sequence[str]) -> PairVerdicts:
    histories = run_requested(joint, further) | run_tests(joint)
    iterations = {key: first_all_apart(histories[key]) for key in keys}
    if any(verdict is not None for verdict in iterations.values()):
        return PairVerdicts(None, iterations, joint, undecided=[], isomorphic=False)

    from app.oracle.without_positions import are_isomorphic  # networkx is slow to import

    first, second = joint.graphs
    isomorphic = are_isomorphic(first, second)
    undecided = []
    if isomorphic is None:
        undecided.append("isomorphic")
    return PairVerdicts(None, iterations, joint, undecided, isomorphic)


def require_defined(tests: Sequence[str], joint: JointGraph) -> None:
    """Refuse any of the `tests`, given by their keys, that is not defined on these graphs."""
    for key in tests:
        test = TESTS[key]
        if joint.periodic and not test.periodic:
            raise InputError(
                f"{test.key} is not defined on crystals: it needs a finite graph, with at most one "
                "edge between two nodes."
            )
        if test.needs_positions and not joint.has_positions:
            raise InputError(f"{test.key} needs positions, and these graphs have none.")


def run_requested(joint: JointGraph, tests: Sequence[str]) -> dict[str, Steps]:
    """Run those of the `tests` that lie outside the chain from WL to GWL.

    Returns:
        The colour history `[iterations, graphs]` of each, by its key.
    """
    require_defined(tests, joint)
    compositions = joint.compositions()
    histories = {}
    for key in tests:
        test = TESTS[key]
        if not test.by_default and test.message_order is None:
            histories[key] = test.refinement(joint, compositions)
    joint.history.clear()  # which is for the tests that work hop by hop
    return histories


def run_tests(joint: JointGraph) -> dict[str, Steps]:
    """Run every usual test that is defined on these graphs, the cheapest first.

    Returns:
        The colour history `[iterations, graphs]` of each, by its key. One that is too costly is
        left out, unless the tests that run after it leave it no choice.
    """
    tests = defined_tests(joint.vectors is not None, joint.has_positions)
    tests.sort(key=attrgetter("cost"))
    histories: dict[str, Steps] = {}
    for _ in range(2):  # the second round is for those that were too costly in the first
        for test in tests:
            if test.key not in histories:
                with suppress(TooCostly):
                    histories[test.key] = _between_its_neighbours(test, joint, histories)
    return histories


def _between_its_neighbours(test: Test, joint: JointGraph, histories: Mapping[str, Steps]) -> Steps:
    """A test's history, which has the weaker tests as its floor and the stronger as ceilings."""
    weaker = [steps for key, steps in histories.items() if key in weaker_than(test.key)]
    if test.starts_as:
        weaker.append(histories[test.starts_as][:2])
    floor = meet(joint.compositions(), *weaker)
    if first_all_apart(floor) in (0, 1):  # no test can be earlier
        return floor
    ceilings = [steps for key, steps in histories.items() if test.key in weaker_than(key)]
    if any(agree(floor, ceiling) for ceiling in ceilings):
        return floor

    steps = test.refinement(joint, floor)
    for ceiling in ceilings:
        steps = no_finer_than(steps, ceiling)
    return meet(steps, floor)
