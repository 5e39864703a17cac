"""Exact copies, in a set whose frames were written with different numbers of digits.

Two frames are compared at the coarser of their two tolerances, so that a frame with few digits does
not loosen the comparison of the others.
"""

from collections.abc import Iterator

import numpy as np

from app.geometry.graph import Array
from app.scan.duplicates.links import Links
from app.scan.duplicates.search import DuplicateSearch

LEVEL_RATIO = 1.25  # tolerances within this factor are searched together, at the largest of them


def levels(tolerances: Array) -> Iterator[tuple[float, Array]]:
    """Sort frames into levels of about the same tolerance, the finest first.

    Yields:
        The tolerance of a level in Å, and the places of its frames in `tolerances`.

    >>> [(level, places.tolist()) for level, places in levels(np.array([0.5, 0.1, 0.11]))]
    [(0.11, [1, 2]), (0.5, [0])]
    """
    is_left = tolerances > 0
    while is_left.any():
        finest = tolerances[is_left].min()
        places = np.flatnonzero(is_left & (tolerances <= LEVEL_RATIO * finest))
        yield float(tolerances[places].max()), places
        is_left[places] = False


def first_copies(search: DuplicateSearch, frames: Array, tolerances: Array) -> Array:
    """Group frames by their geometry.

    A coarse frame joins the nearest finer one that it matches, and never joins two of them.

    Args:
        search: Of the data set.
        frames: Those to group.
        tolerances: In Å, of every frame of the set.

    Returns:
        For every frame of the set, the frame that stands for its group.
    """
    copy_of = np.arange(len(tolerances))
    finer = np.empty(0, int)
    for tolerance, places in levels(tolerances[frames]):
        level = frames[places]
        to_finer = search.nearest(level, finer, [tolerance])
        root_of = search.groups(level, tolerance)
        # Of several matches of one group, the last that is assigned stays.
        to_finer = to_finer.select(np.argsort(-to_finer.distance, kind="stable"))
        copy_of[root_of[to_finer.frame]] = copy_of[to_finer.partner]
        copy_of[level] = copy_of[root_of[level]]
        finer = np.union1d(finer, level)
    return copy_of


def repeats_among(
    search: DuplicateSearch, frames: Array, among: Array, tolerances: Array, state: Array
) -> Links:
    """Link each of the `frames` that has an exact copy `among` the others to one such copy.

    `tolerances` in Å and `state` have an entry for every frame of the set.
    """
    partner = np.full(len(tolerances), -1)
    distance = np.zeros(len(tolerances))
    both_sides = np.concatenate([frames, among])
    for tolerance, places in levels(tolerances[both_sides]):
        # A pair belongs to this level if one of its frames does, and the other is no coarser.
        is_of_level = np.zeros(len(tolerances), bool)
        is_of_level[both_sides[places]] = True
        is_no_coarser = tolerances <= tolerance
        sides = [(is_of_level, is_no_coarser)]
        if not is_of_level[frames].all():
            sides.append((is_no_coarser, is_of_level))
        for is_left, is_right in sides:
            unmatched = frames[is_left[frames] & (partner[frames] < 0)]
            links = search.nearest(unmatched, among[is_right[among]], [tolerance], state)
            partner[links.frame] = links.partner
            distance[links.frame] = links.distance
    copies = frames[partner[frames] >= 0]
    return Links(copies, partner[copies], distance[copies])
