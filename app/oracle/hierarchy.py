"""The tests, as data. `compare`, `scan`, bounds and reports all read this table."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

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
    key: str
    name: str
    sees: str
    refinement: Refinement
    cost: int  # its place in the order of running
    implies: tuple[str, ...] = ()  # the next weaker tests; one that always runs is never later
    starts_as: str | None = None  # the test that it equals up to iteration 1
    by_default: bool = True  # it runs without being asked for
    local: bool = True  # each iteration looks one hop further
    periodic: bool = True  # it is defined on crystals
    vectors: bool = True  # it is defined on graphs with node vectors
    needs_positions: bool = True
    sight: int | None = 2  # hops over which it knows distances; None if those grow with the depth
    head_start: int = 0  # iterations that a network has done before its first layer
    message_order: int | None = None  # the L of GWL(L)

    def hops_for(self, layers: int) -> int:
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


def _on_tuples(key: str, name: str, sees: str, refinement: Refinement, **traits: Any) -> Test:
    """Such a test is costly, and needs a finite graph."""
    flags: dict[str, Any] = dict.fromkeys(
        ["by_default", "local", "periodic", "needs_positions"], False
    )
    return Test(key, name, sees, refinement, 7, **flags | traits)


def _fwl(k: int, sees: str, implies: tuple[str, ...]) -> Test:
    return _on_tuples(f"fwl_{k}", f"{k}-FWL", sees, partial(fwl, k=k), implies=implies, sight=1)


def _nwl(t: int, d: int) -> Test:
    weaker = tuple(f"nwl_{a}_{b}" for a, b in ((t - 1, d), (t, d - 1)) if a and b) or ("wl",)
    sees = f"{('single nodes', 'pairs', 'triples')[t - 1]} within {d} {'hops' if d > 1 else 'hop'}"
    refinement = by_nodes(partial(nwl, t=t, d=d))
    return _on_tuples(f"nwl_{t}_{d}", f"N({t},{d})-WL", sees, refinement, implies=weaker, sight=0)


def _gwl_l(order: int) -> Test:
    def refinement(joint: JointGraph, known: Steps) -> Steps:
        return OrderLadder(joint, by_nodes(igwl)(joint, known)).at(order)

    sees = f"orientations, through tensors of order {order}" if order else "whole neighbourhoods"
    traits: dict[str, Any] = {"by_default": False, "sight": None, "message_order": order}
    return Test(order_key(order), f"GWL(L={order})", sees, refinement, 6, ("igwl",), **traits)


def order_key(order: int) -> str:
    return f"gwl_l{order}"


class _Table(dict[str, Test]):
    """GWL(L) has a row for any L, which is made when it is looked up."""

    def __missing__(self, key: str) -> Test:
        if not ORDER_KEY.fullmatch(key):
            raise KeyError(key)
        return _gwl_l(int(key.removeprefix("gwl_l")))


_ROWS = (
    Test("wl", "WL", "types and edges", by_nodes(wl), cost=0, needs_positions=False, sight=0),
    Test("igwl_2", "IGWL(2)", "distances", by_nodes(partial(igwl_k, k=2)), 1, ("wl",), sight=1),
    Test("igwl_3", "IGWL(3)", "angles", by_nodes(partial(igwl_k, k=3)), 3, ("igwl_2",)),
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
        6,
        ("igwl", "directional"),
        sight=None,
    ),
    *(_nwl(t, d) for t in (1, 2, 3) for d in (1, 2, 3)),
    _fwl(2, "pairs of nodes", ("igwl_2", "nwl_2_3")),
    _fwl(3, "triples of nodes", ("fwl_2", "nwl_3_3")),
)
TESTS = _Table({test.key: test for test in _ROWS})  # from weak to strong


def require_test(name: str, key: str) -> None:
    if not ORDER_KEY.fullmatch(str(key)):
        require_choice(name, key, [*TESTS, *map(order_key, range(5))])


def in_order(keys: Iterable[str]) -> list[str]:
    """The tests among `keys`, from weak to strong, as reports list them."""
    given = set(keys)
    orders = sorted(filter(ORDER_KEY.fullmatch, given), key=lambda key: (len(key), key))
    rows = list(TESTS)
    rows[rows.index("gwl") : rows.index("gwl")] = orders
    return [key for key in rows if key in given]


def defined_tests(with_vectors: bool, with_positions: bool = True) -> list[Test]:
    """Those that run without being asked for."""
    usual = (test for test in TESTS.values() if test.by_default)
    return [
        test
        for test in usual
        if (test.vectors or not with_vectors) and (with_positions or not test.needs_positions)
    ]


def requested_tests(tests: Sequence[str] | str | None) -> list[str]:
    """From `["fwl_2"]` or `"fwl_2,nwl_2_1"`, in the table's order.

    >>> requested_tests("FWL_2, nwl_2_1")
    ['nwl_2_1', 'fwl_2']
    """
    words = tests.replace(",", " ").split() if isinstance(tests, str) else tests or ()
    keys = [str(word).lower() for word in words]
    for key in keys:
        require_test("test", key)
    return in_order(keys)


def weaker_than(key: str) -> set[str]:
    """All the tests that `key` implies, directly or through others.

    >>> sorted(weaker_than("igwl_3"))
    ['igwl_2', 'wl']
    """
    direct = TESTS[key].implies
    return set(direct).union(*map(weaker_than, direct))
