"""A test's whole colour history on some graphs: each graph's colour at each iteration.

`Steps` is an array `[iterations, graphs]`, whose last row holds from then on.
"""

from collections.abc import Sequence

import numpy as np

from app.geometry.graph import Array
from app.oracle.colours.hashing import combine, first_members

Steps = Array


def at(steps: Steps, iteration: int | None) -> Array:
    """The graphs' colours at an iteration, or at the end for None."""
    return steps[-1 if iteration is None else min(iteration, len(steps) - 1)]


def extended(steps: Steps, iterations: int) -> Steps:
    return steps.take(np.arange(iterations), axis=0, mode="clip")


def assembled(parts: Sequence[tuple[Array, Steps]], graphs: int) -> Steps:
    """One history of at least two iterations, from those of some graphs. Later parts win."""
    iterations = max([2, *(len(steps) for _, steps in parts)])
    whole = np.zeros((iterations, graphs), np.uint64)
    for members, steps in parts:
        whole[:, members] = extended(steps, iterations)
    return whole


def meet(*histories: Steps) -> Steps:
    """Keep apart, at each iteration, what any of the histories keeps apart."""
    iterations = max(map(len, histories))
    return combine(*(extended(steps, iterations) for steps in histories))


def class_counts(steps: Steps) -> Array:
    """The number of colours at each iteration.

    >>> class_counts(np.array([[7, 7, 7], [1, 2, 1]])).tolist()
    [1, 2]
    """
    return 1 + np.count_nonzero(np.diff(np.sort(steps, axis=1), axis=1), axis=1)


def first_all_apart(steps: Steps) -> int | None:
    """The first iteration at which no two graphs share a colour. For a pair, its verdict."""
    apart = np.flatnonzero(class_counts(steps) == steps.shape[1])
    return int(apart[0]) if len(apart) else None


def agree(floor: Steps, ceiling: Steps) -> bool:
    iterations = max(len(floor), len(ceiling))
    below, above = (class_counts(extended(steps, iterations)) for steps in (floor, ceiling))
    return np.array_equal(below, above)


def no_finer_than(steps: Steps, ceiling: Steps) -> Steps:
    """Keep together what a stronger test keeps together, also where values lie at the tolerance."""
    rows = [steps[0]]
    for t in range(1, max(len(steps), len(ceiling))):
        rows.append(combine(rows[-1], at(steps, t)[first_members(at(ceiling, t))]))
    return np.array(rows)
