"""Every test's verdict on a pair: the first iteration that separates it, or None for never.

A stronger test never separates later, and none separates isomorphic graphs. Each test therefore
runs only where its neighbours in strength leave the answer open. That skips the costly ones on
most inputs, and keeps the verdicts consistent with each other at every tolerance.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

import numpy as np

from app.errors import require_choice, require_integer
from app.geometry.graph import Array, Pair
from app.geometry.motion import GROUPS
from app.oracle.alignment import Alignment
from app.oracle.directional import directional
from app.oracle.gwl import PERIODIC_DEPTH, full_depth, gwl_verdict
from app.oracle.hashing import until_stable
from app.oracle.igwl import igwl
from app.oracle.igwl_k import igwl_k
from app.oracle.isomorphism import isomorphism
from app.oracle.joint import JointGraph
from app.oracle.wl import wl

TESTS = ("wl", "igwl_2", "igwl_3", "igwl_4", "directional", "igwl", "gwl")
KEPT_COLOURS = 20_000_000  # per test; colours beyond it would only speed GWL up


@dataclass(frozen=True)
class Verdicts:
    alignment: Alignment | None
    iterations: dict[str, int | None]  # without `directional` where there are node vectors
    joint: JointGraph
    colours: dict[str, list[Array]]  # of the tests that ran, by iteration
    periodic_depth: int | None  # how far GWL was followed, if a graph is periodic

    def as_dict(self) -> dict[str, bool | int | None]:
        return {"isomorphic": self.alignment is not None, **self.iterations}


def judge(pair: Pair, group: str = "O3", periodic_depth: int = PERIODIC_DEPTH) -> Verdicts:
    require_choice("group", group, GROUPS)
    require_integer("The number of layers", periodic_depth, 1)
    joint = JointGraph(pair.graphs, group, pair.tolerance)
    alignment = isomorphism(*pair.graphs, group, pair.tolerance)
    search = _Search(joint)
    found = dict.fromkeys(TESTS) if alignment else search.run_all(periodic_depth)
    tests = [test for test in TESTS if test != "directional" or joint.vectors is None]
    depth = periodic_depth if joint.periodic else None
    return Verdicts(alignment, {test: found[test] for test in tests}, joint, search.colours, depth)


class _Search:
    def __init__(self, joint: JointGraph) -> None:
        self.joint = joint
        self.colours: dict[str, list[Array]] = {}

    def run_all(self, periodic_depth: int) -> dict[str, int | None]:
        joint = self.joint
        found = {"wl": self.run("wl", until_stable(wl(joint)), latest=None)}
        found["igwl_2"] = self.run("igwl_2", until_stable(igwl_k(joint, 2)), found["wl"])
        found["igwl"] = self.run("igwl", until_stable(igwl(joint)), found["igwl_2"])
        for k in (3, 4):
            test, latest = f"igwl_{k}", found[f"igwl_{k - 1}"]
            found[test] = self.between(test, until_stable(igwl_k(joint, k)), found["igwl"], latest)

        found["gwl"] = latest = found["igwl"]
        depth = full_depth(joint, periodic_depth) if latest is None else latest - 1
        if latest is None or latest > 2:  # at iteration 1, GWL is IGWL
            found["gwl"] = gwl_verdict(joint, depth, self.colours["igwl"]) or latest

        found["directional"] = None
        if found["igwl_2"] in (0, 1):  # up to iteration 1 they are one test
            found["directional"] = found["igwl_2"]
        elif joint.vectors is None and (found["gwl"] or joint.periodic):
            iteration = self.run("directional", directional(joint), latest=None)
            if iteration and found["gwl"] is None:  # beyond the depth to which GWL was followed
                found["gwl"] = gwl_verdict(joint, iteration, self.colours["igwl"]) or iteration
            found["directional"] = iteration and max(iteration, found["gwl"] or 0)
        return found

    def run(self, test: str, iterations: Iterable[Array], latest: int | None) -> int | None:
        """The verdict of a test that is known to separate the pair by iteration `latest`."""
        kept = self.colours[test] = []
        for iteration, colours in enumerate(islice(iterations, latest)):
            if iteration * len(colours) < KEPT_COLOURS:
                kept.append(colours)
            if np.not_equal(*self.joint.graph_colours(colours)):
                return iteration
        return latest

    def between(
        self, test: str, iterations: Iterable[Array], earliest: int | None, latest: int | None
    ) -> int | None:
        if earliest is None or earliest == latest:
            return earliest
        verdict = self.run(test, iterations, latest)
        return None if verdict is None else max(verdict, earliest)
