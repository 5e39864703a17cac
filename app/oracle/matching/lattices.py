"""The ways to lay one crystal's lattice on another's."""

import numpy as np

from app.geometry.graph import Array, lengths
from app.oracle.matching.alignment import ANCHOR_SLACK
from app.oracle.matching.cell import CrystalCell, completed

STRAIN_LENGTH = 2.5  # Å; a strain counts as the change that it makes to a bond this long


def lattice_maps(
    a: CrystalCell, b: CrystalCell, group: str, tolerance: float, shifts: Array, slack: float
) -> Array:
    """Matrices `[maps, 3, 3]` from fractions of `a` to fractions of `b`.

    Each lays `b`'s cell on vectors of `a`'s lattice plus one of the `shifts`, with a strain within
    the tolerance. `slack` also limits how much longer or shorter a cell vector may get.
    """
    most_strain, dims = np.expm1(tolerance / STRAIN_LENGTH), b.dims
    room = np.minimum(most_strain * b.sides[:dims], slack) + 1e-9
    if len(shifts) == 1 and len(a) == len(b) and np.abs(a.sides - b.sides).max() > 3 * room.max():
        return np.empty((0, 3, 3))  # the shortest bases of one lattice have the same lengths
    steps = a.vectors((b.sides[:dims] + room).max(), shifts)
    sizes, bases = lengths(steps), np.empty((1, 0, 3))
    for axis, vector in enumerate(b.lattice):
        choices = steps[np.abs(sizes - b.sides[axis]) <= room[axis]]
        if not len(choices) or not len(bases):
            return np.empty((0, 3, 3))
        mismatch = np.abs(bases @ choices.T - (b.lattice[:axis] @ vector)[:, None])
        allowed = 1.1 * (room[:axis] * b.sides[axis] + b.sides[:axis] * room[axis])[:, None]
        base, choice = np.nonzero((mismatch <= allowed).all(axis=1))
        bases = np.concatenate([bases[base], choices[choice, None]], axis=1)
    bases = _completed(bases, a, b, tolerance) if dims < 3 else bases
    bases = bases[np.abs(np.linalg.det(bases)) > 1e-9]
    maps = a.basis @ np.linalg.inv(bases)
    holds_all = np.abs(np.abs(np.linalg.det(maps[:, :dims, :dims])) * len(b) - len(a)) < 1e-3
    maps = maps[holds_all]
    maps = maps[strain(a, b, maps) <= tolerance]
    return maps if group == "O3" else maps[~mirrors(a, b, maps)]


def mirrors(a: CrystalCell, b: CrystalCell, maps: Array) -> Array:
    return np.linalg.det(a.dual @ maps @ b.basis) < 0


def strain(a: CrystalCell, b: CrystalCell, maps: Array) -> Array:
    """`STRAIN_LENGTH` times the largest |ln λ| over the principal stretches λ of each map."""
    stretches = np.linalg.svd(a.dual @ maps @ b.basis, compute_uv=False)
    return STRAIN_LENGTH * np.abs(np.log(stretches)).max(axis=-1)


def _completed(lattices: Array, a: CrystalCell, b: CrystalCell, tolerance: float) -> Array:
    """A slab can be turned over, and a wire about its axis, which its farthest atom fixes."""
    arms = a.arms_across()[:1]
    if b.dims == 1:
        arms, radius = a.arms_across(), lengths(b.arms_across()).max()
        arms = arms[np.abs(lengths(arms) - radius) <= ANCHOR_SLACK * tolerance]
        arms = arms[:1] if radius <= tolerance / ANCHOR_SLACK else arms
    is_spanning = np.linalg.matrix_rank(lattices) == b.dims if len(lattices) else []
    bases = [completed(lattice, arm) for lattice in lattices[is_spanning] for arm in arms]
    upright = np.reshape(bases, (-1, 3, 3))
    return np.concatenate([upright, upright * [[1], [1], [-1]]])
