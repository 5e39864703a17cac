"""Features of one structure's atoms, which carry their derivatives along with them.

Forces are needed on a few chosen atoms only. A *move* is one coordinate of one chosen atom. Each
feature has a slope for each move, so every step below is just the chain rule.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from app.geometry.graph import Array
from app.linear.edges import Edges
from app.linear.ladder.harmonics import gradients, harmonics
from app.linear.radial import Radial

_pairs = cache(np.triu_indices)  # which is slow beside the small products here

Sums = tuple[Array, Array]  # of some columns: their values, and their slopes [moves, columns]


@dataclass(frozen=True)
class Features:
    """Tensors on the atoms. A scalar has one component, and the harmonics of order l have 2l + 1.

    Attributes:
        value: `[components, atoms, channels]`.
        slope: Its derivative by each move, `[components, atoms, moves, channels]`, in 1/Å.
    """

    value: Array
    slope: Array

    def components(self, chosen: slice) -> Self:
        return type(self)(self.value[chosen], self.slope[chosen])

    def mixed(self, weights: Array) -> Self:
        """Linear combinations of the channels, with `weights` of shape `[channels, new ones]`.

        Each component may also have weights of its own, as `[components, channels, new ones]`.
        """
        components, atoms, moves, channels = self.slope.shape
        value = self.value @ weights
        slope = self.slope.reshape(components, atoms * moves, channels) @ weights
        return type(self)(value, slope.reshape(components, atoms, moves, value.shape[-1]))

    def beside(self, more: "Features") -> Self:
        value = np.concatenate([self.value, more.value], axis=-1)
        return type(self)(value, np.concatenate([self.slope, more.slope], axis=-1))

    def all_products(self, right: "Features") -> Sums:
        """Σ over atoms and components of left_a right_b, for all channels a and b."""
        moves, left_channels = self.slope.shape[2:]
        right_channels = right.value.shape[-1]
        left_values = self.value.reshape(-1, left_channels)
        right_values = right.value.reshape(-1, right_channels)
        terms = len(left_values)
        sums = left_values.T.astype(float) @ right_values
        by_left = right_values.T @ self.slope.reshape(terms, moves * left_channels)
        by_right = left_values.T @ right.slope.reshape(terms, moves * right_channels)
        slopes = by_left.reshape(right_channels, moves, left_channels).transpose(1, 2, 0)
        slopes = slopes + by_right.reshape(left_channels, moves, right_channels).swapaxes(0, 1)
        return sums.ravel(), slopes.reshape(moves, sums.size)

    def products(self, right: "Features") -> Sums:
        """The same where the sums are symmetric in a and b, so only for a ≤ b."""
        moves, channels = self.slope.shape[2:]
        left_values = self.value.reshape(-1, channels)
        right_values = right.value.reshape(-1, channels)
        # A sum over a whole structure needs double precision.
        sums = left_values.T.astype(float) @ right_values
        slopes = right_values.T @ self.slope.reshape(len(left_values), moves * channels)
        if right is self:
            slopes *= 2
        else:
            slopes += left_values.T @ right.slope.reshape(len(left_values), moves * channels)
        slopes = slopes.reshape(channels, moves, channels)
        first, second = _pairs(channels)
        symmetric_slopes = slopes[first, :, second] + slopes[second, :, first]
        return (sums + sums.T)[first, second] / 2, symmetric_slopes.T / 2


@dataclass(frozen=True)
class Moves:
    """The edges of one structure, and the atoms whose coordinates are varied."""

    edges: Edges
    chosen: Array

    @property
    def count(self) -> int:
        return 3 * len(self.chosen)

    def moments(self, radial: Radial) -> Features:
        """A_i = Σ_j R(r_ij) Y(u_ij), with a channel for each radial function R of the edges."""
        edges = self.edges
        angular = self._harmonics
        value = edges.by_centre.padded(angular).mT @ edges.by_centre.padded(radial.value)

        moved = self._moved_edges
        angular_parts = np.stack(self._harmonics_on_moved_edges, axis=-1)
        angular_parts = angular_parts.reshape(len(moved), 3 * angular.shape[1], 2)
        radial_parts = np.stack([radial.slope[moved], radial.value[moved]], axis=1)
        by_edge_vector = angular_parts @ radial_parts
        size = 3 * angular.shape[1] * radial.value.shape[1]
        slope = self._to_moves @ by_edge_vector.reshape(len(moved), size)
        slope = slope.reshape(edges.atoms, self.count, *value.shape[1:])
        return Features(value.swapaxes(0, 1).copy(), slope.transpose(2, 0, 1, 3).copy())

    def adjacency(self, weight: Radial) -> "Adjacency":
        """G_ij = Σ g(r_ij) over the images of j, for one function g of the edges."""
        moved = self._moved_edges
        gradient = weight.slope[moved] * self.edges.direction[moved]
        return self._summed(weight.value, gradient[:, :, None])

    def directed_adjacency(self, weight: Radial) -> "Adjacency":
        """G_ij = Σ g(r_ij) Y(u_ij), with a component for each harmonic."""
        moved = self._moved_edges
        along, across = self._harmonics_on_moved_edges
        gradient = weight.slope[moved, None] * along + weight.value[moved, None] * across
        return self._summed(weight.value * self._harmonics, gradient)

    def _summed(self, value: Array, gradient: Array) -> "Adjacency":
        """From `[edges, components]`, and its gradient `[moved edges, 3, components]`."""
        atoms = self.edges.atoms
        matrix = (self._to_pairs @ value).T.reshape(-1, atoms, atoms)
        in_reach = np.flatnonzero(gradient.any(axis=(1, 2)))
        sender = self.edges.neighbour[self._moved_edges[in_reach]]
        return Adjacency(matrix.copy(), gradient[in_reach], sender, self._to_moves[:, in_reach])

    @cached_property
    def _harmonics(self) -> Array:
        return harmonics(self.edges.direction)

    @cached_property
    def _harmonics_on_moved_edges(self) -> tuple[Array, Array]:
        """u Y and ∇Y, each `[moved edges, 3, components]`, so that ∇(R Y) = R′ u Y + R ∇Y."""
        moved = self._moved_edges
        direction = self.edges.direction[moved]
        along = direction[:, :, None] * self._harmonics[moved, None, :]
        return along, gradients(direction, self.edges.distance[moved])

    @cached_property
    def _to_pairs(self) -> csr_array:
        """`[atoms · atoms, edges]`: sums the edges between the images of two atoms."""
        edges = self.edges
        count = len(edges.centre)
        place = edges.centre * edges.atoms + edges.neighbour, np.arange(count)
        return csr_array((np.ones(count, np.float32), place), (edges.atoms**2, count))

    @cached_property
    def _moved_edges(self) -> Array:
        is_chosen = self._place_among_chosen >= 0
        return np.flatnonzero(is_chosen[self.edges.centre] | is_chosen[self.edges.neighbour])

    @cached_property
    def _place_among_chosen(self) -> Array:
        place = np.full(self.edges.atoms, -1)
        place[self.chosen] = np.arange(len(self.chosen))
        return place

    @cached_property
    def _to_moves(self) -> csr_array:
        """`[atoms · chosen, moved edges]`: how a centre's edge changes as a chosen atom moves."""
        moved = self._moved_edges
        centre = np.tile(self.edges.centre[moved], 2)
        ends = np.concatenate([self.edges.neighbour[moved], self.edges.centre[moved]])
        sign = np.repeat(np.array([1, -1], np.float32), len(moved))
        edge = np.tile(np.arange(len(moved)), 2)
        chosen = self._place_among_chosen[ends]
        row = centre * len(self.chosen) + chosen
        kept = chosen >= 0
        shape = self.edges.atoms * len(self.chosen), len(moved)
        return csr_array((sign[kept], (row[kept], edge[kept])), shape)


@dataclass(frozen=True)
class Adjacency:
    """The weights between atoms. With one component, they serve for all of a tensor's.

    Attributes:
        matrix: `[components, atoms, atoms]`.
        gradient: Of the weight of each edge that some move changes, `[edges, 3, components]`.
        sender: The neighbour on each of those edges.
        to_moves: `[atoms · chosen, edges]`, which adds them up for each centre and chosen atom.
    """

    matrix: Array
    gradient: Array
    sender: Array
    to_moves: csr_array

    def passed(self, features: Features) -> Features:
        """One round of messages: each atom gets the weighted sum of its neighbours' features."""
        value = self.matrix @ features.value
        components, atoms, channels = value.shape
        moves = features.slope.shape[2]
        by_features = self.matrix @ features.slope.reshape(
            len(features.slope), atoms, moves * channels
        )
        slope = by_features.reshape(components, atoms, moves, channels)

        sent = features.value.swapaxes(0, 1)[self.sender]
        on_edges = self.gradient[:, :, :, None] * sent[:, None]
        by_weights = self.to_moves @ on_edges.reshape(len(sent), 3 * components * channels)
        slope += by_weights.reshape(atoms, moves, components, channels).transpose(2, 0, 1, 3)
        return Features(value, slope)
