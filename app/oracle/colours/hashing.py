"""Colours are 64-bit hashes, so that they mean the same in every graph."""

from collections.abc import Callable, Iterator
from functools import wraps
from typing import ParamSpec

import numpy as np

from app.geometry.graph import Array

Arguments = ParamSpec("Arguments")


def combine(*parts: Array) -> Array:
    """Hash tuples of integers, with the finaliser of SplitMix64.

    Args:
        parts: Arrays of one shape. Element i of the result is the hash of their elements i.

    Returns:
        An array of `uint64` of that shape.
    """
    state = np.zeros(np.shape(parts[0]), np.uint64)
    for part in parts:
        state *= np.uint64(0xD1342543DE82EF95)  # so that the order of the parts matters
        state += part.astype(np.uint64, copy=False)
        state += np.uint64(0x9E3779B97F4A7C15)
        state ^= state >> np.uint64(30)
        state *= np.uint64(0xBF58476D1CE4E5B9)
        state ^= state >> np.uint64(27)
        state *= np.uint64(0x94D049BB133111EB)
        state ^= state >> np.uint64(31)
    return state


def multisets(hashes: Array, owner: Array, owners: int) -> Array:
    """Hash the multiset of each owner's items. It is their sum, which ignores their order.

    Args:
        hashes: `[items]`, from `combine`. Sums of small integers would collide.
        owner: `[items]`, to whom each belongs, counted from 0.
        owners: How many there are.

    Returns:
        `[owners]`.

    >>> totals = multisets(combine(np.array([1, 2, 2, 1, 2])), np.array([0, 0, 1, 1, 2]), 3)
    >>> first_members(totals).tolist()
    [0, 0, 2]
    """
    totals = np.zeros(owners, np.uint64)
    np.add.at(totals, owner, hashes)
    return totals


def numbered(colours: Array) -> Array:
    """Rename the colours `[items]` to 0, 1, 2, …, which keeps their classes."""
    _, numbers = np.unique(colours, return_inverse=True)
    return numbers


def first_members(colours: Array) -> Array:
    """For each item, the index of the first item of its colour.

    >>> first_members(np.array([9, 4, 9, 4])).tolist()
    [0, 1, 0, 1]
    """
    _, first, numbers = np.unique(colours, return_index=True, return_inverse=True)
    return first[numbers]


def places_in_class(colours: Array) -> Array:
    """For each item, how many of its colour come before it.

    >>> places_in_class(np.array([9, 4, 9, 9])).tolist()
    [0, 0, 1, 2]
    """
    order = np.argsort(colours, kind="stable")
    places = np.empty(len(colours), int)
    places[order] = np.arange(len(colours)) - first_members(colours[order])
    return places


def count_distinct(colours: Array) -> int:
    """The number of different colours among `[items]`."""
    if not len(colours):
        return 0
    return 1 + int(np.count_nonzero(np.diff(np.sort(colours))))


def shared_classes(colours: Array) -> list[Array]:
    """The items of every colour that has more than one, in order of first appearance.

    >>> shared_classes(np.array([9, 4, 7, 4, 9]))
    [array([0, 4]), array([1, 3])]
    """
    numbers = numbered(colours)
    shared = np.flatnonzero(np.bincount(numbers)[numbers] > 1)
    if not len(shared):
        return []
    shared = shared[np.argsort(numbers[shared], kind="stable")]
    class_starts = np.flatnonzero(np.diff(numbers[shared])) + 1
    return sorted(np.split(shared, class_starts), key=lambda members: members[0])


def members_by_value(values: Array) -> tuple[Array, list[Array]]:
    """The different values in ascending order, and the indices at which each stands.

    >>> members_by_value(np.array([7, 3, 7]))
    (array([3, 7]), [array([1]), array([0, 2])])
    """
    order = np.argsort(values, kind="stable")
    different, first = np.unique(values[order], return_index=True)
    if not len(order):
        return different, []
    return different, np.split(order, first[1:])


def until_stable(
    refinement: Callable[Arguments, Iterator[Array]],
) -> Callable[Arguments, Iterator[Array]]:
    """Decorate an endless generator of colours, to end at the first iteration that splits none."""

    @wraps(refinement)
    def finite(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Iterator[Array]:
        previous_count = -1
        for colours in refinement(*arguments, **keywords):
            count = count_distinct(colours)
            if count == previous_count:
                return
            previous_count = count
            yield colours

    return finite
