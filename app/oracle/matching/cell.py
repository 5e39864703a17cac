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

NEIGHBOURS = 16  # distances that describe an atom; a close packing has 12 in its first shell
SHELL_REACH = 4.0  # Å, up to which those are measured
PROBES = 24  # atoms that are tried before all are
EFFORT = 200_000  # atoms times translations, up to which all of both are tried
SKEW = 2  # at most, a step along a shortest cell's axes over its true length
# Tolerances by which the vector between two atoms can be off: one for each, and a margin.
PAIR_SLACK = 2.05
NO_SHIFT = np.zeros((1, 3))


class CrystalCell:
    """A crystal, slab or wire, with its atoms in fractional coordinates.

    Attributes:
        graph: The structure as it was given.
        z: `[atoms]`, the atomic numbers.
        dims: The number of periodic directions.
        lattice: `[dims, 3]`, the shortest cell vectors, in Å.
        basis: `[3, 3]`, the lattice, and then unit vectors across it.
        dual: `[3, 3]`, the inverse of the basis.
        sides: `[3]`, the lengths of the basis vectors, in Å.
        is_periodic: `[3]`, for each basis vector.
        fractions: `[atoms, 3]`, the coordinates along the basis.
        element: `[atoms]`, the elements numbered 0, 1, 2, …
        counts: `[elements]`, how many atoms each has.
        shifts: The result of `translations`, once that has been called.
        searched_to: The tolerance, in Å, up to which `shifts` is complete.
    """

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.z = graph.z
        self.dims = len(graph.lattice)
        self.lattice = reduced(graph.lattice)
        self.basis = self.lattice
        if self.dims < 3:
            arms = self.arms_across()
            self.basis = completed(self.lattice, arms[lengths(arms).argmax()])
        self.dual = np.linalg.inv(self.basis)
        self.sides = lengths(self.basis)
        self.is_periodic = np.arange(3) < self.dims
        self.fractions = graph.pos @ self.dual
        self.element = np.searchsorted(sorted(set(self.z.tolist())), self.z)
        self.counts = np.bincount(self.element)
        self.shifts = NO_SHIFT
        self.searched_to = 0.0

    def __len__(self) -> int:
        return len(self.z)

    @cached_property
    def formula(self) -> int:
        """A hash of the elements that adds up over cells."""
        return int(combine(self.z).sum())

    @cached_property
    def sort_key(self) -> tuple[int, bytes]:
        """Sorts cells by size, and equal sizes in a way that does not depend on their order."""
        return len(self), self.fractions.tobytes()

    def vectors(self, longest: float, shifts: Array) -> Array:
        """List the lattice vectors, each with each of the `shifts` added.

        Args:
            longest: All up to this length in Å are listed, and some longer ones.
            shifts: `[shifts, 3]`, in fractions of the cell.

        Returns:
            `[vectors, 3]`, in Å.
        """
        shifts = shifts[:, : self.dims]
        extent = longest * lengths(self.dual.T[: self.dims]) + np.abs(shifts).max(axis=0) + 1e-9
        fractions = shifts[:, None] + images(extent.astype(int))
        return fractions.reshape(-1, self.dims) @ self.lattice

    def arms_across(self) -> Array:
        """The parts of the atoms' offsets, and of their vectors, that leave the lattice."""
        arms = self.graph.pos - self.graph.pos.mean(axis=0)
        if self.graph.vectors is not None:
            arms = np.vstack([arms, self.graph.vectors])
        return arms - arms @ dual(self.lattice) @ self.lattice

    @cached_property
    def tree(self) -> cKDTree:
        """A periodic k-d tree of the atoms, to be queried with `points`."""
        box = np.append(0, self.sides * self.is_periodic)  # zero for a direction that is open
        return cKDTree(self.points(self.z, self.fractions), boxsize=box, balanced_tree=False)

    def points(self, z: Array, fractions: Array) -> Array:
        """`[…, 4]` in the tree's space: the element, and the wrapped Å along each basis vector."""
        points = np.empty((*fractions.shape[:-1], 4))
        points[..., 0] = z * LABEL_SPACING
        along = (fractions - np.floor(fractions) * self.is_periodic) * self.sides
        is_on_far_face = self.is_periodic & (along >= self.sides)  # by rounding
        points[..., 1:] = along - self.sides * is_on_far_face
        return points

    def nearest(self, z: Array, fractions: Array, reach: float) -> tuple[Array, Array]:
        """Find the nearest atom of element `z` to each of the places `fractions` `[…, 3]`.

        Returns:
            The atoms `[…]`, and the steps `[…, 3]` to them in Å. Where no atom is within `reach`
            Å, the step is longer than that and the atom has no meaning.
        """
        _, atoms = self.tree.query(self.points(z, fractions), distance_upper_bound=SKEW * reach)
        is_lost = atoms == len(self)
        atoms[is_lost] = 0
        steps = self.steps(fractions, atoms)
        steps[is_lost] = SKEW * reach
        return atoms, steps

    def steps(self, fractions: Array, atoms: Array) -> Array:
        """The vector in Å from each place `[…, 3]` to the nearest image of its atom `[…]`."""
        offsets = self.fractions[atoms] - fractions
        return (offsets - np.rint(offsets) * self.is_periodic) @ self.basis

    @cached_property
    def shells(self) -> Array:
        """Each atom's shortest distances in order: `[atoms, NEIGHBOURS]`, in Å."""
        connected = connect(self.graph, SHELL_REACH)
        return shells(connected.edge_index[0], connected.edge_lengths(), len(self))

    @cached_property
    def probe_order(self) -> Array:
        """The atoms in the order in which they refute a wrong match soonest.

        First comes the anchor: of the rarest element, the atom in the oddest surroundings. Then odd
        atoms alternate with a spread of the rest, as the odd ones may all be alike.
        """
        abundance = self.counts[self.element]
        if len(self) <= PROBES:
            return np.argsort(abundance, kind="stable")
        oddness = np.zeros(len(self))
        for element in range(len(self.counts)):
            is_element = self.element == element
            distances = self.shells[is_element]
            oddness[is_element] = lengths(distances - np.median(distances, axis=0))
        oddest_first = np.argsort(-oddness, kind="stable")
        anchor = oddest_first[abundance[oddest_first].argmin()]
        spread = oddest_first[np.linspace(len(self) - 1, 0, PROBES // 2).astype(int)]
        alternating = np.column_stack([oddest_first[: PROBES // 2], spread]).ravel()
        with_repeats = np.concatenate([[anchor], alternating, oddest_first])
        _, first_places = np.unique(with_repeats, return_index=True)
        return with_repeats[np.sort(first_places)]

    def translations(self, tolerance: float) -> Array:
        """Zero, and the fractions of the cell by which a smaller cell may repeat: `[shifts, 3]`.

        A structure within `tolerance` Å of one with that smaller cell moves onto itself within
        twice as much. Only some atoms are tried, so there may be too many, but none is missed.
        """
        if tolerance > self.searched_to:
            self.shifts, _ = self.find_translations(tolerance)
            self.searched_to = tolerance
        return self.shifts

    def find_translations(self, tolerance: float) -> tuple[Array, Array]:
        """Search for the `translations`, without the cache.

        Returns:
            The shifts `[shifts, 3]`, and the least tolerance `[shifts]` in Å that finds each.
        """
        most_copies = gcd(*self.counts.tolist())  # of a smaller cell in this one
        if most_copies == 1:
            return NO_SHIFT, np.zeros(1)
        reach = PAIR_SLACK * tolerance
        anchor, *probes = self.probe_order[:PROBES]
        shifts = self._shifts_of_anchor(anchor, most_copies, reach)

        rounds = [probes]
        if len(shifts) > PROBES:
            rounds = [probes[:2], probes]
        misses = np.zeros(len(shifts))
        for atoms in rounds:
            if len(shifts) > 1:
                places = self.fractions[atoms] + shifts[:, None]
                _, steps = self.nearest(self.z[atoms], places, reach)
                misses = lengths(steps).max(axis=1)
                shifts = shifts[misses <= reach]
                misses = misses[misses <= reach]
        return shifts - np.rint(shifts), misses / PAIR_SLACK

    def _shifts_of_anchor(self, anchor: int, most_copies: int, reach: float) -> Array:
        """The exact fractions of the cell that carry the anchor near an atom of its element."""
        offsets = self.fractions[self.z == self.z[anchor]] - self.fractions[anchor]
        # A true translation, repeated as often as the smaller cell fits, is a lattice vector.
        numbers = np.arange(1, most_copies + 1)
        repeats = numbers[most_copies % numbers == 0, None, None]
        exact = np.rint(repeats * offsets) / repeats * self.is_periodic  # [repeats, offsets, 3]
        fits = lengths((exact - offsets) @ self.basis) <= reach
        simplest = exact[fits.argmax(axis=0), np.arange(len(offsets))][fits.any(axis=0)]
        # At a loose tolerance several fractions fit one atom, and any of them may be the true one.
        possible = np.unique(np.rint(exact[fits] * most_copies) % most_copies, axis=0) / most_copies
        if len(simplest) < len(possible) <= EFFORT / len(self):
            return self._true_among(possible, reach)
        return simplest

    def _true_among(self, shifts: Array, reach: float) -> Array:
        """A true translation permutes the atoms, and their steps to each other then cancel."""
        atoms, steps = self.nearest(self.z, self.fractions + shifts[:, None], reach)
        is_near = lengths(steps).max(axis=1) <= reach
        is_permutation = (np.sort(atoms) == np.arange(len(self))).all(axis=1)
        steps_cancel = lengths(steps.mean(axis=1)) < 1e-6
        return shifts[is_near & (steps_cancel | ~is_permutation)]


def completed(lattice: Array, arm: Array) -> Array:
    """A basis `[3, 3]` of space: a slab's lattice and its normal, or a wire's with `arm` across."""
    if len(lattice) == 1:
        if lengths(arm) <= 1e-9:  # all atoms lie on the axis, so any direction across it will do
            arm = np.linalg.svd(lattice).Vh[1]
        lattice = np.vstack([lattice, arm / lengths(arm)])
    normal = np.cross(lattice[0], lattice[1])
    return np.vstack([lattice, normal / lengths(normal)])


def shells(centre: Array, distances: Array, atoms: int) -> Array:
    """List each atom's shortest distances in order.

    Args:
        centre: `[edges]`, the atom at which each edge starts.
        distances: `[edges]`, their lengths in Å.
        atoms: How many there are.

    Returns:
        `[atoms, NEIGHBOURS]` in Å. A longer or missing distance counts as `SHELL_REACH`.
    """
    degree = np.bincount(centre, minlength=atoms)
    padded = np.append(distances[sort_within(centre, distances)], SHELL_REACH)
    ranks = np.arange(NEIGHBOURS)
    picks = np.where(ranks < degree[:, None], starts(degree)[:, None] + ranks, -1)
    return padded[picks].clip(max=SHELL_REACH)
