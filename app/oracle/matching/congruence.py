"""Sorting many shapes into congruence classes without comparing all pairs."""

from collections.abc import Callable

import numpy as np

from app.geometry.graph import Array
from app.oracle.colours.closeness import link_rows
from app.oracle.colours.hashing import shared_classes


def leaders(
    groups: Array, profiles: Array, gap: float, congruent: Callable[[int, int], bool]
) -> Array:
    """Find each shape's leader: the first shape that it is congruent to, which may be itself.

    Args:
        groups: `[shapes]`, colours. Shapes of different colours are never compared.
        profiles: `[shapes, n]`, lengths in Å that no rotation changes.
        gap: In Å. Shapes are compared only where their profiles agree within it.
        congruent: The costly check, which is called with a shape and a leader.

    Returns:
        `[shapes]`, the number of each one's leader.
    """
    leader_of = np.arange(len(groups))
    for candidates in shared_classes(link_rows(groups, profiles, gap)):
        known_leaders: list[int] = []
        for shape in candidates.tolist():
            for leader in known_leaders:
                if congruent(shape, leader):
                    leader_of[shape] = leader
                    break
            if leader_of[shape] == shape:
                known_leaders.append(shape)
    return leader_of
