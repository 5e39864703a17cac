"""The ways to superimpose one crystal's lattice on another's.

A map is a matrix `[3, 3]`: `fractions @ map` carries fractional coordinates of `a` to those of `b`.
"""

import numpy as np

from app.geometry.graph import Array, lengths
from app.oracle.matching.alignment import ANCHOR_SLACK
from app.oracle.matching.cell import CrystalCell, completed

STRAIN_LENGTH = 2.5  # Å; a strain counts as the change that it makes to a bond this long
FIRST_ORDER_MARGIN = 1.1  # on a bound that holds to first order in the strain


def lattice_maps(
    a: CrystalCell, b: CrystalCell, group: str, tolerance: float, shifts: Array, slack: float
) -> Array:
    """Find the maps under which `b`'s cell vectors are translations of `a`.

    Args:
        a: The crystal with the larger cell, or an equal one.
        b: The other.
        group: `"O3"` to allow reflections, or `"SO3"`.
        tolerance: The largest `strain`, in Å.
        shifts: `[shifts, 3]`, the fractions of its cell by which `a` repeats, with zero among them.
        slack: How much longer or shorter a cell vector may get, in Å.

    Returns:
        `[maps, 3, 3]`.
    """
    dims = b.dims
    most_strain = np.expm1(tolerance / STRAIN_LENGTH)
    allowed_change = np.minimum(most_strain * b.sides[:dims], slack) + 1e-9  # Å, of each side
    # The shortest bases of one lattice have the same lengths.
    is_one_lattice = len(shifts) == 1 and len(a) == len(b)
    if is_one_lattice and np.abs(a.sides - b.sides).max() > 3 * allowed_change.max():
        return np.empty((0, 3, 3))

    bases = _cells_like(b, a, shifts, allowed_change)
    if not len(bases):
        return np.empty((0, 3, 3))
    if dims < 3:
        bases = _completed(bases, a, b, tolerance)
    bases = bases[np.abs(np.linalg.det(bases)) > 1e-9]
    maps = a.basis @ np.linalg.inv(bases)

    cells_of_b = np.abs(np.linalg.det(maps[:, :dims, :dims]))  # in one cell of a
    maps = maps[np.abs(cells_of_b * len(b) - len(a)) < 1e-3]
    maps = maps[strain(a, b, maps) <= tolerance]
    if group == "O3":
        return maps
    return maps[~mirrors(a, b, maps)]


def mirrors(a: CrystalCell, b: CrystalCell, maps: Array) -> Array:
    """Whether each of the maps `[…, 3, 3]` reverses the handedness."""
    return np.linalg.det(a.dual @ maps @ b.basis) < 0


def strain(a: CrystalCell, b: CrystalCell, maps: Array) -> Array:
    """The strain of each of the maps `[…, 3, 3]`, as a length in Å.

    It is `STRAIN_LENGTH` times the largest |ln λ| over the principal stretches λ.
    """
    stretches = np.linalg.svd(a.dual @ maps @ b.basis, compute_uv=False)
    return STRAIN_LENGTH * np.abs(np.log(stretches)).max(axis=-1)


def is_whole(maps: Array, dims: int) -> Array:
    """Whether each of the maps `[…, 3, 3]` makes `a`'s cell vectors whole multiples of `b`'s."""
    periodic_part = maps[..., :dims, :dims]
    return (np.abs(periodic_part - np.rint(periodic_part)) < 1e-6).all(axis=(-2, -1))


def _cells_like(b: CrystalCell, a: CrystalCell, shifts: Array, allowed_change: Array) -> Array:
    """`[cells, dims, 3]`: the sets of translations of `a` with the lengths and angles of `b`'s."""
    translations = a.vectors((b.sides[: b.dims] + allowed_change).max(), shifts)
    sizes = lengths(translations)
    bases = np.empty((1, 0, 3))  # they grow by one vector at a time
    for axis, vector in enumerate(b.lattice):
        side = b.sides[axis]
        choices = translations[np.abs(sizes - side) <= allowed_change[axis]]
        if not len(choices) or not len(bases):
            return np.empty((0, b.dims, 3))
        # The dot products with the earlier vectors must agree: [bases, earlier vectors, choices].
        mismatch = np.abs(bases @ choices.T - (b.lattice[:axis] @ vector)[:, None])
        allowed = allowed_change[:axis] * side + b.sides[:axis] * allowed_change[axis]
        base, choice = np.nonzero((mismatch <= FIRST_ORDER_MARGIN * allowed[:, None]).all(axis=1))
        bases = np.concatenate([bases[base], choices[choice, None]], axis=1)
    return bases


def _completed(lattices: Array, a: CrystalCell, b: CrystalCell, tolerance: float) -> Array:
    """Extend the lattices of a slab or wire to bases of space, in every way that may match.

    A slab can be flipped. A wire can also rotate about its axis, which its outermost atom fixes.
    """
    arms = a.arms_across()
    if b.dims == 1:
        radius = lengths(b.arms_across()).max()
        arms = arms[np.abs(lengths(arms) - radius) <= ANCHOR_SLACK * tolerance]
        if radius <= tolerance / ANCHOR_SLACK:  # a straight chain, which no rotation changes
            arms = arms[:1]
    else:
        arms = arms[:1]

    bases = []
    for lattice in lattices[np.linalg.matrix_rank(lattices) == b.dims]:
        for arm in arms:
            bases.append(completed(lattice, arm))
    upright = np.reshape(bases, (-1, 3, 3))
    flipped = upright * [[1], [1], [-1]]
    return np.concatenate([upright, flipped])
