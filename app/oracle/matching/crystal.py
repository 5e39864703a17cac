"""Alignment of periodic structures, whatever their cell, origin and wrapping.

The distance of two crystals is the larger of two moves: that of the atom which moves most, once the
strain between the lattices is taken out, and the change which that strain makes to 2.5 Å. Neither
depends on the choice of cell.
"""

from collections.abc import Iterator

import numpy as np

from app.geometry.graph import Array, lengths
from app.geometry.motion import best_rotation
from app.oracle.matching.alignment import Alignment
from app.oracle.matching.cell import NO_SHIFT, PROBES, CrystalCell
from app.oracle.matching.lattices import lattice_maps, mirrors
from app.oracle.matching.placements import CrystalPlacement, PlacementSearch, is_whole, placements


def crystal_alignments(
    a: CrystalCell, b: CrystalCell, group: str, tolerance: float, attempts: int | None = None
) -> Iterator[Alignment]:
    """Ways to lay one cell on the other, in which the cell vectors too match within `tolerance`."""
    if len(a) != len(b) or not _have_one_formula(a, b):
        return
    maps = lattice_maps(a, b, group, tolerance, NO_SHIFT, slack=tolerance)
    for some in (maps[~mirrors(a, b, maps)], maps[mirrors(a, b, maps)]):  # rotations first
        for found in placements(a, b, some, tolerance, attempts):
            if (fit := _as_alignment(a, b, found)).error <= tolerance:
                yield fit


def crystal_distance(
    a: CrystalCell, b: CrystalCell, group: str, limit: float, enough: float
) -> float:
    """The distance, or infinity above `limit`. The search ends at one that is small `enough`."""
    b, a = sorted((a, b), key=lambda cell: cell.order)
    found = closest_placement(a, b, group, limit, enough)
    return np.inf if found is None else found.distance


def closest_placement(
    a: CrystalCell, b: CrystalCell, group: str, limit: float, enough: float
) -> CrystalPlacement | None:
    """Of `a` on `b`, which has no more atoms."""
    if not _have_one_formula(a, b):
        return None
    best = None
    for maps in _maps_in_any_cell(a, b, group, limit):
        for found in placements(a, b, maps, best.distance if best else limit, improving=True):
            if best is None or found.distance < best.distance:
                best = found
            if best.distance <= enough:
                return best
    return best


def same_site(
    a: CrystalCell, one: int, b: CrystalCell, other: int, group: str, tolerance: float
) -> bool:
    """Whether the two crystals match with atom `one` of `a` on atom `other` of `b`."""
    if not _have_one_formula(a, b) or a.z[one] != b.z[other]:
        return False
    if len(a) < len(b):
        return same_site(b, other, a, one, group, tolerance)
    return any(
        next(PlacementSearch(a, b, maps, one, tolerance).at(np.array([other]), None), None)
        for maps in _maps_in_any_cell(a, b, group, tolerance)
    )


def _have_one_formula(a: CrystalCell, b: CrystalCell) -> bool:
    """Up to a factor, as the cells may differ in size."""
    return a.dims == b.dims and (a.formula * len(b) - b.formula * len(a)) % 2**64 == 0


def _maps_in_any_cell(
    a: CrystalCell, b: CrystalCell, group: str, tolerance: float
) -> Iterator[Array]:
    """Those of one cell onto the other, and then the rest, which need a smaller cell in `a`."""
    if len(a) == len(b):
        yield lattice_maps(a, b, group, tolerance, NO_SHIFT, slack=np.inf)
    if len(shifts := a.translations(tolerance)) > 1:
        maps = lattice_maps(a, b, group, tolerance, shifts, slack=np.inf)
        maps = maps[~is_whole(maps, a.dims)] if len(a) == len(b) else maps
        yield maps if len(a) <= PROBES else _keeping_translations(a, b, maps, shifts, tolerance)


def _keeping_translations(
    a: CrystalCell, b: CrystalCell, maps: Array, shifts: Array, tolerance: float
) -> Array:
    """Large cells fit each other in many orientations, but few keep the short translations."""
    shortest, reach = shifts[np.argsort(lengths(shifts @ a.basis))[1:7]], 2.05 * tolerance
    _, steps = a.nearest(a.z, a.fractions + shortest[:, None], reach)
    true = shortest[lengths(steps).max(axis=1) <= reach]
    _, steps = b.nearest(b.z[0], b.fractions[0] + true @ maps, 2.05 * reach)
    return maps[lengths(steps).max(axis=1, initial=0) <= 2.05 * reach]


def _as_alignment(a: CrystalCell, b: CrystalCell, found: CrystalPlacement) -> Alignment:
    """The rigid motion nearest to the placement. Its error includes the cell vectors' own."""
    target = found.matrix @ b.basis
    rotation = best_rotation(a.basis, target, -1 if mirrors(a, b, found.matrix) else 1)
    turned = a.graph.pos @ rotation.T
    shift = b.graph.pos[found.mapping[0]] - turned[0]
    translation = shift + b.steps((turned + shift) @ b.dual, found.mapping).mean(axis=0)
    error = max(found.distance, lengths(a.basis @ rotation.T - target)[: a.dims].max())
    return Alignment(rotation, translation, found.mapping, float(error))
