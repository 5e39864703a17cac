"""A test's whole colour history on some graphs: each graph's colour at each iteration.

`Steps` is an array `[iterations, graphs]`, whose last row holds from then on.
"""

from collections.abc import Sequence

import numpy as np

from app.geometry.graph import Array
from app.oracle.colours.hashing import combine, first_members

Steps = Array


def at(steps: Steps, iteration: int | None) -> Array:
    """The colours `[graphs]` at an iteration, or at the end for None."""
    if iteration is None:
        return steps[-1]
    return steps[min(iteration, len(steps) - 1)]


def extended(steps: Steps, iterations: int) -> Steps:
    """The history with exactly `iterations` rows, for which its last row is repeated."""
    return steps.take(np.arange(iterations), axis=0, mode="clip")


def assembled(parts: Sequence[tuple[Array, Steps]], graphs: int) -> Steps:
    """Join the histories of several subsets of the graphs into one of at least two iterations.

    Args:
        parts: For each subset, the numbers of its graphs and their history. Later parts win.
        graphs: How many there are in all.
    """
    iterations = 2
    for _, steps in parts:
        iterations = max(iterations, len(steps))
    whole = np.zeros((iterations, graphs), np.uint64)
    for members, steps in parts:
        whole[:, members] = extended(steps, iterations)
    return whole


def meet(*histories: Steps) -> Steps:
    """Keep apart, at each iteration, the graphs that any of the histories keeps apart."""
    iterations = max(len(steps) for steps in histories)
    return combine(*[extended(steps, iterations) for steps in histories])


def class_counts(steps: Steps) -> Array:
    """The number of colours at each iteration.

    >>> class_counts(np.array([[7, 7, 7], [1, 2, 1]])).tolist()
    [1, 2]
    """
    changes = np.diff(np.sort(steps, axis=1), axis=1)
    return 1 + np.count_nonzero(changes, axis=1)


def first_all_apart(steps: Steps) -> int | None:
    """The first iteration at which no two graphs share a colour, or None if there is none.

    For a pair, that is its verdict.
    """
    iterations = np.flatnonzero(class_counts(steps) == steps.shape[1])
    if not len(iterations):
        return None
    return int(iterations[0])


def agree(weaker: Steps, stronger: Steps) -> bool:
    """Whether a test and a stronger one have the same classes at every iteration.

    The stronger one can only split the classes of the weaker, so it is enough to count them.
    """
    iterations = max(len(weaker), len(stronger))
    weaker_counts = class_counts(extended(weaker, iterations))
    stronger_counts = class_counts(extended(stronger, iterations))
    return np.array_equal(weaker_counts, stronger_counts)


def no_finer_than(steps: Steps, stronger: Steps) -> Steps:
    """Keep together what a stronger test keeps together, also where values lie at the tolerance."""
    rows = [steps[0]]
    for iteration in range(1, max(len(steps), len(stronger))):
        leader = first_members(at(stronger, iteration))
        leader_colours = at(steps, iteration)[leader]
        rows.append(combine(rows[-1], leader_colours))
    return np.array(rows)
