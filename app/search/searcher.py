"""One search's model, clock and random numbers."""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from math import ceil

import numpy as np

from app.config.blame import CodeError
from app.geometry.graph import Array, Graph, lengths
from app.geometry.motion import random_rotation, rotated
from app.geometry.neighbours import DEFAULT_CUTOFF, connect
from app.oracle.hierarchy import TESTS
from app.report import progress
from app.search.certificate import Confusion, confusion, of_any_order
from app.search.optimisation import Limits, optimised
from app.search.starts import Start
from app.subjects.invariance import is_rounding, relative_error, require_signal
from app.subjects.network import NetworkSubject
from app.subjects.probes import generic_graphs
from app.subjects.separation import mean_over_rotations
from app.subjects.trained import ROUNDING

# One output has level sets everywhere, so it takes more outputs than there are coordinates.
OUTPUTS, MOST_WEIGHTS = 32, 16


class OutOfTime(Exception):
    pass


class Searcher:
    def __init__(self, subject: NetworkSubject, budget: float, outputs: int = OUTPUTS) -> None:
        self.started, self.budget = time.monotonic(), budget
        self.rng, self.starts, self.stage = np.random.default_rng(subject.seed), 0, "Starting"
        self.fresh = replace(subject, seed=subject.seed + MOST_WEIGHTS)
        _require_invariance(self.fresh)
        width = self.fresh.functions[0](generic_graphs()).shape[1]
        weights = min(max(2, ceil(outputs / width)), MOST_WEIGHTS)
        self.functions = replace(subject, initialisations=weights).functions
        self.noise = 0.0
        if subject.averaged and not is_rounding(subject, relative_error(subject, "rotation")):
            self.functions = [partial(mean_over_rotations, function) for function in self.functions]
        if subject.averaged or subject.rounding > ROUNDING:
            self.noise = self._rotation_error()
        self.bound = bound = of_any_order(self.fresh.bound)
        sight = TESTS[bound.test].sight
        hops: float = 2 * bound.hops if sight is None else sight
        if not bound.local:
            hops = np.inf
        self.limits = Limits(hops, 0.9 * bound.cutoff if bound.cutoff else DEFAULT_CUTOFF)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.started

    def tick(self) -> None:
        if self.seconds > self.budget:
            raise OutOfTime
        progress.stage(f"{self.stage}; seconds", self.budget, self.seconds)

    def embed(self, graphs: Sequence[Graph]) -> Array:
        """The outputs of all the search's weights, side by side."""
        self.tick()
        if self.bound.cutoff:
            graphs = [connect(graph, self.bound.cutoff) for graph in graphs]
        return np.hstack([function(graphs) for function in self.functions])

    def attempt(self, start: Start, limits: Limits | None = None) -> Confusion | None:
        self.starts += 1
        pair = optimised(start, self.embed, limits or self.limits, self.rng, self.noise)
        return None if pair is None else confusion(pair, self.fresh)

    def _rotation_error(self) -> float:
        graphs = generic_graphs()
        turned = [rotated(graph, random_rotation(self.rng)) for graph in graphs]
        before = np.hstack([function(graphs) for function in self.functions])
        after = np.hstack([function(turned) for function in self.functions])
        return float(lengths(after - before).max() / lengths(before).max())


def _require_invariance(subject: NetworkSubject) -> None:
    require_signal(subject)
    if subject.averaged:  # it breaks rotation alone
        return
    for name in ("translation", "permutation", "batching", "rotation"):
        error = relative_error(subject, name)
        if error is None or error > subject.invariance_limit:
            raise CodeError(
                f"{subject.model.name} breaks {name}, so that even copies of one structure get "
                "different outputs. Run gwl audit on it first."
            )
