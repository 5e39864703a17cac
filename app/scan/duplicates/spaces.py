"""Molecules and crystals as points of their descriptors, with the true distance behind them."""

from abc import ABC, abstractmethod
from functools import lru_cache

import numpy as np

from app.geometry.graph import Array, Graph, ranges, starts
from app.oracle.colours.hashing import combine
from app.oracle.matching import batched
from app.oracle.matching.cell import CrystalCell
from app.oracle.matching.crystal import crystal_distance
from app.oracle.matching.sameness import molecule_distance
from app.scan.duplicates.clusters import Cluster, FramesWithin
from app.scan.duplicates.crystal_clusters import crystal_cluster
from app.scan.duplicates.molecule_clusters import molecule_cluster
from app.scan.reading.batches import LEAST_LIMIT
from app.scan.reading.dataset import DataSet
from app.scan.reading.invariants import FLOAT32_ROUNDING, LATTICE_COLUMNS, UNUSUAL_ATOMS, compressed

# The quick alignment of molecules pairs each atom with the nearest one. It is not trusted to have
# found every match at a limit above `SURE_UP_TO`, or where two atoms took one partner and the fit
# still came within `NEARLY_A_MATCH` limits.
SURE_UP_TO = 0.1  # Å
NEARLY_A_MATCH = 3

LARGE_FRAME = 50  # atoms, from which an alignment is so slow that a cluster pays sooner
KEPT_CELLS = 8192
SHELLS_AT_ONCE = 200_000  # atoms


class Space(ABC):
    """Frames of one `kind` whose distance is D have points within `radius(D)` in every column.

    Attributes:
        is_member: `[frames]`, which frames are in this space.
        is_query: `[frames]`. A pair is looked for here only if one of the two is a query. The
            other pairs are found in another space.
        kind: `[frames]`, a hash that two frames must share to match, such as of their formula.
        batch_size: How many pairs are worth aligning in one call.
        trial_size: How many pairs show whether the likely ones tend to match.
        likeliest: How many of a frame's candidates are all aligned, in search of the nearest.
    """

    is_member: Array
    is_query: Array
    kind: Array
    batch_size: int
    trial_size: int
    likeliest: int

    def __init__(self, data: DataSet, group: str) -> None:
        self.frames = data.frames
        self.invariants = data.invariants
        self.group = group

    @abstractmethod
    def points(self, frames: Array) -> Array:
        """`[frames, descriptors]`, in Å."""

    @abstractmethod
    def radius(self, limit: float) -> float:
        """The most by which a descriptor differs between frames that are `limit` Å apart."""

    @abstractmethod
    def distances(self, first: Array, second: Array, limit: float, enough: float) -> Array:
        """Superimpose pairs of frames, and return their distances `[pairs]` in Å.

        A distance above `limit` is given as infinite. One below `enough` need not be the smallest.
        """

    @abstractmethod
    def cluster(self, reference: int, frames_within: FramesWithin, limit: float) -> Cluster | None:
        """The cluster around one frame, or None if too few others nearly coincide with it."""

    def worth_a_cluster(self, frame: int) -> int:
        """The number of candidates from which a cluster is cheaper than aligning them all."""
        if self.frames.size[frame] < LARGE_FRAME:
            return 24
        return 8

    def may_match(self, first: Array, second: Array, limit: float) -> Array:
        """`[pairs]`: the verdict of a further test, which is cheaper than an alignment."""
        return np.ones(len(first), bool)


class Molecules(Space):
    """Free molecules and those in a box, by the distances of their atoms from the centroid."""

    batch_size = 2_000
    trial_size = 1_000
    likeliest = 8

    def __init__(self, data: DataSet, group: str) -> None:
        super().__init__(data, group)
        self.is_member = (self.frames.dims == 0) | self.invariants.is_boxed
        self.is_query = self.is_member
        self.kind = self.invariants.formula
        self.rounding = FLOAT32_ROUNDING * float(self.invariants.radii.max())

    def points(self, frames: Array) -> Array:
        return self.invariants.radii[frames]

    def radius(self, limit: float) -> float:
        return limit + self.rounding

    def distances(self, first: Array, second: Array, limit: float, enough: float) -> Array:
        distances = np.full(len(first), np.inf)
        is_unsure = np.ones(len(first), bool)
        can_batch = self._can_batch(first) & self._can_batch(second)
        sizes = self.frames.size[first]
        for size in np.unique(sizes[can_batch]):
            pairs = np.flatnonzero(can_batch & (sizes == size))
            distances[pairs], is_unsure[pairs] = self._quick_distances(
                first[pairs], second[pairs], limit, enough
            )
        for pair in np.flatnonzero(is_unsure):
            a = self._without_box(first[pair])
            b = self._without_box(second[pair])
            distances[pair] = molecule_distance(a, b, self.group, limit, enough)
        return distances

    def cluster(self, reference: int, frames_within: FramesWithin, limit: float) -> Cluster | None:
        if not self._can_batch(reference) or self.frames.has_vectors.any():
            return None
        return molecule_cluster(self.frames, reference, frames_within, self.group, limit)

    def _quick_distances(
        self, first: Array, second: Array, limit: float, enough: float
    ) -> tuple[Array, Array]:
        """Align many pairs of one size at once.

        Returns:
            Their distances, and which of them need the thorough search after all.
        """
        distances = np.full(len(first), np.inf)
        is_unsure = np.full(len(first), limit > SURE_UP_TO)
        pos_a, z_a = self.frames.stacked(first)
        pos_b, z_b = self.frames.stacked(second)
        enough = min(limit, enough)
        for fits in batched.first_fits(pos_a, z_a, pos_b, z_b, self.group, limit, enough):
            is_one_to_one = fits.is_one_to_one
            is_match = is_one_to_one & (fits.error <= limit)
            np.minimum.at(distances, fits.pair[is_match], fits.error[is_match])
            is_nearly_a_match = ~is_one_to_one & (fits.error <= NEARLY_A_MATCH * limit)
            is_unsure[fits.pair[is_nearly_a_match]] = True
        return distances, is_unsure & np.isinf(distances)

    def _can_batch(self, frames: Array | int) -> Array:
        is_small = self.frames.size[frames] <= batched.MAX_ATOMS
        return is_small & ~self.frames.has_vectors[frames]

    def _without_box(self, frame: int) -> Graph:
        graph = self.frames.graph(frame)
        return Graph(graph.z, graph.pos, vectors=graph.vectors)


class Crystals(Space):
    """Periodic frames, by their neighbour distances and their lattices.

    Two crystals whose smallest cells are clear can match only if those cells do, so their lattices
    are compared too. The other crystals are looked for in a second space, made with `any_cell`,
    which holds all crystals and leaves the lattice out.
    """

    batch_size = 1
    trial_size = 40
    likeliest = 2

    def __init__(self, data: DataSet, group: str, any_cell: bool) -> None:
        super().__init__(data, group)
        self.any_cell = any_cell
        # Some of the invariants have rows for the periodic frames alone, or for their atoms.
        is_periodic = self.frames.dims > 0
        self.crystal_row = np.cumsum(is_periodic) - 1
        self.first_shell_row = starts(np.where(is_periodic, self.frames.size, 0))

        smallest_cell = np.zeros(len(self.frames), int)
        smallest_cell[is_periodic] = self.invariants.smallest_cell
        has_clear_cell = smallest_cell > 0
        proportions = np.zeros(len(self.frames), int)
        proportions[is_periodic] = self.invariants.proportions
        if any_cell:
            self.is_member = is_periodic
            self.is_query = is_periodic & ~has_clear_cell
            self.kind = proportions
        else:
            # Two molecules in boxes are found among the molecules.
            is_molecule = self.invariants.is_boxed & data.topology.is_whole.any(axis=1)
            self.is_member = has_clear_cell
            self.is_query = has_clear_cell & ~is_molecule
            self.kind = combine(proportions, smallest_cell)
        self.cell = lru_cache(maxsize=KEPT_CELLS)(self._new_cell)

    def points(self, frames: Array) -> Array:
        rows = self.crystal_row[frames]
        if self.any_cell:
            return self.invariants.crystal[rows, :-LATTICE_COLUMNS]
        return self.invariants.crystal[rows]

    def radius(self, limit: float) -> float:
        # The bound on the descriptors holds to first order. The rest covers the second order, and
        # the rounding of descriptors of up to 10 Å.
        return limit * (1.01 + limit) + 10 * FLOAT32_ROUNDING

    def distances(self, first: Array, second: Array, limit: float, enough: float) -> Array:
        distances = []
        for a, b in zip(first.tolist(), second.tolist(), strict=True):
            distance = crystal_distance(self.cell(a), self.cell(b), self.group, limit, enough)
            distances.append(distance)
        return np.array(distances)

    def cluster(self, reference: int, frames_within: FramesWithin, limit: float) -> Cluster | None:
        return crystal_cluster(self.cell, reference, frames_within, self.group, limit)

    def may_match(self, first: Array, second: Array, limit: float) -> Array:
        """Each of the most unusual atoms of the first frame must have its like in the second."""
        may_match = np.ones(len(first), bool)
        for rank in range(UNUSUAL_ATOMS):
            pairs = np.flatnonzero(may_match)
            atoms = self.frames.size[second[pairs]].sum()
            for batch in np.array_split(pairs, 1 + atoms // SHELLS_AT_ONCE):
                may_match[batch] = self._has_like_atom(first[batch], second[batch], rank, limit)
        return may_match

    def _has_like_atom(self, first: Array, second: Array, rank: int, limit: float) -> Array:
        """Whether some atom of `second` has the neighbour distances of one atom of `first`."""
        if not len(first):
            return np.zeros(0, bool)
        shells = self.invariants.shells
        unusual_atom = self.invariants.unusual[self.crystal_row[first], rank]
        wanted = compressed(shells[self.first_shell_row[first] + unusual_atom])
        sizes = self.frames.size[second]
        offered = compressed(shells[ranges(self.first_shell_row[second], sizes)])
        gaps = np.abs(offered - np.repeat(wanted, sizes, axis=0)).max(axis=1)
        return np.logical_or.reduceat(gaps <= self.radius(limit), starts(sizes))

    def _new_cell(self, frame: int) -> CrystalCell:
        """A frame's cell, with what was worked out when the frame was read."""
        cell = CrystalCell(self.frames.graph(frame))
        start = self.first_shell_row[frame]
        cell.shells = self.invariants.shells[start : start + len(cell)]
        is_smallest = self.invariants.smallest_cell[self.crystal_row[frame]] == len(cell)
        if is_smallest:
            cell.searched_to = LEAST_LIMIT
        return cell


def spaces(data: DataSet, group: str) -> list[Space]:
    """The spaces that this data set needs. Together they cover every pair that can match."""
    all_spaces = [
        Molecules(data, group),
        Crystals(data, group, any_cell=False),
        Crystals(data, group, any_cell=True),
    ]
    return [space for space in all_spaces if space.is_query.any()]
