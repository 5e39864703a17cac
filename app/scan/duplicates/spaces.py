"""Molecules and crystals as points of their invariants, with the true distance behind them."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from app.geometry.graph import Array, Graph, ranges, starts
from app.oracle.colours.hashing import combine
from app.oracle.matching import batched
from app.oracle.matching.cell import CrystalCell
from app.oracle.matching.crystal import crystal_distance
from app.oracle.matching.sameness import molecule_distance
from app.scan.duplicates.clusters import Cluster, crystal_cluster, molecule_cluster
from app.scan.reading.batches import LEAST_LIMIT
from app.scan.reading.dataset import DataSet
from app.scan.reading.invariants import FLOAT32, LATTICE, UNUSUAL, bounded

SURE_UP_TO = 0.1  # Å; beyond it, one pass of nearest neighbours may pair the wrong atoms
PAIRS_AT_ONCE = 2_000


class Space(ABC):
    """Frames of one `kind` whose distance is D have points within `radius(D)` in every column."""

    holds: Array  # which frames are in it
    asks: Array  # a pair is looked for only if one of the two asks
    kind: Array
    at_once: int  # pairs that are worth aligning in one call
    trial: int  # pairs that show whether likely ones tend to match
    likeliest: int  # of a frame's candidates, which are all aligned in search of the nearest

    def __init__(self, data: DataSet, group: str) -> None:
        self.data, self.frames, self.group = data, data.frames, group

    @abstractmethod
    def points(self, frames: Array) -> Array: ...

    @abstractmethod
    def radius(self, limit: float) -> float: ...

    @abstractmethod
    def distances(self, one: Array, other: Array, limit: float, enough: float) -> Array:
        """Infinite above `limit`. Below `enough` they need not be the smallest."""

    @abstractmethod
    def cluster(
        self, reference: int, around: Callable[[float], Array], limit: float
    ) -> Cluster | None:
        """Of the frames that `around` finds within a distance, if enough nearly coincide."""

    def clustered(self, frame: int) -> int:
        """The number of candidates from which a cluster is cheaper than aligning them all."""
        return 24 if self.frames.size[frame] < 50 else 8

    def may_match(self, one: Array, other: Array, limit: float) -> Array:
        """A further test, which is cheaper than an alignment."""
        return np.ones(len(one), bool)


class Molecules(Space):
    at_once, likeliest, trial = PAIRS_AT_ONCE, 8, 1_000

    def __init__(self, data: DataSet, group: str) -> None:
        super().__init__(data, group)
        self.holds = self.asks = (data.frames.dims == 0) | data.invariants.is_boxed
        self.kind = data.invariants.formula
        self.rounding = FLOAT32 * float(data.invariants.radii.max())

    def points(self, frames: Array) -> Array:
        return self.data.invariants.radii[frames]

    def radius(self, limit: float) -> float:
        return limit + self.rounding

    def distances(self, one: Array, other: Array, limit: float, enough: float) -> Array:
        found, is_open = np.full(len(one), np.inf), np.ones(len(one), bool)
        sizes = np.where(self._is_plain(one) & self._is_plain(other), self.frames.size[one], 0)
        for size in np.unique(sizes[sizes > 0]):
            some = np.flatnonzero(sizes == size)
            found[some], is_open[some] = self._together(one[some], other[some], limit, enough)
        for pair in np.flatnonzero(is_open):
            a, b = self._molecule(one[pair]), self._molecule(other[pair])
            found[pair] = molecule_distance(a, b, self.group, limit, enough)
        return found

    def cluster(
        self, reference: int, around: Callable[[float], Array], limit: float
    ) -> Cluster | None:
        if not self._is_plain(np.array([reference]))[0] or self.frames.has_vectors.any():
            return None
        return molecule_cluster(self.frames, reference, around, self.group, limit)

    def _together(
        self, one: Array, other: Array, limit: float, enough: float
    ) -> tuple[Array, Array]:
        """The distances, and which pairs need the thorough search after all."""
        best, is_unsure = np.full(len(one), np.inf), np.full(len(one), limit > SURE_UP_TO)
        molecules = *self.frames.stacked(one), *self.frames.stacked(other)
        for fits in batched.first_fits(*molecules, self.group, limit, min(limit, enough)):
            is_match = fits.is_one_to_one & (fits.error <= limit)
            np.minimum.at(best, fits.pair[is_match], fits.error[is_match])
            is_unsure[fits.pair[~fits.is_one_to_one & (fits.error <= 3 * limit)]] = True
        return best, is_unsure & np.isinf(best)

    def _is_plain(self, frames: Array) -> Array:
        return (self.frames.size[frames] <= batched.MAX_ATOMS) & ~self.frames.has_vectors[frames]

    def _molecule(self, frame: int) -> Graph:
        graph = self.frames.graph(frame)
        return Graph(graph.z, graph.pos, vectors=graph.vectors)


class Crystals(Space):
    """Two crystals whose smallest cells are clear can match only if those do, so their lattices
    are compared too. The others are looked for in a second space, among all crystals."""

    at_once, likeliest, trial = 1, 2, 40

    def __init__(self, data: DataSet, group: str, any_cell: bool) -> None:
        super().__init__(data, group)
        invariants, is_periodic = data.invariants, data.frames.dims > 0
        self.row, self.any_cell = np.cumsum(is_periodic) - 1, any_cell
        self.first_shell = starts(data.frames.size * is_periodic)
        smallest, self.kind = np.zeros((2, len(self.row)), int)
        smallest[is_periodic] = invariants.smallest_cell
        self.kind[is_periodic] = invariants.proportions
        if any_cell:
            self.holds, self.asks = is_periodic, is_periodic & (smallest == 0)
        else:  # two molecules in boxes are found among the molecules
            is_molecule = invariants.is_boxed & data.topology.is_whole.any(axis=1)
            self.holds, self.asks = smallest > 0, (smallest > 0) & ~is_molecule
            self.kind = combine(self.kind, smallest)
        self.cell = lru_cache(maxsize=8192)(self._new_cell)

    def _new_cell(self, frame: int) -> CrystalCell:
        """With what the survey has found out already."""
        cell, invariants = CrystalCell(self.frames.graph(frame)), self.data.invariants
        cell.shells = invariants.shells[self.first_shell[frame] :][: len(cell)]
        if invariants.smallest_cell[self.row[frame]] == len(cell):
            cell.searched_to = LEAST_LIMIT
        return cell

    def points(self, frames: Array) -> Array:
        return self.data.invariants.crystal[self.row[frames], : -LATTICE if self.any_cell else None]

    def radius(self, limit: float) -> float:
        return limit * (1.01 + limit) + 10 * FLOAT32

    def distances(self, one: Array, other: Array, limit: float, enough: float) -> Array:
        pairs = zip(map(self.cell, one.tolist()), map(self.cell, other.tolist()), strict=True)
        return np.array([crystal_distance(a, b, self.group, limit, enough) for a, b in pairs])

    def cluster(
        self, reference: int, around: Callable[[float], Array], limit: float
    ) -> Cluster | None:
        return crystal_cluster(self.cell, reference, around, self.group, limit)

    def may_match(self, one: Array, other: Array, limit: float) -> Array:
        """The most unusual atoms of one frame must each have their like in the other."""
        kept = np.ones(len(one), bool)
        for rank in range(UNUSUAL):
            pairs = np.flatnonzero(kept)
            for some in np.array_split(pairs, 1 + self.frames.size[other[pairs]].sum() // 200_000):
                kept[some] = self._has_like(one[some], other[some], rank, limit)
        return kept

    def _has_like(self, one: Array, other: Array, rank: int, limit: float) -> Array:
        if not len(one):
            return np.zeros(0, bool)
        shells, sizes = self.data.invariants.shells, self.frames.size[other]
        own = bounded(
            shells[self.first_shell[one] + self.data.invariants.unusual[self.row[one], rank]]
        )
        theirs = bounded(shells[ranges(self.first_shell[other], sizes)])
        is_like = np.abs(theirs - np.repeat(own, sizes, axis=0)).max(axis=1) <= self.radius(limit)
        return np.logical_or.reduceat(is_like, starts(sizes))


def spaces(data: DataSet, group: str) -> list[Space]:
    found = Molecules(data, group), Crystals(data, group, False), Crystals(data, group, True)
    return [space for space in found if space.asks.any()]
