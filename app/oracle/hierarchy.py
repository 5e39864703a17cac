"""The tests, as data. `compare`, `scan`, bounds and reports all read this table."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from app.geometry.graph import Array
from app.oracle.colours.hashing import count_distinct
from app.oracle.colours.joint import JointGraph
from app.oracle.colours.steps import Steps, first_all_apart
from app.oracle.refinements.directional import directional
from app.oracle.refinements.gwl import gwl
from app.oracle.refinements.igwl import igwl
from app.oracle.refinements.igwl_k import igwl_k
from app.oracle.refinements.wl import wl

# From the graphs, and what weaker tests have told apart already, to the test's own course.
Refinement = Callable[[JointGraph, Steps], Steps]


@dataclass(frozen=True)
class Test:
    key: str
    name: str
    sees: str
    refinement: Refinement
    cost: int  # its place in the order of running
    implies: tuple[str, ...] = ()  # the next weaker tests: it never separates later than they do
    starts_as: str | None = None  # the test that it equals up to iteration 1
    takes_vectors: bool = True  # it is defined on graphs with node vectors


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


_ROWS = (
    Test("wl", "WL", "types and edges", by_nodes(wl), cost=0),
    Test("igwl_2", "IGWL(2)", "distances", by_nodes(partial(igwl_k, k=2)), 1, ("wl",)),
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
        starts_as="igwl_2",
        takes_vectors=False,
    ),
    Test("igwl", "IGWL", "whole neighbourhoods", by_nodes(igwl), cost=2, implies=("igwl_4",)),
    Test("gwl", "GWL", "orientations across neighbourhoods", gwl, 6, ("igwl", "directional")),
)
TESTS = {test.key: test for test in _ROWS}  # from weak to strong, as reports list them


def defined_tests(with_vectors: bool) -> list[Test]:
    return [test for test in TESTS.values() if test.takes_vectors or not with_vectors]


def weaker_than(key: str) -> set[str]:
    """All the tests that `key` implies, directly or through others.

    >>> sorted(weaker_than("igwl_3"))
    ['igwl_2', 'wl']
    """
    direct = TESTS[key].implies
    return set(direct).union(*map(weaker_than, direct))
