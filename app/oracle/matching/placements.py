"""Given maps of one lattice on another, the shifts under which the atoms match too."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from math import gcd

import numpy as np

from app.geometry.graph import Array, lengths
from app.geometry.motion import rotation_about
from app.oracle.colours.hashing import combine
from app.oracle.matching.alignment import one_to_one
from app.oracle.matching.cell import PROBES, SKEW, CrystalCell
from app.oracle.matching.lattices import STRAIN_LENGTH, strain

# A supercell lies on itself in up to 48 ways for each atom. Past these, only the best are tried.
MAX_PROBED = 4_000
EFFORT, LEAST_ATTEMPTS = 100_000, 48  # atoms times attempts
FEW = 600  # atoms times candidates, which cost little more than one
MAX_COMMON_CELL = 2_000_000  # atoms
WORTH_HAVING = 0.01  # the share by which a placement must improve on another


@dataclass(frozen=True)
class CrystalPlacement:
    """Atom i of `a` lands on atom `mapping[i]` of `b`, short of it by `steps[i]`."""

    matrix: Array  # from fractions of a to fractions of b
    mapping: Array
    steps: Array  # in Å, with a mean of zero
    distance: float


def placements(
    a: CrystalCell,
    b: CrystalCell,
    maps: Array,
    tolerance: float,
    attempts: int | None = None,
    improving: bool = False,
) -> Iterator[CrystalPlacement]:
    """All within `tolerance`, or only those `improving` on the last. `a` is the larger cell."""
    if not len(maps):
        return
    anchor = int(a.telling_first[0])
    partners = np.flatnonzero(b.z == a.z[anchor])
    allowed = 1.1 * tolerance + 1e-6
    if len(b) > PROBES and _mismatch(a.shells, b.shells[b.telling_first[0]]).min() > allowed:
        return  # b has a defect that a lacks
    mismatch = _mismatch(b.shells[partners], a.shells[anchor])
    partners = partners[np.argsort(mismatch)[: np.count_nonzero(mismatch <= allowed)]]
    search = PlacementSearch(a, b, maps, anchor, tolerance, improving)
    # In a large cell the first partner goes ahead, as it is enough for a clear match.
    for some in (partners[:1], partners[1:]) if len(b) > PROBES else [partners]:
        if len(some):
            yield from search.at(some, attempts)


def _mismatch(shells: Array, shell: Array) -> Array:
    """The least distance of two crystals in which each of these atoms is that atom's partner."""
    return (np.abs(shells - shell) / (2 + shell / STRAIN_LENGTH)).max(axis=1)


def is_whole(maps: Array, dims: int) -> Array:
    along = maps[..., :dims, :dims]
    return (np.abs(along - np.rint(along)) < 1e-6).all(axis=(-2, -1))


@dataclass
class PlacementSearch:
    """A candidate is a lattice map, and the atom of `b` on which `a`'s anchor lands."""

    a: CrystalCell
    b: CrystalCell
    maps: Array
    anchor: int
    tolerance: float
    improving: bool = False

    def __post_init__(self) -> None:
        self.offsets = self.a.fractions - self.a.fractions[self.anchor]
        self.strains = strain(self.a, self.b, self.maps)
        # The anchor may be a tolerance off, and so may the atom that fixes a wire's turn.
        self.reach = self.tolerance * (6 if self.a.dims == 1 else 2.05)

    def at(self, partners: Array, attempts: int | None) -> Iterator[CrystalPlacement]:
        """With `attempts`, only the first partners are tried."""
        if attempts is not None:
            partners = partners[: 1 + attempts // len(self.maps)]
        which, partner = (grid.ravel() for grid in np.indices((len(self.maps), len(partners))))
        partner = partners[partner]
        if len(which) > MAX_PROBED and attempts is None:
            best = np.argsort(self._misfit_around_the_anchor(partners).ravel())[:MAX_PROBED]
            which, partner = which[best], partner[best]
        if len(which) * len(self.a) > FEW:
            kept = self._probed(which, partner)
            which, partner = which[kept], partner[kept]
        total = min(len(which), attempts or max(LEAST_ATTEMPTS, EFFORT // len(self.a)))
        start, size = 0, 1 + FEW // len(self.a)
        while start < total:
            some = slice(start, min(total, start + size))
            yield from self._placed(which[some], partner[some])
            start, size = some.stop, min(8 * size, 1 + EFFORT // len(self.a))

    def _landing(self, atoms: Array | slice, maps: Array, partner: Array) -> Array:
        return self.offsets[atoms] @ maps + self.b.fractions[partner, None]

    def _probed(self, which: Array, partner: Array) -> Array:
        """The candidates under which a few telling atoms find a partner, the best first."""
        kept, probes = np.arange(len(which)), self.a.telling_first[:PROBES]
        for atoms in (probes[:3], probes):
            places = self._landing(atoms, self.maps[which[kept]], partner[kept])
            _, steps = self.b.nearest(self.a.z[atoms], places, self.reach)
            is_near = lengths(steps).max(axis=1) <= self.reach
            kept, steps = kept[is_near], steps[is_near]
        return kept[np.argsort(_scatter(steps), kind="stable")]

    def _misfit_around_the_anchor(self, partners: Array) -> Array:
        """`[maps, partners]`. The maps send the anchor's neighbours to the same few offsets, so
        each offset is looked up once for each partner."""
        a, b = self.a, self.b
        around = self.offsets - np.rint(self.offsets) * a.is_periodic
        atoms = np.argsort(lengths(around @ a.basis))[:PROBES]
        offsets = around[atoms] @ self.maps @ b.basis  # [maps, atoms, 3], in Å
        z = np.broadcast_to(a.z[atoms], offsets.shape[:2]).ravel()
        rough = np.rint(offsets.reshape(-1, 3) / 0.25).astype(int)
        _, first, slot = np.unique(combine(z, *rough.T), return_index=True, return_inverse=True)
        typical = offsets.reshape(-1, 3)[first]
        places = b.fractions[partners, None] + typical @ b.dual
        found = typical + b.nearest(z[first], places, self.reach + 0.5)[1]  # [partners, slots, 3]
        slots = slot.reshape(offsets.shape[:2])
        return np.array([_scatter(found[:, s] - o) for s, o in zip(slots, offsets, strict=True)])

    def _placed(self, which: Array, partner: Array) -> Iterator[CrystalPlacement]:
        places = self._landing(slice(None), self.maps[which], partner)
        mappings, steps = self.b.nearest(self.a.z, places, self.reach)
        least = np.where(lengths(steps).max(axis=1) <= self.reach, self.strains[which], np.inf)
        if self.a.dims > 1:  # a wire has yet to be turned
            least = np.maximum(least, _largest_step(steps, is_whole(self.maps[which], self.a.dims)))
        for i in np.argsort(least, kind="stable"):
            if least[i] > self.tolerance:
                return
            found = self._settled(which[i], places[i], mappings[i])
            if found is not None and found.distance <= self.tolerance:
                yield found
                if self.improving:
                    self.tolerance = found.distance * (1 - WORTH_HAVING)

    def _settled(self, which: int, places: Array, mapping: Array) -> CrystalPlacement | None:
        matrix = self.maps[which]
        a, b, z = self.a, self.b, self.a.z
        if a.dims == 1:
            matrix, places = self._turned(matrix, places, mapping)
        if not is_whole(matrix, a.dims):  # each copy of a's cell meets other atoms of b
            copies = _cosets(matrix[: a.dims] * a.is_periodic, len(b))
            if len(copies) * len(a) > MAX_COMMON_CELL:
                return None
            places, z = (copies[:, None] + places).reshape(-1, 3), np.tile(z, len(copies))
            mapping, steps = b.nearest(z, places, self.reach)
            if lengths(steps).max() > self.reach:
                return None
        if np.bincount(mapping).max() * len(b) > len(mapping):  # atoms that nearly coincide
            points = b.points(z, places)
            partners = one_to_one(b.tree, points, SKEW * self.reach) if len(z) == len(b) else None
            if partners is None:
                return None
            mapping = partners
        steps = b.steps(places, mapping)
        steps -= steps.mean(axis=0)
        moves = [lengths(steps).max(), self.strains[which], self._vector_error(matrix, mapping)]
        return CrystalPlacement(matrix, mapping, steps, float(max(moves)))

    def _turned(self, matrix: Array, places: Array, mapping: Array) -> tuple[Array, Array]:
        """Fit the turn about a wire's axis, across which fractions are in Å."""
        a, b = self.a, self.b
        centre, goal = places[:, 1:].mean(axis=0), b.fractions[mapping, 1:]
        source = [places[:, 1:] - centre, (a.graph.vectors_or_zeros() @ a.dual @ matrix)[:, 1:]]
        target = [goal - goal.mean(axis=0), (b.graph.vectors_or_zeros() @ b.dual)[mapping, 1:]]
        (xx, xy), (yx, yy) = np.vstack(source).T @ np.vstack(target)
        turn = rotation_about([1, 0, 0], np.degrees(np.arctan2(xy - yx, xx + yy))).T
        middle = np.append(0, centre)
        return matrix @ turn, (places - middle) @ turn + middle

    def _vector_error(self, matrix: Array, mapping: Array) -> float:
        a, b = self.a.graph, self.b.graph
        if a.vectors is None and b.vectors is None:
            return 0.0
        turned = a.vectors_or_zeros() @ self.a.dual @ matrix @ self.b.basis
        return lengths(b.vectors_or_zeros()[mapping].reshape(-1, len(a), 3) - turned).max()


def _largest_step(steps: Array, are_all: Array) -> Array:
    """A lower bound for each candidate, once the mean of `[candidates, atoms, 3]` is taken out.

    Where two cells only fit in a common multiple, the steps are not all, and their mean is unknown.
    The largest is then at least half their extent, which is measured towards the farthest.
    """
    centred = steps - steps.sum(axis=1, keepdims=True) / steps.shape[1]
    sizes = lengths(centred)
    if are_all.all():
        return sizes.max(axis=1)
    farthest = centred[np.arange(len(steps)), sizes.argmax(axis=1), :, None]
    extent = np.ptp(centred @ farthest, axis=(1, 2)) / np.maximum(sizes.max(axis=1), 1e-300)
    return np.where(are_all, sizes.max(axis=1), extent / 2)


def _scatter(steps: Array) -> Array:
    """Σ ‖step − mean step‖² over the atoms of each candidate, for `[candidates, atoms, 3]`."""
    return (lengths(steps) ** 2).sum(axis=1) - lengths(steps.sum(axis=1)) ** 2 / steps.shape[1]


def _cosets(generators: Array, atoms: int) -> Array:
    """All sums of these fractions up to whole cells. They are multiples of one over the atoms."""
    steps = np.rint(generators * atoms).astype(int) % atoms
    return _sums(tuple(map(tuple, steps.tolist())), atoms) / atoms


@lru_cache(maxsize=1024)
def _sums(steps: tuple[tuple[int, ...], ...], modulus: int) -> Array:
    found = np.zeros((1, 3), int)
    for step in steps:
        multiples = np.arange(modulus // gcd(modulus, *step))[:, None] * step
        found = np.unique((found[:, None] + multiples).reshape(-1, 3) % modulus, axis=0)
    return found
