"""Many frames that nearly coincide, as in a relaxation or a rattled crystal.

Their invariants hardly differ, and aligning all pairs would take too long. So each is aligned once,
to a reference. Two of them can then match only if their displacements from the reference do, under
one of the reference's symmetries.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from app.geometry.graph import Array, lengths
from app.oracle.matching import batched
from app.oracle.matching.alignment import best_rotation
from app.oracle.matching.cell import NO_SHIFT, Cell
from app.oracle.matching.crystal import placements
from app.oracle.matching.lattices import STRAIN_LENGTH, lattice_maps
from app.oracle.scan.frames import Frames

LEAST = 8  # members
WIDTH = 12  # limits, from the reference to a molecule of its crowd
BLOCK = 500_000  # pairs at once
ROUNDING = 0.01  # of a squared distance in float32, in units of the limit
MAX_STRAIN = 0.02
MAX_SYMMETRY_WORK = 3_000_000  # atoms times symmetries


@dataclass(frozen=True)
class Crowd:
    frames: Array
    displacements: Array  # [frames, atoms, 3]
    images: Callable[[Array], Iterator[Array]]  # some displacements, under each symmetry
    slack: float  # two frames D apart differ by at most slack · D on every atom

    def pairs(self, is_left: Array, is_right: Array, limit: float) -> Iterator[tuple[Array, Array]]:
        """Those of a left and a right member whose displacements agree."""
        left = np.flatnonzero(is_left)
        right = np.append(np.flatnonzero(is_right & ~is_left), np.flatnonzero(is_right & is_left))
        if not len(left) or not len(right):
            return
        middle, unit = self.displacements.mean(axis=0), self.slack * limit
        fixed = _as_columns((self.displacements[right] - middle) / unit)
        # If all on the left are also on the right, each need only meet those before it.
        ahead = len(right) - len(left) if is_right[left].all() else len(right)
        rows = max(1, BLOCK // len(right))
        for image in self.images(self.displacements[left]):
            for start in range(0, len(left), rows):
                moved = _as_rows((image[start : start + rows] - middle) / unit)
                row, column = _within_one(moved, fixed[:, :, : ahead + start + rows])
                if len(row):
                    yield self.frames[left[start + row]], self.frames[right[column]]


def _as_rows(points: Array) -> Array:
    """`[atoms, frames, 5]`, whose product with `_as_columns` is ‖x − y‖² − 1 for each atom."""
    squares = lengths(points)[:, :, None] ** 2
    parts = points, squares - 1 - ROUNDING, np.ones_like(squares)
    return np.concatenate(parts, axis=2, dtype=np.float32).transpose(1, 0, 2).copy()


def _as_columns(points: Array) -> Array:
    squares = lengths(points)[:, :, None] ** 2
    parts = -2 * points, np.ones_like(squares), squares
    return np.concatenate(parts, axis=2, dtype=np.float32).transpose(1, 2, 0).copy()


def _within_one(rows: Array, columns: Array) -> tuple[Array, Array]:
    """The pairs in which no atom moves by more than 1. Matrix products make this fast."""
    atoms = len(rows)
    summed = rows.transpose(1, 0, 2).reshape(-1, 5 * atoms) @ columns.reshape(5 * atoms, -1)
    is_near, atom = summed <= 0, 0
    while atom < atoms and 50 * np.count_nonzero(is_near) > is_near.size:
        is_near &= rows[atom] @ columns[atom] <= 0
        atom += 1
    row, column = np.divmod(np.flatnonzero(is_near), is_near.shape[1])
    for later in range(atom, atoms):
        if len(row):
            kept = np.einsum("pk,kp->p", rows[later, row], columns[later][:, column]) <= 0
            row, column = row[kept], column[kept]
    return row, column


def molecule_crowd(
    frames: Frames, reference: int, around: Callable[[float], Array], group: str, limit: float
) -> Crowd | None:
    [centre], [z] = frames.stacked(np.array([reference]))
    width = min(WIDTH * limit, 0.2)
    # Two members' own fit turns them a little from their fits to the reference; a thin one most.
    thickness = np.linalg.eigvalsh(centre.T @ centre / len(centre))[1]
    leverage = 4 * lengths(centre).max() / max(thickness, 1e-12)
    if leverage * width > 3 or len(near := around(width)) < LEAST:
        return None
    displacements = np.full((len(near), *centre.shape), np.nan)
    for some in np.array_split(np.arange(len(near)), 1 + len(near) // 2000):
        pos, theirs = frames.stacked(near[some])
        same = np.broadcast_to(centre, pos.shape), np.broadcast_to(z, theirs.shape)
        for fits in batched.fits(*same, pos, theirs, group, width):
            good = fits.is_one_to_one & (fits.error <= width)
            ordered = pos[fits.pair[good, None], fits.mapping[good]]
            displacements[some[fits.pair[good]]] = ordered @ fits.rotation[good] - centre
    is_member = np.isfinite(displacements[:, 0, 0])
    if is_member.sum() < LEAST:
        return None
    widest = lengths(displacements[is_member]).max()
    slack = 1.001 + leverage * widest
    reach = 2 * widest + slack * limit
    symmetries = set()
    for fits in batched.fits(centre[None], z[None], centre[None], z[None], group, 1.5 * reach):
        good = fits.is_one_to_one & (fits.error <= 1.5 * reach)
        signs = np.sign(np.linalg.det(fits.rotation[good])).astype(int).tolist()
        symmetries |= set(zip(map(tuple, fits.mapping[good].tolist()), signs, strict=True))

    def images(some: Array) -> Iterator[Array]:
        for mapping, sign in sorted(symmetries):
            moved = (centre + some)[:, list(mapping)]
            yield moved @ best_rotation(moved, centre, sign).mT - centre

    return Crowd(near[is_member], displacements[is_member], images, slack)


def crystal_crowd(
    cell_of: Callable[[int], Cell],
    reference: int,
    around: Callable[[float], Array],
    group: str,
    limit: float,
) -> Crowd | None:
    centre = cell_of(reference)
    if centre.dims == 1 or 48 * len(centre) ** 2 > MAX_SYMMETRY_WORK or len(centre) < LEAST:
        return None
    width = min(40 * limit, 0.2 * centre.shells.min())  # so that no atom is taken for another
    members, displacements = [], []
    for tried, frame in enumerate(around(width / 2).tolist()):
        if (found := _displacements(cell_of(frame), centre, group, width)) is not None:
            members.append(frame)
            displacements.append(found)
        if tried >= LEAST and 4 * len(members) < tried:  # these are different crystals
            break
    if len(members) < LEAST:
        return None
    reach = 2 * lengths(np.array(displacements)).max() + 2 * limit
    maps = _maps(centre, centre, group, min(reach, 3 * MAX_STRAIN * STRAIN_LENGTH))
    symmetries = list(placements(centre, centre, maps, reach, attempts=MAX_SYMMETRY_WORK))

    def images(some: Array) -> Iterator[Array]:
        for one in symmetries:
            moved = some @ (centre.dual @ one.matrix @ centre.basis) - one.steps
            yield moved[:, np.argsort(one.mapping)]

    return Crowd(np.array(members), np.array(displacements), images, 1 + 4 * MAX_STRAIN)


def _displacements(cell: Cell, centre: Cell, group: str, width: float) -> Array | None:
    if len(cell) != len(centre) or cell.graph.vectors is not None:
        return None
    maps = _maps(cell, centre, group, min(width, MAX_STRAIN * STRAIN_LENGTH))
    found = next(placements(cell, centre, maps, width, attempts=LEAST), None)
    return None if found is None else -found.steps[np.argsort(found.mapping)]


def _maps(a: Cell, b: Cell, group: str, tolerance: float) -> Array:
    return lattice_maps(a, b, group, tolerance, NO_SHIFT, slack=np.inf)
