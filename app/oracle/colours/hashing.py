"""Colours are 64-bit hashes, so that they mean the same in every graph."""

from collections.abc import Callable, Iterator
from functools import wraps
from typing import ParamSpec

import numpy as np

from app.geometry.graph import Array

P = ParamSpec("P")


def combine(*parts: Array) -> Array:
    """Hash tuples of integers, element by element (the SplitMix64 finaliser)."""
    state = np.zeros(np.shape(parts[0]), np.uint64)
    for part in parts:
        state *= np.uint64(0xD1342543DE82EF95)  # so that the order of the parts matters
        state += part.astype(np.uint64, copy=False)
        state += np.uint64(0x9E3779B97F4A7C15)
        for bits, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            state ^= state >> np.uint64(bits)
            state *= np.uint64(factor)
        state ^= state >> np.uint64(31)
    return state


def multisets(hashes: Array, owner: Array, owners: int) -> Array:
    """Hash the multiset of each owner's items, as their sum. They must come from `combine`.

    >>> totals = multisets(combine(np.array([1, 2, 2, 1, 2])), np.array([0, 0, 1, 1, 2]), 3)
    >>> first_members(totals).tolist()
    [0, 0, 2]
    """
    totals = np.zeros(owners, np.uint64)
    np.add.at(totals, owner, hashes)
    return totals


def numbered(colours: Array) -> Array:
    """The same partition, with colours 0, 1, 2, …"""
    return np.unique(colours, return_inverse=True)[1]


def first_members(colours: Array) -> Array:
    """For each item, the first item of its colour.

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
    order, places = np.argsort(colours, kind="stable"), np.empty(len(colours), int)
    places[order] = np.arange(len(colours)) - first_members(colours[order])
    return places


def count_distinct(colours: Array) -> int:
    return int(np.count_nonzero(np.diff(np.sort(colours)))) + (len(colours) > 0)


def shared_classes(colours: Array) -> list[Array]:
    """The members of every colour that has more than one, in order of first appearance."""
    numbers = numbered(colours)
    shared = np.flatnonzero(np.bincount(numbers)[numbers] > 1)
    shared = shared[np.argsort(numbers[shared], kind="stable")]
    classes = np.split(shared, np.flatnonzero(np.diff(numbers[shared])) + 1) if len(shared) else []
    return sorted(classes, key=lambda members: members[0])


def members_by_value(values: Array) -> tuple[Array, list[Array]]:
    """The different values, and where each stands.

    >>> members_by_value(np.array([7, 3, 7]))
    (array([3, 7]), [array([1]), array([0, 2])])
    """
    order = np.argsort(values, kind="stable")
    different, first = np.unique(values[order], return_index=True)
    return different, np.split(order, first[1:]) if len(order) else []


def until_stable(refinement: Callable[P, Iterator[Array]]) -> Callable[P, Iterator[Array]]:
    """End an endless refinement at the first iteration that splits no colour."""

    @wraps(refinement)
    def finite(*arguments: P.args, **keywords: P.kwargs) -> Iterator[Array]:
        known = -1
        for colours in refinement(*arguments, **keywords):
            if (found := count_distinct(colours)) == known:
                return
            known = found
            yield colours

    return finite
