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

MAX_ORDER = 64  # above the fold of any built-in pair
NOT_ZERO = 1e-6  # far above the rounding of a mean of characters


def lowest_order(pair: Pair, group: str = "O3") -> int | None:
    """Find the lowest tensor order that can tell two orientations of one structure apart.

    Returns:
        None if the two graphs have the same orientation.

    Raises:
        InputError: If they are not one structure under `group`.

    >>> from app.families.orientations import polyhedra
    >>> lowest_order(polyhedra("cube"))
    4
    """
    first, second = pair.graphs
    alignment = isomorphism(first, second, group, pair.tolerance)
    if alignment is None:
        raise InputError(f"{pair.name} is not one structure in two orientations.")
    symmetries = _point_group(pair, group)
    rotated_symmetries = alignment.rotation @ symmetries
    for order in range(1, MAX_ORDER + 1):
        change = _characters(symmetries, order) - _characters(rotated_symmetries, order)
        if change.mean() > NOT_ZERO:
            return order
    return None


def _point_group(pair: Pair, group: str) -> Array:
    """`[symmetries, 3, 3]`. A many-fold axis stands in for the endless rotations of a line."""
    graph = pair.graphs[0]
    distinct = {}
    for fit in isomorphisms(graph, graph, group, pair.tolerance):
        distinct[tuple(fit.mapping), fit.mirrored] = fit.rotation
    symmetries = np.array(list(distinct.values()))

    arms = np.vstack([graph.pos - graph.pos.mean(axis=0), graph.vectors_or_zeros()])
    axis = arms[lengths(arms).argmax()]
    if lengths(axis) <= pair.tolerance:
        raise InputError(f"{pair.name} is a single point, which has no orientation.")
    is_straight = lengths(np.cross(arms, axis)).max() <= pair.tolerance * lengths(axis)
    if not is_straight:
        return symmetries
    angles = np.arange(MAX_ORDER + 1) * 360 / (MAX_ORDER + 1)
    return np.concatenate([rotation_about(axis, angle) @ symmetries for angle in angles])


def _characters(matrices: Array, order: int) -> Array:
    """χ(R) = Σ_m cos(mθ) for a rotation by θ, and (−1)^l χ(−R) for a reflection."""
    sign = np.sign(np.linalg.det(matrices))
    trace = sign * np.trace(matrices, axis1=1, axis2=2)  # 1 + 2 cos θ
    angle = np.arccos(np.clip((trace - 1) / 2, -1, 1))
    m = np.arange(-order, order + 1)
    return sign**order * np.cos(np.outer(angle, m)).sum(axis=1)
