"""Clusters of near-identical frames, as in a relaxation or a rattled crystal.

Their invariants hardly differ, and aligning all pairs would take too long. So each is aligned once,
to a reference. Two of them can then match only if their displacements from the reference do, under
one of the reference's symmetries.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from app.geometry.graph import Array, lengths
from app.geometry.motion import best_rotation
from app.oracle.matching import batched
from app.oracle.matching.cell import NO_SHIFT, CrystalCell
from app.oracle.matching.lattices import STRAIN_LENGTH, lattice_maps, strain
from app.oracle.matching.placements import CrystalPlacement, placements
from app.scan.duplicates.grid import ATOMS, Grid
from app.scan.reading.frames import Frames

LEAST = 8  # members
WIDTH = 12  # limits, from the reference to a molecule of its cluster
TILE = 700  # frames on each side, whose pairs stay in the processor's cache
ROUNDING = 0.01  # of a squared distance in float32, in units of the limit
MAX_STRAIN = 0.02
LEAST_ATOMS = 2  # of a crystal; a single atom has no displacement
MAX_CRYSTAL = 2_000  # atoms
MAX_TURNS = 200  # with more, as at a loose limit, aligning each pair is cheaper
COMPARED = 32  # atoms of a crystal, whose displacements are enough to tell
WORTH_A_GRID = 200  # frames
STACKED = 4_000  # images at once

Pairs = tuple[Array, Array]
IsOpen = Callable[[Array, Array], Array]  # which of these pairs are still worth a look


@dataclass(frozen=True)
class Cluster:
    frames: Array
    displacements: Array  # [frames, atoms, 3]
    # From some displacements to those of so many first atoms, under a few symmetries at a time.
    images: Callable[[Array, int], Iterator[Array]]
    slack: float  # two frames D apart differ by at most slack · D on every atom
    atoms: int

    def pairs(
        self, is_left: Array, is_right: Array, limit: float, is_open: IsOpen
    ) -> Iterator[Pairs]:
        """Those of a left and a right member whose displacements agree, a tile at a time."""
        left = np.flatnonzero(is_left)
        right = np.append(np.flatnonzero(is_right & ~is_left), np.flatnonzero(is_right & is_left))
        if not len(left) or not len(right):
            return
        compared, unit = self.displacements[:, : self.atoms], self.slack * limit
        if min(len(left), len(right)) >= WORTH_A_GRID and (
            grid := Grid.of(compared[right, :ATOMS] / unit)
        ):
            for images in self.images(self.displacements[left], ATOMS):
                row, column = grid.within_one(images.reshape(-1, *images.shape[2:]) / unit)
                if len(row):
                    yield self.frames[left[row % len(left)]], self.frames[right[column]]
            return
        middle = compared.mean(axis=0)
        fixed, others = _as_columns((compared[right] - middle) / unit), self.frames[right]
        # If all on the left are also on the right, each need only meet those before it.
        ahead = len(right) - len(left) if is_right[left].all() else len(right)
        for images in self.images(
            self.displacements[left], self.atoms
        ):  # [symmetries, left, atoms, 3]
            size = max(1, TILE**2 // (min(TILE, len(right)) * len(images)))
            for start in range(0, len(left), size):
                some, end = slice(start, start + size), ahead + start + size
                moved = _as_rows((images[:, some].reshape(-1, self.atoms, 3) - middle) / unit)
                own = np.tile(self.frames[left[some]], len(images))
                yield from _by_tiles(moved, own, fixed[:, :, :end], others[:end], is_open)


def _by_tiles(
    rows: Array, own: Array, columns: Array, others: Array, is_open: IsOpen
) -> Iterator[Pairs]:
    """Rows that the first tile has joined to one group need not meet the rest of that group."""
    row, column = _within_one(rows, columns[:, :, :TILE])
    if len(row):
        yield own[row], others[column]
    if len(others) <= TILE:
        return
    hub = others[np.bincount(column, minlength=1).argmax()]
    is_apart, rest = is_open(own, np.full(len(own), hub)), np.arange(TILE, len(others))
    outside = rest[is_open(np.full(len(rest), hub), others[rest])] if not is_apart.all() else rest
    for kept, wanted in ((is_apart, rest), (~is_apart, outside)):
        some_rows, some_own = rows[:, kept], own[kept]
        for start in range(0, len(wanted) if len(some_own) else 0, TILE):
            tile = wanted[start : start + TILE]
            is_run = tile[-1] - tile[0] < len(tile)  # which needs no copy
            part = columns[:, :, tile[0] : tile[-1] + 1] if is_run else columns[:, :, tile]
            row, column = _within_one(some_rows, part)
            if len(row):
                yield some_own[row], others[tile[column]]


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


def molecule_cluster(
    frames: Frames, reference: int, around: Callable[[float], Array], group: str, limit: float
) -> Cluster | None:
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
        for fits in batched.first_fits(*same, pos, theirs, group, width, width):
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

    def images(some: Array, first: int) -> Iterator[Array]:
        for mapping, sign in sorted(symmetries):
            moved = (centre + some)[:, list(mapping)]
            yield (moved @ best_rotation(moved, centre, sign).mT - centre)[None, :, :first]

    return Cluster(near[is_member], displacements[is_member], images, slack, len(centre))


def crystal_cluster(
    cell_of: Callable[[int], CrystalCell],
    reference: int,
    around: Callable[[float], Array],
    group: str,
    limit: float,
) -> Cluster | None:
    centre = cell_of(reference)
    if centre.dims == 1 or not LEAST_ATOMS <= len(centre) <= MAX_CRYSTAL:
        return None
    width = min(40 * limit, 0.2 * centre.shells.min())  # so that no atom is taken for another
    members, fits = [], []
    for tried, frame in enumerate(around(width / 2).tolist()):
        if (found := _on_the_reference(cell_of(frame), centre, group, width)) is not None:
            members.append(frame)
            fits.append(found)
        if tried >= LEAST and 4 * len(members) < tried:  # these are different crystals
            break
    if len(members) < LEAST:
        return None
    displacements = np.array([-fit.steps[np.argsort(fit.mapping)] for fit in fits])
    cells = list(map(cell_of, members))
    most_strain = max(
        float(strain(cell, centre, fit.matrix)) for cell, fit in zip(cells, fits, strict=True)
    )
    reach = 2 * lengths(displacements).max() + 2 * limit
    # Each symmetry is one turn for its map of the lattice, followed by a pure translation.
    strain_reach = 2 * most_strain + 1.01 * limit
    maps = lattice_maps(centre, centre, group, strain_reach, _inner(cells, fits, limit), np.inf)
    if len(maps) > MAX_TURNS:
        return None
    turns = [
        next(placements(centre, centre, one[None], max(reach, strain_reach)), None) for one in maps
    ]
    shifts = list(
        placements(centre, centre, np.eye(3)[None], min(2 * reach, 2.4 * width), len(centre))
    )
    atoms = min(len(centre), COMPARED)
    sources = np.array([np.argsort(shift.mapping)[:atoms] for shift in shifts])
    steps = np.array([shift.steps[row] for shift, row in zip(shifts, sources, strict=True)])

    def images(some: Array, first: int) -> Iterator[Array]:
        for turn in filter(None, turns):
            rows = np.unique(turn.mapping, return_index=True)[1]  # one that lands on each atom
            deformation = centre.dual @ turn.matrix @ centre.basis
            turned = some[:, rows % len(centre)] @ deformation - turn.steps[rows]
            for start in range(0, len(shifts), size := 1 + STACKED // len(some)):
                part = slice(start, start + size)
                yield (turned[:, sources[part, :first]] - steps[part, :first]).swapaxes(0, 1)

    slack = 1.001 + 2 * (most_strain + limit) / STRAIN_LENGTH
    return Cluster(np.array(members), displacements, images, slack, atoms)


def _inner(cells: list[CrystalCell], fits: list[CrystalPlacement], limit: float) -> Array:
    """The members' translations within their cell, in fractions of the reference's.

    Two members that each nearly have a smaller cell can match in ways that keep no supercell.
    """
    found = [cell.translations(limit) @ fit.matrix for cell, fit in zip(cells, fits, strict=True)]
    if sum(len(shifts) > 1 for shifts in found) < 2:
        return NO_SHIFT
    atoms = len(cells[0])
    shifts = np.unique(np.rint(np.concatenate(found) * atoms) % atoms, axis=0) / atoms
    return shifts - np.rint(shifts)


def _on_the_reference(
    cell: CrystalCell, centre: CrystalCell, group: str, width: float
) -> CrystalPlacement | None:
    if len(cell) != len(centre) or cell.graph.vectors is not None:
        return None
    maps = _maps(cell, centre, group, min(width, MAX_STRAIN * STRAIN_LENGTH))
    maps = maps[np.argsort(-np.trace(maps, axis1=1, axis2=2))]  # most sets keep their axes
    guesses = (
        placements(cell, centre, some, width, attempts=LEAST) for some in (maps[:1], maps[1:])
    )
    return next(chain.from_iterable(guesses), None)


def _maps(a: CrystalCell, b: CrystalCell, group: str, tolerance: float) -> Array:
    return lattice_maps(a, b, group, tolerance, NO_SHIFT, slack=np.inf)
