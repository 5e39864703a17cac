"""Tolerance belongs to the two frames compared: a coarse frame must not loosen the others."""

from collections.abc import Iterator

import numpy as np

from app.geometry.graph import Array
from app.scan.duplicates.search import Links, Search


def levels(tolerances: Array) -> Iterator[tuple[float, Array]]:
    """Rising tolerances, each with the places of the frames that have it or up to 20% less."""
    below = 0.0
    while (tolerances > below).any():
        least = tolerances[tolerances > below].min()
        own = np.flatnonzero((tolerances > below) & (tolerances <= 1.25 * least))
        below = float(tolerances[own].max())
        yield below, own


def first_copies(search: Search, frames: Array, tolerances: Array) -> Array:
    """For every frame, one that stands for all with its geometry.

    A coarse frame joins the nearest finer one that it matches, and never joins two of them.
    """
    copy_of, finer = np.arange(len(tolerances)), frames[:0]
    for tolerance, places in levels(tolerances[frames]):
        own = frames[places]
        matched = search.nearest(own, finer, [tolerance])
        roots = search.groups(own, tolerance)
        closest_last = np.argsort(-matched.distance, kind="stable")
        copy_of[roots[matched.one[closest_last]]] = copy_of[matched.other[closest_last]]
        copy_of[own] = copy_of[roots[own]]
        finer = np.union1d(finer, own)
    return copy_of


def repeats_among(
    search: Search, frames: Array, among: Array, tolerances: Array, state: Array
) -> Links:
    """For each frame that has a copy `among` the others, one such copy."""
    partner, distance = np.full(len(tolerances), -1), np.zeros(len(tolerances))
    both = np.concatenate([frames, among])
    for tolerance, places in levels(tolerances[both]):
        has_it = np.isin(np.arange(len(tolerances)), both[places])
        sides = (has_it, tolerances <= tolerance), (tolerances <= tolerance, has_it)
        for left, right in sides[: 1 if has_it[frames].all() else 2]:
            waiting = frames[left[frames] & (partner[frames] < 0)]
            found = search.nearest(waiting, among[right[among]], [tolerance], state)
            partner[found.one], distance[found.one] = found.other, found.distance
    copies = frames[partner[frames] >= 0]
    return Links(copies, partner[copies], distance[copies])
