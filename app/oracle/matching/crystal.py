"""Alignment of periodic structures, whatever their cell, origin and wrapping.

The distance of two crystals is the larger of two moves: that of the atom which moves most, once the
strain between the lattices is taken out, and the change which that strain makes to 2.5 Å. Neither
depends on the choice of cell.

The lattices are matched first, in `lattices.py`, and then the atoms, in `placements.py`.
"""

from collections.abc import Iterator

import numpy as np

from app.geometry.graph import Array, lengths
from app.geometry.motion import best_rotation
from app.oracle.matching.alignment import Alignment
from app.oracle.matching.cell import NO_SHIFT, PAIR_SLACK, PROBES, CrystalCell
from app.oracle.matching.lattices import is_whole, lattice_maps, mirrors
from app.oracle.matching.placements import CrystalPlacement, PlacementSearch, placements

SHORT_TRANSLATIONS = 6  # that screen the lattice maps: three directions, both ways


def crystal_alignments(
    a: CrystalCell, b: CrystalCell, group: str, tolerance: float, attempts: int | None = None
) -> Iterator[Alignment]:
    """Find the ways to superimpose one cell on the other, rotations before reflections.

    The cell vectors too must match within the tolerance. The arguments are as for `alignments`.
    """
    if len(a) != len(b) or not _have_one_formula(a, b):
        return
    maps = lattice_maps(a, b, group, tolerance, NO_SHIFT, slack=tolerance)
    is_mirror = mirrors(a, b, maps)
    for maps_of_one_handedness in (maps[~is_mirror], maps[is_mirror]):
        for placement in placements(a, b, maps_of_one_handedness, tolerance, attempts):
            alignment = _as_alignment(a, b, placement)
            if alignment.error <= tolerance:
                yield alignment


def crystal_distance(
    a: CrystalCell, b: CrystalCell, group: str, limit: float, enough: float
) -> float:
    """Measure the distance of two crystals, whose cells may differ in size.

    Args:
        a: One crystal.
        b: The other. Their order does not matter.
        group: `"O3"` to allow reflections, or `"SO3"`.
        limit: The largest distance of interest, in Å.
        enough: The search ends at the first distance that is this small, in Å.

    Returns:
        The distance in Å, or infinity above `limit`.
    """
    smaller, larger = sorted((a, b), key=lambda cell: cell.sort_key)
    placement = closest_placement(larger, smaller, group, limit, enough)
    if placement is None:
        return np.inf
    return placement.distance


def closest_placement(
    a: CrystalCell, b: CrystalCell, group: str, limit: float, enough: float
) -> CrystalPlacement | None:
    """Find the best placement of `a` on `b`, or None above `limit`.

    `a` has at least as many atoms as `b`. The other arguments are those of `crystal_distance`.
    """
    if not _have_one_formula(a, b):
        return None
    best = None
    for maps in _maps_in_any_cell(a, b, group, limit):
        if best is not None:
            limit = best.distance
        for placement in placements(a, b, maps, limit, improving=True):
            if best is None or placement.distance < best.distance:
                best = placement
            if best.distance <= enough:
                return best
    return best


def same_site(
    a: CrystalCell, atom_a: int, b: CrystalCell, atom_b: int, group: str, tolerance: float
) -> bool:
    """Whether two crystals match within `tolerance` Å, with `atom_a` of `a` on `atom_b` of `b`."""
    if not _have_one_formula(a, b) or a.z[atom_a] != b.z[atom_b]:
        return False
    if len(a) < len(b):
        return same_site(b, atom_b, a, atom_a, group, tolerance)
    for maps in _maps_in_any_cell(a, b, group, tolerance):
        search = PlacementSearch(a, b, maps, atom_a, tolerance)
        if next(search.at(np.array([atom_b]), attempts=None), None) is not None:
            return True
    return False


def _have_one_formula(a: CrystalCell, b: CrystalCell) -> bool:
    """Whether the periodic directions and the proportions of the elements agree."""
    if a.dims != b.dims:
        return False
    return (a.formula * len(b) - b.formula * len(a)) % 2**64 == 0


def _maps_in_any_cell(
    a: CrystalCell, b: CrystalCell, group: str, tolerance: float
) -> Iterator[Array]:
    """The maps of one cell onto the other, and then the rest, which need a smaller cell in `a`."""
    if len(a) == len(b):
        yield lattice_maps(a, b, group, tolerance, NO_SHIFT, slack=np.inf)
    shifts = a.translations(tolerance)
    if len(shifts) <= 1:
        return
    maps = lattice_maps(a, b, group, tolerance, shifts, slack=np.inf)
    if len(a) == len(b):
        maps = maps[~is_whole(maps, a.dims)]  # those were given above
    if len(a) > PROBES:
        maps = _keeping_translations(a, b, maps, shifts, tolerance)
    yield maps


def _keeping_translations(
    a: CrystalCell, b: CrystalCell, maps: Array, shifts: Array, tolerance: float
) -> Array:
    """Large cells fit each other in many orientations, but few keep the short translations."""
    by_length = np.argsort(lengths(shifts @ a.basis))
    shortest = shifts[by_length[1 : 1 + SHORT_TRANSLATIONS]]  # the first is zero
    reach_in_a = PAIR_SLACK * tolerance
    _, steps = a.nearest(a.z, a.fractions + shortest[:, None], reach_in_a)
    translations = shortest[lengths(steps).max(axis=1) <= reach_in_a]

    reach_in_b = PAIR_SLACK * reach_in_a
    _, steps = b.nearest(b.z[0], b.fractions[0] + translations @ maps, reach_in_b)
    return maps[lengths(steps).max(axis=1, initial=0) <= reach_in_b]


def _as_alignment(a: CrystalCell, b: CrystalCell, placement: CrystalPlacement) -> Alignment:
    """The rigid motion nearest to the placement. Its error includes that of the cell vectors."""
    determinant = 1
    if mirrors(a, b, placement.matrix):
        determinant = -1
    target_basis = placement.matrix @ b.basis
    rotation = best_rotation(a.basis, target_basis, determinant)

    # Put the first atom on its partner, and then even out the steps of all atoms.
    rotated = a.graph.pos @ rotation.T
    shift = b.graph.pos[placement.mapping[0]] - rotated[0]
    steps = b.steps((rotated + shift) @ b.dual, placement.mapping)
    translation = shift + steps.mean(axis=0)

    cell_error = lengths(a.basis @ rotation.T - target_basis)[: a.dims].max()
    error = max(placement.distance, cell_error)
    return Alignment(rotation, translation, placement.mapping, float(error))
