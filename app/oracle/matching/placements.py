"""Given maps of one lattice on another, the shifts under which the atoms match too.

One atom of `a`, the anchor, must land on an atom of `b`, its partner. A candidate is a lattice map
together with such a partner, and that fixes where all other atoms land.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from math import gcd

import numpy as np

from app.geometry.graph import Array, lengths
from app.geometry.motion import rotation_about
from app.oracle.colours.hashing import combine
from app.oracle.matching.alignment import one_to_one
from app.oracle.matching.cell import PAIR_SLACK, PROBES, SKEW, CrystalCell
from app.oracle.matching.lattices import FIRST_ORDER_MARGIN, STRAIN_LENGTH, is_whole, strain

# A supercell lies on itself in up to 48 ways for each atom. Past these, only the best are tried.
MAX_PROBED = 4_000  # candidates, on a few atoms
EFFORT = 100_000  # atoms times candidates that are tried on all atoms
LEAST_ATTEMPTS = 48  # candidates that are tried on all atoms, however large the cell
FEW = 600  # atoms times candidates, which cost little more than one
MAX_COMMON_CELL = 2_000_000  # atoms
LEAST_IMPROVEMENT = 0.01  # the share by which a placement must improve on another
WIRE_SLACK = 6  # tolerances; as `PAIR_SLACK`, but the atom that fixes a wire's rotation is off too
OFFSET_BIN = 0.25  # Å; offsets from the anchor in one bin share a look-up


@dataclass(frozen=True)
class CrystalPlacement:
    """Atom i of `a` lands on atom `mapping[i]` of `b`, short of it by `steps[i]`.

    Where the cells only fit in a common multiple, the rows run through the atoms several times.

    Attributes:
        matrix: `[3, 3]`, from fractions of `a` to fractions of `b`.
        mapping: `[atoms]`.
        steps: `[atoms, 3]` in Å, with a mean of zero.
        distance: The largest of the steps, the strain and the errors of node vectors, in Å.
    """

    matrix: Array
    mapping: Array
    steps: Array
    distance: float


def placements(
    a: CrystalCell,
    b: CrystalCell,
    maps: Array,
    tolerance: float,
    attempts: int | None = None,
    improving: bool = False,
) -> Iterator[CrystalPlacement]:
    """Find the placements of `a` on `b`.

    Args:
        a: The crystal with the larger cell, or an equal one.
        b: The other.
        maps: `[maps, 3, 3]`, from `lattice_maps`.
        tolerance: The largest distance of a placement, in Å.
        attempts: How many candidates to try, for hints that need not be exhaustive.
        improving: Whether to give only the placements that improve on the last.
    """
    if not len(maps):
        return
    is_large = len(b) > PROBES
    allowed = FIRST_ORDER_MARGIN * tolerance + 1e-6
    if is_large and _least_distance(a.shells, b.shells[b.probe_order[0]]).min() > allowed:
        return  # b has a defect that a lacks

    anchor = int(a.probe_order[0])
    partners = np.flatnonzero(b.z == a.z[anchor])
    least_distance = _least_distance(b.shells[partners], a.shells[anchor])
    best_first = partners[np.argsort(least_distance)]
    partners = best_first[: np.count_nonzero(least_distance <= allowed)]

    batches = [partners]
    if is_large:  # the first partner goes ahead, as it is enough for a clear match
        batches = [partners[:1], partners[1:]]
    search = PlacementSearch(a, b, maps, anchor, tolerance, improving)
    for batch in batches:
        if len(batch):
            yield from search.at(batch, attempts)


def _least_distance(shells: Array, shell: Array) -> Array:
    """The least distance of two crystals in which each of these atoms is that atom's partner.

    At a distance D, a length r changes by 2 D from its two atoms and by D r / 2.5 Å from strain.
    """
    return (np.abs(shells - shell) / (2 + shell / STRAIN_LENGTH)).max(axis=1)


@dataclass
class PlacementSearch:
    """The search for one `anchor`, an atom of `a`. The other fields are as for `placements`.

    In its methods, `map_number` and `partner` are arrays `[candidates]`.
    """

    a: CrystalCell
    b: CrystalCell
    maps: Array
    anchor: int
    tolerance: float
    improving: bool = False

    def __post_init__(self) -> None:
        self.offsets = self.a.fractions - self.a.fractions[self.anchor]
        self.strains = strain(self.a, self.b, self.maps)
        if self.a.dims == 1:
            self.reach = self.tolerance * WIRE_SLACK
        else:
            self.reach = self.tolerance * PAIR_SLACK

    def at(self, partners: Array, attempts: int | None) -> Iterator[CrystalPlacement]:
        """Find the placements with the anchor on one of the `partners`, which are atoms of `b`."""
        map_number, partner = self._candidates(partners, attempts)
        atoms = len(self.a)
        if not attempts:
            attempts = max(LEAST_ATTEMPTS, EFFORT // atoms)
        total = min(len(map_number), attempts)

        start = 0
        batch_size = 1 + FEW // atoms
        while start < total:
            stop = min(total, start + batch_size)
            yield from self._placed(map_number[start:stop], partner[start:stop])
            start = stop
            batch_size = min(8 * batch_size, 1 + EFFORT // atoms)

    def _candidates(self, partners: Array, attempts: int | None) -> tuple[Array, Array]:
        """Every map with every partner. Where those are many, only the promising ones."""
        if attempts is not None:
            partners = partners[: 1 + attempts // len(self.maps)]
        map_number = np.repeat(np.arange(len(self.maps)), len(partners))
        partner = np.tile(partners, len(self.maps))
        if len(map_number) > MAX_PROBED and attempts is None:
            best = np.argsort(self._misfit_around_the_anchor(partners).ravel())[:MAX_PROBED]
            map_number = map_number[best]
            partner = partner[best]
        if len(map_number) * len(self.a) > FEW:
            kept = self._probed(map_number, partner)
            map_number = map_number[kept]
            partner = partner[kept]
        return map_number, partner

    def _landing(self, atoms: Array | slice, maps: Array, partner: Array) -> Array:
        """Where these atoms of `a` land, in fractions of `b`: `[candidates, atoms, 3]`."""
        return self.offsets[atoms] @ maps + self.b.fractions[partner, None]

    def _probed(self, map_number: Array, partner: Array) -> Array:
        """The candidates under which a few telling atoms find a partner, the best first."""
        kept = np.arange(len(map_number))
        probes = self.a.probe_order[:PROBES]
        for atoms in (probes[:3], probes):
            places = self._landing(atoms, self.maps[map_number[kept]], partner[kept])
            _, steps = self.b.nearest(self.a.z[atoms], places, self.reach)
            is_near = lengths(steps).max(axis=1) <= self.reach
            kept = kept[is_near]
            steps = steps[is_near]
        return kept[np.argsort(_scatter(steps), kind="stable")]

    def _misfit_around_the_anchor(self, partners: Array) -> Array:
        """How badly the anchor's neighbours fit under each candidate: `[maps, partners]`, in Å².

        The maps send those neighbours to the same few offsets, so each offset is looked up only
        once for each partner.
        """
        a = self.a
        b = self.b
        wrapped_offsets = self.offsets - np.rint(self.offsets) * a.is_periodic
        neighbours = np.argsort(lengths(wrapped_offsets @ a.basis))[:PROBES]
        offsets = wrapped_offsets[neighbours] @ self.maps @ b.basis  # [maps, neighbours, 3], in Å
        z = np.broadcast_to(a.z[neighbours], offsets.shape[:2]).ravel()

        bins = np.rint(offsets.reshape(-1, 3) / OFFSET_BIN).astype(int)
        _, first, bin_of = np.unique(combine(z, *bins.T), return_index=True, return_inverse=True)
        bin_offsets = offsets.reshape(-1, 3)[first]
        places = b.fractions[partners, None] + bin_offsets @ b.dual
        _, steps = b.nearest(z[first], places, self.reach + 2 * OFFSET_BIN)
        offsets_in_b = bin_offsets + steps  # [partners, bins, 3]

        misfits = []
        for map_bins, map_offsets in zip(bin_of.reshape(offsets.shape[:2]), offsets, strict=True):
            misfits.append(_scatter(offsets_in_b[:, map_bins] - map_offsets))
        return np.array(misfits)

    def _placed(self, map_number: Array, partner: Array) -> Iterator[CrystalPlacement]:
        """Try the candidates on all atoms, in the order of a lower bound on their distance."""
        maps = self.maps[map_number]
        places = self._landing(slice(None), maps, partner)
        mappings, steps = self.b.nearest(self.a.z, places, self.reach)
        is_near = lengths(steps).max(axis=1) <= self.reach
        lower_bound = np.where(is_near, self.strains[map_number], np.inf)
        if self.a.dims > 1:  # a wire has yet to be rotated
            lower_bound = np.maximum(lower_bound, _largest_step(steps, is_whole(maps, self.a.dims)))

        for candidate in np.argsort(lower_bound, kind="stable"):
            if lower_bound[candidate] > self.tolerance:
                return
            placement = self._settled(map_number[candidate], places[candidate], mappings[candidate])
            if placement is not None and placement.distance <= self.tolerance:
                yield placement
                if self.improving:
                    self.tolerance = placement.distance * (1 - LEAST_IMPROVEMENT)

    def _settled(self, map_number: int, places: Array, mapping: Array) -> CrystalPlacement | None:
        """Work out one candidate exactly, from where its atoms land and their nearest partners."""
        a = self.a
        b = self.b
        z = a.z
        matrix = self.maps[map_number]
        if a.dims == 1:
            matrix, places = self._rotated_about_the_axis(matrix, places, mapping)

        if not is_whole(matrix, a.dims):  # each copy of a's cell meets other atoms of b
            copies = _cosets(matrix[: a.dims] * a.is_periodic, len(b))
            if len(copies) * len(a) > MAX_COMMON_CELL:
                return None
            places = (copies[:, None] + places).reshape(-1, 3)
            z = np.tile(z, len(copies))
            mapping, steps = b.nearest(z, places, self.reach)
            if lengths(steps).max() > self.reach:
                return None

        # Atoms that nearly coincide may have claimed the same partner.
        if np.bincount(mapping).max() * len(b) > len(mapping):
            if len(z) != len(b):
                return None
            partners = one_to_one(b.tree, b.points(z, places), SKEW * self.reach)
            if partners is None:
                return None
            mapping = partners

        steps = b.steps(places, mapping)
        steps -= steps.mean(axis=0)
        vector_error = self._vector_error(matrix, mapping)
        distance = max(lengths(steps).max(), self.strains[map_number], vector_error)
        return CrystalPlacement(matrix, mapping, steps, float(distance))

    def _rotated_about_the_axis(
        self, matrix: Array, places: Array, mapping: Array
    ) -> tuple[Array, Array]:
        """Fit the rotation about a wire's axis. Coordinates 1 and 2 lie across it, and are in Å."""
        a = self.a
        b = self.b
        centre = places[:, 1:].mean(axis=0)
        vectors_a = a.graph.vectors_or_zeros() @ a.dual @ matrix
        source = np.vstack([places[:, 1:] - centre, vectors_a[:, 1:]])

        partners = b.fractions[mapping, 1:]
        vectors_b = b.graph.vectors_or_zeros() @ b.dual
        target = np.vstack([partners - partners.mean(axis=0), vectors_b[mapping, 1:]])

        # In a plane, the best angle has tan θ = Σ s × t / Σ s · t.
        (xx, xy), (yx, yy) = source.T @ target
        angle = np.degrees(np.arctan2(xy - yx, xx + yy))
        rotation = rotation_about([1, 0, 0], angle).T
        pivot = np.append(0, centre)
        return matrix @ rotation, (places - pivot) @ rotation + pivot

    def _vector_error(self, matrix: Array, mapping: Array) -> float:
        """The largest difference between the node vectors of partners."""
        if self.a.graph.vectors is None and self.b.graph.vectors is None:
            return 0.0
        mapped = self.a.graph.vectors_or_zeros() @ self.a.dual @ matrix @ self.b.basis
        of_partners = self.b.graph.vectors_or_zeros()[mapping].reshape(-1, len(self.a), 3)
        return lengths(of_partners - mapped).max()


def _largest_step(steps: Array, is_complete: Array) -> Array:
    """A lower bound for each candidate, once the mean of `[candidates, atoms, 3]` is taken out.

    Where two cells only fit in a common multiple, the steps are not complete, and their mean is
    unknown. The largest is then at least half their extent, which is measured towards the farthest.
    """
    centred = steps - steps.sum(axis=1, keepdims=True) / steps.shape[1]
    sizes = lengths(centred)
    largest = sizes.max(axis=1)
    if is_complete.all():
        return largest
    farthest = centred[np.arange(len(steps)), sizes.argmax(axis=1), :, None]
    extent = np.ptp(centred @ farthest, axis=(1, 2)) / np.maximum(largest, 1e-300)
    return np.where(is_complete, largest, extent / 2)


def _scatter(steps: Array) -> Array:
    """Σ ‖step − mean step‖² over the atoms of each candidate, for `[candidates, atoms, 3]`."""
    return (lengths(steps) ** 2).sum(axis=1) - lengths(steps.sum(axis=1)) ** 2 / steps.shape[1]


def _cosets(generators: Array, atoms: int) -> Array:
    """All sums of these fractions up to whole cells. They are multiples of one over the atoms."""
    numerators = np.rint(generators * atoms).astype(int) % atoms
    hashable = tuple(tuple(row) for row in numerators.tolist())
    return _sums(hashable, atoms) / atoms


@lru_cache(maxsize=1024)
def _sums(steps: tuple[tuple[int, ...], ...], modulus: int) -> Array:
    sums = np.zeros((1, 3), int)
    for step in steps:
        period = modulus // gcd(modulus, *step)
        multiples = np.arange(period)[:, None] * step
        sums = np.unique((sums[:, None] + multiples).reshape(-1, 3) % modulus, axis=0)
    return sums
