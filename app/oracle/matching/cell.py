"""A periodic structure in its shortest cell: what a crystal alignment works on."""

from functools import cached_property
from math import gcd

import numpy as np
from scipy.spatial import cKDTree

from app.geometry.graph import Array, Graph, lengths, starts
from app.geometry.lattice import dual, images, reduced
from app.geometry.neighbours import connect
from app.oracle.colours.closeness import sort_within
from app.oracle.colours.hashing import combine
from app.oracle.matching.cloud import LABEL_SPACING

NEIGHBOURS, SHELL_REACH = 16, 4.0  # how many of an atom's distances describe it, and up to what Å
PROBES = 24  # atoms that are tried before all are
EFFORT = 200_000  # atoms times translations, up to which all of both are tried
NO_SHIFT = np.zeros((1, 3))
SKEW = 2  # at most, a step along a shortest cell's axes over its true length


class CrystalCell:
    """Fractional coordinates run along `basis`: the lattice, then unit vectors across it."""

    def __init__(self, graph: Graph) -> None:
        self.graph, self.z, self.dims = graph, graph.z, len(graph.lattice)
        self.lattice = reduced(graph.lattice)
        self.basis = self.lattice
        if self.dims < 3:
            arms = self.arms_across()
            self.basis = completed(self.lattice, arms[lengths(arms).argmax()])
        self.dual = np.linalg.inv(self.basis)
        self.fractions = graph.pos @ self.dual
        self.is_periodic = np.arange(3) < self.dims
        self.sides = lengths(self.basis)
        self.element = np.searchsorted(sorted(set(self.z.tolist())), self.z)  # 0, 1, 2, …
        self.counts = np.bincount(self.element)
        self.searched_to, self.shifts = 0.0, NO_SHIFT

    def __len__(self) -> int:
        return len(self.z)

    @cached_property
    def formula(self) -> int:
        """A hash of the elements that adds up over cells."""
        return int(combine(self.z).sum())

    @cached_property
    def order(self) -> tuple[int, bytes]:
        return len(self), self.fractions.tobytes()

    def vectors(self, longest: float, shifts: Array) -> Array:
        """All up to this length, and some more, of the lattice plus one of the `shifts`."""
        shifts = shifts[:, : self.dims]
        cells = longest * lengths(self.dual.T[: self.dims]) + np.abs(shifts).max(axis=0) + 1e-9
        return (shifts[:, None] + images(cells.astype(int))).reshape(-1, self.dims) @ self.lattice

    def arms_across(self) -> Array:
        """The parts of the atoms' offsets, and of their vectors, that leave the lattice."""
        graph = self.graph
        vectors = [] if graph.vectors is None else [graph.vectors]
        arms = np.vstack([graph.pos - graph.pos.mean(axis=0), *vectors])
        return arms - arms @ dual(self.lattice) @ self.lattice

    @cached_property
    def tree(self) -> cKDTree:
        box = np.append(0, self.sides * self.is_periodic)
        return cKDTree(self.points(self.z, self.fractions), boxsize=box, balanced_tree=False)

    def points(self, z: Array, fractions: Array) -> Array:
        """`[…, 4]` in the tree's space, where unlike elements are far apart."""
        points = np.empty((*fractions.shape[:-1], 4))
        points[..., 0] = z * LABEL_SPACING
        along = (fractions - np.floor(fractions) * self.is_periodic) * self.sides
        points[..., 1:] = along - self.sides * (self.is_periodic & (along >= self.sides))
        return points

    def nearest(self, z: Array, fractions: Array, reach: float) -> tuple[Array, Array]:
        """The nearest atom of element `z`, and the step to it in Å; too long if none is near."""
        _, atoms = self.tree.query(self.points(z, fractions), distance_upper_bound=SKEW * reach)
        is_lost = atoms == len(self)
        atoms[is_lost] = 0
        steps = self.steps(fractions, atoms)
        steps[is_lost] = SKEW * reach
        return atoms, steps

    def steps(self, fractions: Array, atoms: Array) -> Array:
        """From each place to the nearest image of its atom, in Å."""
        offsets = self.fractions[atoms] - fractions
        return (offsets - np.rint(offsets) * self.is_periodic) @ self.basis

    @cached_property
    def shells(self) -> Array:
        wide = connect(self.graph, SHELL_REACH)
        return shells(wide.edge_index[0], wide.edge_lengths(), len(self))

    @cached_property
    def telling_first(self) -> Array:
        """The atoms, the anchor first: of the rarest element, the one in the oddest surroundings.

        Then odd atoms alternate with a spread of the rest, as the odd ones may all be alike.
        """
        counts = self.counts
        if len(self) <= PROBES:
            return np.argsort(counts[self.element], kind="stable")
        element, oddness = self.element, np.zeros(len(self))
        for kind in range(len(counts)):
            own = self.shells[element == kind]
            oddness[element == kind] = lengths(own - np.median(own, axis=0))
        order = np.argsort(-oddness, kind="stable")
        anchor = order[counts[element[order]].argmin()]
        spread = order[np.linspace(len(order) - 1, 0, PROBES // 2).astype(int)]
        mixed = np.concatenate([[anchor], np.ravel([order[: PROBES // 2], spread], "F"), order])
        return mixed[np.sort(np.unique(mixed, return_index=True)[1])]

    def translations(self, tolerance: float) -> Array:
        """Zero, and the fractions of the cell by which a smaller cell may repeat.

        A structure within `tolerance` of one with that smaller cell moves onto itself within twice
        as much. Only some atoms are tried, so there may be too many, but none is missed.
        """
        if tolerance > self.searched_to:
            self.searched_to, self.shifts = tolerance, self.find_translations(tolerance)[0]
        return self.shifts

    def find_translations(self, tolerance: float) -> tuple[Array, Array]:
        """The same, each with the least tolerance at which it is found."""
        copies, reach = gcd(*self.counts.tolist()), 2.05 * tolerance
        if copies == 1:
            return NO_SHIFT, np.zeros(1)
        anchor, *probes = self.telling_first[:PROBES]
        shifts = self.fractions[self.z == self.z[anchor]] - self.fractions[anchor]
        # A true translation, repeated as often as the smaller cell fits, is a lattice vector.
        orders = np.flatnonzero(copies % np.arange(1, copies + 1) == 0)[:, None, None] + 1
        exact = np.rint(orders * shifts) / orders * self.is_periodic
        fits = lengths((exact - shifts) @ self.basis) <= reach
        simplest = exact[fits.argmax(axis=0), np.arange(len(shifts))][fits.any(axis=0)]
        # At a loose tolerance several fractions fit one atom, and any of them may be the true one.
        possible = np.unique(np.rint(exact[fits] * copies) % copies, axis=0) / copies
        is_in_doubt = len(simplest) < len(possible) <= EFFORT / len(self)
        shifts = self._true_among(possible, reach) if is_in_doubt else simplest
        misses = np.zeros(len(shifts))
        for some in (probes[:2], probes) if len(shifts) > PROBES else [probes]:
            if len(shifts) > 1:
                _, steps = self.nearest(self.z[some], self.fractions[some] + shifts[:, None], reach)
                misses = lengths(steps).max(axis=1)
                shifts, misses = shifts[misses <= reach], misses[misses <= reach]
        return shifts - np.rint(shifts), misses / 2.05

    def _true_among(self, shifts: Array, reach: float) -> Array:
        """A true translation permutes the atoms, and their steps to each other then cancel."""
        atoms, steps = self.nearest(self.z, self.fractions + shifts[:, None], reach)
        is_permutation = (np.sort(atoms) == np.arange(len(self))).all(axis=1)
        cancel = lengths(steps.mean(axis=1)) < 1e-6
        return shifts[(lengths(steps).max(axis=1) <= reach) & (cancel | ~is_permutation)]


def completed(lattice: Array, arm: Array) -> Array:
    """A basis of space: a slab's lattice and its normal, or a wire's with `arm` across it."""
    if len(lattice) == 1:
        arm = arm if lengths(arm) > 1e-9 else np.linalg.svd(lattice)[2][1]
        lattice = np.vstack([lattice, arm / lengths(arm)])
    normal = np.cross(*lattice)
    return np.vstack([lattice, normal / lengths(normal)])


def shells(centre: Array, distances: Array, atoms: int) -> Array:
    """Each atom's shortest distances in order, `[atoms, NEIGHBOURS]`, none above `SHELL_REACH`."""
    degree = np.bincount(centre, minlength=atoms)
    ranked = np.append(distances[sort_within(centre, distances)], SHELL_REACH)
    ranks = np.arange(NEIGHBOURS)
    picks = np.where(ranks < degree[:, None], starts(degree)[:, None] + ranks, -1)
    return ranked[picks].clip(max=SHELL_REACH)
