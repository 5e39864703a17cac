"""Sorting many shapes into congruence classes without comparing all pairs."""

from collections.abc import Callable

import numpy as np

from app.geometry.graph import Array
from app.oracle.colours.closeness import link_rows
from app.oracle.colours.hashing import shared_classes


def leaders(
    groups: Array, profiles: Array, gap: float, congruent: Callable[[int, int], bool]
) -> Array:
    """For each shape, the first one that it is congruent to.

    `congruent(shape, leader)` is asked only within a group, and only where the `profiles`, which
    are invariants, agree within `gap`.
    """
    leader_of = np.arange(len(groups))
    for candidates in shared_classes(link_rows(groups, profiles, gap)):
        found: list[int] = []
        for shape in candidates.tolist():
            leader_of[shape] = next((one for one in found if congruent(shape, one)), shape)
            if leader_of[shape] == shape:
                found.append(shape)
    return leader_of
