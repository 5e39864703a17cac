"""The lowest tensor order at which two orientations of one structure can differ.

An order-l output lies in the subspace that the structure's point group H fixes. With P the
projector onto it and R the rotation between the two orientations, the outputs can differ only if

    ‖(D(R) − 1) P‖² / 2 = mean over h in H of [χ(h) − χ(Rh)]

is not zero, where χ is the character of the order-l representation D with natural parity.
"""

import numpy as np

from app.errors import InputError
from app.geometry.graph import Array, Pair, lengths
from app.geometry.motion import rotation_about
from app.oracle.matching.isomorphism import isomorphism, isomorphisms

MAX_ORDER = 64


def lowest_order(pair: Pair, group: str = "O3") -> int | None:
    """None if the two graphs have the same orientation.

    >>> from app.families.orientations import polyhedra
    >>> lowest_order(polyhedra("cube"))
    4
    """
    turn = isomorphism(*pair.graphs, group, pair.tolerance)
    if turn is None:
        raise InputError(f"{pair.name} is not one structure in two orientations.")
    symmetries = _point_group(pair, group)
    for order in range(1, MAX_ORDER + 1):
        moved = _characters(symmetries, order) - _characters(turn.rotation @ symmetries, order)
        if moved.mean() > 1e-6:
            return order
    return None


def _point_group(pair: Pair, group: str) -> Array:
    """`[symmetries, 3, 3]`. Many-fold turns stand in for the endless ones of a line or a point."""
    graph = pair.graphs[0]
    fits = isomorphisms(graph, graph, group, pair.tolerance)
    distinct = {(tuple(fit.mapping), fit.mirrored): fit.rotation for fit in fits}
    found = np.array(list(distinct.values()))
    arms = np.vstack([graph.pos - graph.pos.mean(axis=0), graph.vectors_or_zeros()])
    axis = arms[lengths(arms).argmax()]
    if lengths(axis) <= pair.tolerance:
        raise InputError(f"{pair.name} is a single point, which has no orientation.")
    if lengths(np.cross(arms, axis)).max() > pair.tolerance * lengths(axis):
        return found
    angles = np.arange(MAX_ORDER + 1) * 360 / (MAX_ORDER + 1)
    return np.concatenate([rotation_about(axis, angle) @ found for angle in angles])


def _characters(matrices: Array, order: int) -> Array:
    """χ(R) = Σ_m cos(mθ) for a rotation by θ, and (−1)^l χ(−R) for a reflection."""
    sign = np.sign(np.linalg.det(matrices))
    angle = np.arccos(np.clip((sign * np.trace(matrices, axis1=1, axis2=2) - 1) / 2, -1, 1))
    return sign**order * np.cos(np.outer(angle, np.arange(-order, order + 1))).sum(axis=1)
