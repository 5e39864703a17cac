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
from app.oracle.bound import Bound
from app.oracle.hierarchy import TESTS
from app.report import progress
from app.search.certificate import Confusion, confusion, of_any_order
from app.search.optimisation import DistanceLimits, optimised
from app.search.starts import Start
from app.subjects.invariance import is_rounding, relative_error, require_signal
from app.subjects.network import NetworkSubject
from app.subjects.probes import generic_graphs
from app.subjects.separation import mean_over_rotations
from app.subjects.trained import ROUNDING

# One output has level sets everywhere, so it takes more outputs than there are coordinates.
OUTPUTS = 32
MOST_WEIGHTS = 16  # sets of them, whose outputs are put side by side to get that many
EDGE_SHARE = 0.9  # of a model's cutoff; its envelope would hide a longer edge


class OutOfTime(Exception):
    """The budget is spent."""


class Searcher:
    """What all parts of one search share.

    Args:
        subject: The network.
        budget: In seconds.
        outputs: How many numbers should agree between the two structures.

    Attributes:
        functions: The network with each set of weights against which pairs are optimised.
        fresh: The network with other weights, by which a find is certified.
        bound: Its bound, at any tensor order.
        limits: What the distances of a small pair must keep to.
        noise: The relative change of the outputs under a rotation, or 0 for an exact network.
        starts: How many have been optimised so far.
        stage: What is being done, for the progress bar.
    """

    def __init__(self, subject: NetworkSubject, budget: float, outputs: int = OUTPUTS) -> None:
        self.started = time.monotonic()
        self.budget = budget
        self.rng = np.random.default_rng(subject.seed)
        self.starts = 0
        self.stage = "Starting"

        self.fresh = replace(subject, seed=subject.seed + MOST_WEIGHTS)
        _require_invariance(self.fresh)
        self.bound = of_any_order(self.fresh.bound)
        self.limits = _limits(self.bound)

        width = self.fresh.functions[0](generic_graphs()).shape[1]
        sets_of_weights = min(max(2, ceil(outputs / width)), MOST_WEIGHTS)
        self.functions = replace(subject, initialisations=sets_of_weights).functions
        if subject.averaged and not is_rounding(subject, relative_error(subject, "rotation")):
            self.functions = [partial(mean_over_rotations, function) for function in self.functions]
        self.noise = 0.0
        if subject.averaged or subject.rounding > ROUNDING:
            self.noise = self._rotation_error()

    @property
    def seconds(self) -> float:
        """Since the search began."""
        return time.monotonic() - self.started

    def tick(self) -> None:
        """Show the progress, or raise `OutOfTime`."""
        if self.seconds > self.budget:
            raise OutOfTime
        progress.stage(f"{self.stage}; seconds", self.budget, self.seconds)

    def embed(self, graphs: Sequence[Graph]) -> Array:
        """The outputs of all the search's weights, side by side: `[graphs, outputs]`."""
        self.tick()
        if self.bound.cutoff:
            graphs = [connect(graph, self.bound.cutoff) for graph in graphs]
        return np.hstack([function(graphs) for function in self.functions])

    def attempt(self, start: Start, limits: DistanceLimits | None = None) -> Confusion | None:
        """Optimise one start, and check the result. None if the model confuses nothing there."""
        self.starts += 1
        pair = optimised(start, self.embed, limits or self.limits, self.rng, self.noise)
        if pair is None:
            return None
        return confusion(pair, self.fresh)

    def _rotation_error(self) -> float:
        graphs = generic_graphs()
        rotated_graphs = [rotated(graph, random_rotation(self.rng)) for graph in graphs]
        before = np.hstack([function(graphs) for function in self.functions])
        after = np.hstack([function(rotated_graphs) for function in self.functions])
        return float(lengths(after - before).max() / lengths(before).max())


def _limits(bound: Bound) -> DistanceLimits:
    sight = TESTS[bound.test].sight
    if not bound.local:
        hops = np.inf
    elif sight is None:
        hops = 2 * bound.hops  # an atom halfway between two others hears both
    else:
        hops = sight
    if bound.cutoff:
        return DistanceLimits(hops, EDGE_SHARE * bound.cutoff)
    return DistanceLimits(hops, DEFAULT_CUTOFF)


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
