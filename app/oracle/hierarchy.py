"""The tests, as data. `compare`, `scan`, bounds and reports all read this table."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice, product

import numpy as np

from app.errors import require_choice
from app.geometry.graph import Array
from app.oracle.colours.hashing import count_distinct
from app.oracle.colours.joint import JointGraph
from app.oracle.colours.steps import Steps, first_all_apart
from app.oracle.orders import OrderLadder
from app.oracle.refinements.directional import directional
from app.oracle.refinements.fwl import fwl
from app.oracle.refinements.gwl import gwl
from app.oracle.refinements.igwl import igwl
from app.oracle.refinements.igwl_k import igwl_k
from app.oracle.refinements.nwl import nwl
from app.oracle.refinements.wl import wl

# From the graphs, and what weaker tests have told apart already, to the test's own colour history.
Refinement = Callable[[JointGraph, Steps], Steps]
ORDER_KEY = re.compile(r"gwl_l(0|[1-9][0-9]{0,8})")


@dataclass(frozen=True)
class Test:
    """One row of the hierarchy.

    Attributes:
        key: Its name in JSON, in configs and on the command line.
        name: Its name in reports.
        sees: What it can tell apart, in a few words.
        refinement: The function that runs it.
        cost: Its place in the order of running.
        implies: The keys of the next weaker tests. One that always runs is never later than those.
        starts_as: The key of a test that it equals up to iteration 1.
        by_default: Whether it runs without being asked for.
        local: Whether each iteration looks one hop further.
        periodic: Whether it is defined on crystals.
        vectors: Whether it is defined on graphs with node vectors.
        needs_positions: Whether it is undefined on plain graphs.
        sight: The hops over which it knows distances. None if those grow with the depth.
        head_start: The iterations that a network has done before its first layer.
        message_order: The L of GWL(L).
    """

    key: str
    name: str
    sees: str
    refinement: Refinement
    cost: int
    implies: tuple[str, ...] = ()
    starts_as: str | None = None
    by_default: bool = True
    local: bool = True
    periodic: bool = True
    vectors: bool = True
    needs_positions: bool = True
    sight: int | None = 2
    head_start: int = 0
    message_order: int | None = None

    def hops_for(self, layers: int) -> int:
        """The iterations of this test that bound a network with so many layers."""
        return layers + self.head_start


def by_nodes(iterations: Callable[[JointGraph], Iterator[Array]]) -> Refinement:
    """A refinement from a generator of node colours, run only as long as it can tell more."""

    def refinement(joint: JointGraph, known: Steps) -> Steps:
        steps = []
        for colours in islice(iterations(joint), first_all_apart(known)):
            joint.remember(iterations, colours)
            steps.append(joint.graph_colours(colours))
            if count_distinct(steps[-1]) == len(joint.graphs):
                break
        return np.array(steps)

    return refinement


def _on_tuples(
    key: str, name: str, sees: str, refinement: Refinement, implies: tuple[str, ...], sight: int
) -> Test:
    """Such a test is costly, and needs a finite graph."""
    return Test(
        key,
        name,
        sees,
        refinement,
        cost=7,
        implies=implies,
        by_default=False,
        local=False,
        periodic=False,
        needs_positions=False,
        sight=sight,
    )


def _fwl(k: int, sees: str, implies: tuple[str, ...]) -> Test:
    return _on_tuples(f"fwl_{k}", f"{k}-FWL", sees, partial(fwl, k=k), implies, sight=1)


def _nwl(t: int, d: int) -> Test:
    weaker = []
    if t > 1:
        weaker.append(f"nwl_{t - 1}_{d}")
    if d > 1:
        weaker.append(f"nwl_{t}_{d - 1}")
    if not weaker:
        weaker.append("wl")
    subsets = {1: "single nodes", 2: "pairs", 3: "triples"}[t]
    sees = f"{subsets} within {d} hops"
    if d == 1:
        sees = f"{subsets} within 1 hop"
    refinement = by_nodes(partial(nwl, t=t, d=d))
    return _on_tuples(f"nwl_{t}_{d}", f"N({t},{d})-WL", sees, refinement, tuple(weaker), sight=0)


def _gwl_l(order: int) -> Test:
    def refinement(joint: JointGraph, known: Steps) -> Steps:
        igwl_history = by_nodes(igwl)(joint, known)
        return OrderLadder(joint, igwl_history).at(order)

    sees = f"orientations, through tensors of order {order}"
    if order == 0:
        sees = "whole neighbourhoods"
    return Test(
        order_key(order),
        f"GWL(L={order})",
        sees,
        refinement,
        cost=6,
        implies=("igwl",),
        by_default=False,
        sight=None,
        message_order=order,
    )


def order_key(order: int) -> str:
    """The key of GWL(L) for L = `order`."""
    return f"gwl_l{order}"


class _TestTable(dict[str, Test]):
    """GWL(L) has a row for any L, which is made when it is looked up."""

    def __missing__(self, key: str) -> Test:
        if not ORDER_KEY.fullmatch(key):
            raise KeyError(key)
        return _gwl_l(int(key.removeprefix("gwl_l")))


_ROWS = (
    Test("wl", "WL", "types and edges", by_nodes(wl), cost=0, needs_positions=False, sight=0),
    Test(
        "igwl_2",
        "IGWL(2)",
        "distances",
        by_nodes(partial(igwl_k, k=2)),
        cost=1,
        implies=("wl",),
        sight=1,
    ),
    Test(
        "igwl_3", "IGWL(3)", "angles", by_nodes(partial(igwl_k, k=3)), cost=3, implies=("igwl_2",)
    ),
    Test(
        "igwl_4",
        "IGWL(4)",
        "triples of neighbours",
        by_nodes(partial(igwl_k, k=4)),
        cost=4,
        implies=("igwl_3",),
    ),
    Test(
        "directional",
        "directional",
        "angles along walks",
        by_nodes(directional),
        cost=5,
        implies=("igwl_2",),
        starts_as="igwl_2",
        vectors=False,
        head_start=1,  # the embedding of the edges
    ),
    Test("igwl", "IGWL", "whole neighbourhoods", by_nodes(igwl), cost=2, implies=("igwl_4",)),
    Test(
        "gwl",
        "GWL",
        "orientations across neighbourhoods",
        gwl,
        cost=6,
        implies=("igwl", "directional"),
        sight=None,
    ),
    *[_nwl(t, d) for t, d in product((1, 2, 3), repeat=2)],
    _fwl(2, "pairs of nodes", ("igwl_2", "nwl_2_3")),
    _fwl(3, "triples of nodes", ("fwl_2", "nwl_3_3")),
)
TESTS = _TestTable({test.key: test for test in _ROWS})  # from weak to strong


def require_test(name: str, key: str) -> None:
    """Refuse a `key` that is no test's. The message calls the setting `name`."""
    if not ORDER_KEY.fullmatch(str(key)):
        examples = [order_key(order) for order in range(5)]
        require_choice(name, key, [*TESTS, *examples])


def in_order(keys: Iterable[str]) -> list[str]:
    """The tests among `keys`, from weak to strong, as reports list them."""
    given = set(keys)
    order_keys = [key for key in given if ORDER_KEY.fullmatch(key)]
    order_keys.sort(key=lambda key: int(key.removeprefix("gwl_l")))
    ordered = []
    for key in TESTS:
        if key == "gwl":
            ordered += order_keys
        if key in given:
            ordered.append(key)
    return ordered


def defined_tests(with_vectors: bool, with_positions: bool = True) -> list[Test]:
    """The tests that run without being asked for, on graphs with or without these."""
    tests = []
    for test in TESTS.values():
        if with_vectors and not test.vectors:
            continue
        if test.needs_positions and not with_positions:
            continue
        if test.by_default:
            tests.append(test)
    return tests


def requested_tests(tests: Sequence[str] | str | None) -> list[str]:
    """Check the user's tests, as `["fwl_2"]` or `"fwl_2,nwl_2_1"`, and give their keys in order.

    >>> requested_tests("FWL_2, nwl_2_1")
    ['nwl_2_1', 'fwl_2']
    """
    if not tests:
        return []
    if isinstance(tests, str):
        tests = tests.replace(",", " ").split()
    keys = [str(word).lower() for word in tests]
    for key in keys:
        require_test("test", key)
    return in_order(keys)


def weaker_than(key: str) -> set[str]:
    """All the tests that `key` implies, directly or through others.

    >>> sorted(weaker_than("igwl_3"))
    ['igwl_2', 'wl']
    """
    weaker = set()
    for implied in TESTS[key].implies:
        weaker.add(implied)
        weaker |= weaker_than(implied)
    return weaker
