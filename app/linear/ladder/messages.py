"""The columns that take several layers: products of an atom's features with its neighbours'."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from ase.data import covalent_radii

from app.geometry.graph import Array
from app.linear.edges import Edges
from app.linear.ladder.features import Features, Moves, Sums
from app.linear.ladder.harmonics import COMPONENTS
from app.linear.ladder.layer import FirstLayer, random_mix
from app.linear.ladder.rungs import LAYERS, MAX_ORDER, of_scalar_products, of_tensor_products
from app.linear.radial import Radial, powers

BOND_EXPONENT = 4  # of the weight (bond length / r)ⁿ, which singles out the bonded neighbours
CHANNELS_ON_BONDS = 7  # at most
LONGEST_HOP = 5.0  # Å; messages along longer edges would take most of the time
TENSORS_PASSED = 4  # channels of each order
SCALARS_PASSED = np.array([0, 0, 1, 2, 3])  # by the order that each has seen


class AlongBonds:
    """A_i · (G A)_i, which sees torsions, and A_i · (G Y ρ)_i, which couples angles to neighbours.

    ρ are the moments of order 0. These two give most of what a second layer gains on molecules.
    `edges` are those of some structures, on which the size of the weights is measured.
    """

    def __init__(self, layer: FirstLayer, edges: Edges) -> None:
        self.functions = layer.functions
        cutoffs = self.functions.channel_cutoffs
        identity = np.eye(len(cutoffs), dtype=np.float32)
        self._sent = identity[:, cutoffs == cutoffs[0]][:, :CHANNELS_ON_BONDS]
        self._kept = identity[:, cutoffs <= self.functions.cutoffs[:2][-1]]
        self._mean_degree = 1.0
        self._mean_degree = max(float(self._weight(edges).value.sum()) / edges.atoms, 1e-3)

    def rungs(self) -> Iterator[Array]:
        kept_cutoffs = self.functions.channel_cutoffs[: self._kept.shape[1]]
        for order in range(MAX_ORDER + 1):
            received = self._sent.shape[1] * (2 if order else 1)
            settings = np.repeat(kept_cutoffs, received), 2, order, 3 if order else 2
            yield np.column_stack(np.broadcast_arrays(*settings))

    def sums(self, moves: Moves, moments: Features) -> Iterator[Sums]:
        weight = self._weight(moves.edges)
        kept = moments.mixed(self._kept)
        sent = moments.mixed(self._sent)
        plain = moves.adjacency(weight).passed(sent)
        directed = moves.directed_adjacency(weight).passed(sent.components(COMPONENTS[0]))
        for order, part in enumerate(COMPONENTS):
            received = plain.components(part)
            if order:
                received = received.beside(directed.components(part))
            yield kept.components(part).all_products(received)

    def _weight(self, edges: Edges) -> Radial:
        radius = covalent_radii[self.functions.elements].astype(np.float32)[edges.species]
        bond = radius[edges.centre] + radius[edges.neighbour]
        shell = _of_one_shell(self.functions.shells(edges.distance), 0, self._mean_degree)
        return shell.times(powers(edges.distance, bond, (BOND_EXPONENT,)))


class _Messages(NamedTuple):
    tensors: Features
    scalars: Features


class AlongShells:
    """A Gᵏ A and h Gᵏ h for k up to 4, with the neighbours of each cutoff's shell as G.

    They carry a few channels as far as the layers reach. `edges` are as for `AlongBonds`.
    """

    def __init__(self, layer: FirstLayer, edges: Edges) -> None:
        self.functions = layer.functions
        cutoffs = self.functions.cutoffs
        self._cutoffs = [cutoff for cutoff in cutoffs if cutoff <= max(LONGEST_HOP, cutoffs[0])]
        weights = self.functions.shells(edges.distance).value
        self._mean_degrees = np.maximum(weights.sum(axis=0) / edges.atoms, 1e-3).tolist()
        rng = np.random.default_rng(2)
        self._mixes = []
        for cutoff in self._cutoffs:
            channels = np.tile(self.functions.channel_cutoffs[:, None] <= cutoff, TENSORS_PASSED)
            scalars = layer.scalar_orders[:, None] == SCALARS_PASSED
            scalars &= layer.scalar_cutoffs[:, None] <= cutoff
            self._mixes.append((random_mix(channels, rng), random_mix(scalars, rng)))

    def rungs(self) -> Iterator[Array]:
        for cutoff in self._cutoffs:
            for layers in np.repeat(LAYERS[1:], 2):
                for order in range(1, MAX_ORDER + 1):
                    yield of_tensor_products(np.full(TENSORS_PASSED, cutoff), layers, order)
                yield of_scalar_products(cutoff, layers, SCALARS_PASSED)

    def sums(self, moves: Moves, moments: Features, scalars: Features) -> Iterator[Sums]:
        shells = self.functions.shells(moves.edges.distance)
        for number, (tensor_mix, scalar_mix) in enumerate(self._mixes):
            adjacency = moves.adjacency(_of_one_shell(shells, number, self._mean_degrees[number]))
            sent = _Messages(moments.mixed(tensor_mix), scalars.mixed(scalar_mix))
            for _ in LAYERS[1:]:
                received = _Messages(*map(adjacency.passed, sent))
                yield from _products_by_order(sent, received)
                yield from _products_by_order(received, received)
                sent = received


def _of_one_shell(shells: Radial, number: int, mean_degree: float) -> Radial:
    return Radial(shells.value[:, [number]] / mean_degree, shells.slope[:, [number]] / mean_degree)


def _products_by_order(left: _Messages, right: _Messages) -> Iterator[Sums]:
    """Of the tensors from order 1 on, and then of the scalars."""
    for part in COMPONENTS[1:]:
        first = left.tensors.components(part)
        second = first if left is right else right.tensors.components(part)
        yield first.products(second)
    yield left.scalars.products(right.scalars)
