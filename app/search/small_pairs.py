"""The search from nothing: small graphs first, and after a find only smaller ones."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from app.geometry.graph import Pair, lengths
from app.oracle.demands import Demands
from app.search.certificate import Confusion
from app.search.optimisation import is_feasible
from app.search.searcher import Searcher
from app.search.starts import Start, random_start

FIRST_SIZES, MAX_ATOMS = 8, 16  # each round goes up to larger graphs than the last
DRAWS = 64  # starts of one size, of which the model's closest one and a random one are optimised
ROUNDS_AFTER_A_FIND = 3


def small_pairs(searcher: Searcher) -> Iterator[Confusion]:
    """Certified pairs, each smaller than the one before."""
    too_large, last_round = None, np.inf
    for number in count():
        if number > last_round:
            return
        for size in range(2, too_large or min(FIRST_SIZES + 2 * number, MAX_ATOMS) + 1):
            aim = "" if too_large is None else f"Found a pair of {too_large} atoms. "
            searcher.stage = f"{aim}Trying {size} atoms"
            any_bond = size <= 4 or (number > 0 and too_large is None)
            attempts = map(searcher.attempt, _promising(searcher, size, any_bond))
            if found := next((one for one in attempts if one and one.is_certified), None):
                yield found
                too_large, last_round = size, number + ROUNDS_AFTER_A_FIND
                break


def _promising(searcher: Searcher, size: int, any_bond: bool) -> Iterator[Start]:
    bound, rng = searcher.bound, searcher.rng
    drawn = (
        random_start(size, _bond(searcher, any_bond), bound.group == "SO3", rng)
        for _ in range(DRAWS)
    )
    starts = [start for start in drawn if is_feasible(start, searcher.limits)]
    if not starts:
        return
    graphs = [shape.graph for start in starts for shape in (start.first, start.second)]
    outputs = searcher.embed(graphs)
    differences = lengths(outputs[::2] - outputs[1::2])
    for order in (np.argsort(differences), rng.permutation(len(starts))):
        for i in order:
            pair = bound.as_seen(Pair((graphs[2 * i], graphs[2 * i + 1])))
            hops = bound.hops if bound.local else size
            if Demands(pair, bound.group).separates(bound.test, hops):
                yield starts[i]
                break


def _bond(searcher: Searcher, any_bond: bool) -> float:
    """A real bond first. But a flaw may also lie in how a model hears its longest edges."""
    longest, rng = 0.85 * searcher.limits.longest_edge, searcher.rng
    return longest * rng.uniform(0.3, 1) if any_bond and rng.random() < 0.4 else min(1.4, longest)
