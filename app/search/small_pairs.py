"""The search from nothing: small graphs first, and after a find only smaller ones."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from app.geometry.graph import Pair, lengths
from app.oracle.bound import Bound
from app.oracle.demands import Demands
from app.search.certificate import Confusion
from app.search.optimisation import is_feasible
from app.search.searcher import Searcher
from app.search.starts import Start, random_start

FIRST_MAX_ATOMS = 8  # in the first round; each further one goes up to 2 atoms more
MAX_ATOMS = 16
DRAWS = 64  # starts of one size, of which the model's closest one and a random one are optimised
ROUNDS_AFTER_A_FIND = 3
USUAL_BOND = 1.4  # Å
TINY = 4  # atoms; such graphs are so cheap that other bond lengths are tried at once


def small_pairs(searcher: Searcher) -> Iterator[Confusion]:
    """Certified pairs, each smaller than the one before. Without a find, only the clock ends it."""
    size_of_find = None
    last_round = np.inf
    for round_number in count():
        if round_number > last_round:
            return
        if size_of_find is None:
            largest = min(FIRST_MAX_ATOMS + 2 * round_number, MAX_ATOMS)
        else:
            largest = size_of_find - 1

        for size in range(2, largest + 1):
            searcher.stage = f"Trying {size} atoms"
            if size_of_find is not None:
                searcher.stage = f"Found a pair of {size_of_find} atoms. {searcher.stage}"
            usual_bond_has_failed = round_number > 0 and size_of_find is None
            find = _find_of_size(searcher, size, any_bond=size <= TINY or usual_bond_has_failed)
            if find is not None:
                yield find
                size_of_find = size
                last_round = round_number + ROUNDS_AFTER_A_FIND
                break


def _find_of_size(searcher: Searcher, size: int, any_bond: bool) -> Confusion | None:
    for start in _promising_starts(searcher, size, any_bond):
        confused = searcher.attempt(start)
        if confused is not None and confused.is_certified:
            return confused
    return None


def _promising_starts(searcher: Searcher, size: int, any_bond: bool) -> Iterator[Start]:
    """Of many draws that the bound separates, the one with the closest outputs and a random one."""
    sees_handedness = searcher.bound.group == "SO3"
    starts = []
    for _ in range(DRAWS):
        start = random_start(size, _bond(searcher, any_bond), sees_handedness, searcher.rng)
        if is_feasible(start, searcher.limits):
            starts.append(start)
    if not starts:
        return

    graphs = []
    for start in starts:
        graphs += [start.first.graph, start.second.graph]
    outputs = searcher.embed(graphs)
    closest_first = np.argsort(lengths(outputs[::2] - outputs[1::2]))
    at_random = searcher.rng.permutation(len(starts))
    for order in (closest_first, at_random):
        for index in order:
            if _is_allowed(starts[index], searcher.bound, size):
                yield starts[index]
                break


def _is_allowed(start: Start, bound: Bound, size: int) -> bool:
    pair = bound.as_seen(Pair((start.first.graph, start.second.graph)))
    hops = bound.hops
    if not bound.local:
        hops = size
    return Demands(pair, bound.group).separates(bound.test, hops)


def _bond(searcher: Searcher, any_bond: bool) -> float:
    """A length in Å, mostly a real bond's. But a flaw may lie in how long edges are heard."""
    longest = 0.85 * searcher.limits.longest_edge  # since a start stretches bonds by up to 15%
    if any_bond and searcher.rng.random() < 0.4:
        return longest * searcher.rng.uniform(0.3, 1)
    return min(USUAL_BOND, longest)
