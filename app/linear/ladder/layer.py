"""The features of a first layer whose weights are fixed at random, and scaled to suit a data set.

moments    A_i = Σ_j R(r_ij) Y(u_ij)
scalars    h_i = tanh(a mix of the A_i of order 0, and of the squares of those of higher orders)
"""

import numpy as np

from app.geometry.graph import Array
from app.linear.edges import Edges
from app.linear.ladder.features import Features, Moves
from app.linear.ladder.functions import RadialFunctions
from app.linear.ladder.harmonics import COMPONENTS, ORDER_OF_COMPONENT
from app.linear.ladder.rungs import MAX_ORDER

SCALARS_AT_THE_SHORTEST = 3  # of each order; every further cutoff adds one
SOFT_WHITENING = 0.01  # of a channel's variance; what is left below this is not blown up


class FirstLayer:
    """Each channel has a cutoff, and each scalar also an order, beyond which it sees nothing.

    Args:
        functions: The radial functions.
        edges: Of some structures of the data set, up to the longest cutoff.
    """

    def __init__(self, functions: RadialFunctions, edges: Edges) -> None:
        self.functions = functions
        cutoffs = [*[functions.cutoffs[0]] * SCALARS_AT_THE_SHORTEST, *functions.cutoffs[1:]]
        orders = np.arange(MAX_ORDER + 1)
        self.scalar_cutoffs = np.repeat(cutoffs, len(orders))
        self.scalar_orders = np.tile(orders, len(cutoffs))

        rng = np.random.default_rng(1)
        self._mix = random_mix(functions.channel_cutoffs[:, None] <= self.scalar_cutoffs, rng)
        weights = rng.normal(size=(len(orders), len(self.scalar_orders)))
        weights *= (orders[:, None] <= self.scalar_orders) / np.sqrt(2 * orders[:, None] + 1)
        self._weights = weights[ORDER_OF_COMPONENT, None, :].astype(np.float32)
        # An odd function would leave the products of two scalars without a linear part.
        shape = len(functions.elements), len(self.scalar_orders)
        self._offset = rng.uniform(-1, 1, shape).astype(np.float32)
        self._suit(edges)

    def moments(self, moves: Moves) -> Features:
        """With the harmonics of all orders as their components."""
        moments = moves.moments(self.functions.channels(moves.edges))
        moments.value[0] -= self._mean_density[moves.edges.species]
        return moments.mixed(self._whitening)

    def scalars(self, moments: Features, species: Array) -> Features:
        """Of a size near 1. `species` is each atom's place in the list of elements."""
        mixes = self._mixes(moments)
        scale = self._mix_scale[species]
        argument = (mixes.value - self._mean_mix[species]) * scale / 2 + self._offset[species]
        tanh = np.tanh(argument)
        return Features(2 * tanh, mixes.slope * (scale * (1 - tanh**2))[:, :, None])

    def _mixes(self, moments: Features) -> Features:
        mixed = moments.mixed(self._mix)
        terms = self._weights * mixed.value**2
        derivative = 2 * self._weights * mixed.value
        terms[0] = mixed.value[0]
        derivative[0] = 1
        slope = np.einsum("can,camn->amn", derivative, mixed.slope)
        return Features(terms.sum(axis=0)[None], slope[None])

    def _suit(self, edges: Edges) -> None:
        """Measure the shifts and scales that bring the features to a size of 1."""
        is_element = edges.species == np.arange(len(self.functions.elements))[:, None]
        averaging = is_element / np.maximum(is_element.sum(axis=1, keepdims=True), 1)
        averaging = averaging.astype(np.float32)
        moments = Moves(edges, np.empty(0, int)).moments(self.functions.channels(edges))
        self._mean_density = averaging @ moments.value[0]
        moments.value[0] -= self._mean_density[edges.species]

        # Later channels reach further, and are expected to matter less.
        importance = (1 + np.arange(moments.value.shape[-1])) ** -0.5
        of_orders = np.array([_whitening(moments.value[part]) * importance for part in COMPONENTS])
        self._whitening = of_orders[ORDER_OF_COMPONENT].astype(np.float32)

        [mixes] = self._mixes(moments.mixed(self._whitening)).value
        self._mean_mix = averaging @ mixes
        variance = averaging @ (mixes - self._mean_mix[edges.species]) ** 2
        self._mix_scale = (variance + 0.1 * variance.mean(axis=0) + 1e-4) ** -0.5


def random_mix(is_allowed: Array, rng: np.random.Generator) -> Array:
    """Columns of length 1, with zeros where `is_allowed` `[channels, mixes]` is false."""
    mix = rng.normal(size=is_allowed.shape) * is_allowed
    return (mix / np.linalg.norm(mix, axis=0)).astype(np.float32)


def _whitening(moments: Array) -> Array:
    """It is triangular, so no channel gains anything from those of longer cutoffs."""
    rows = moments.reshape(-1, moments.shape[-1]).astype(float)
    covariance = rows.T @ rows / len(rows)
    least = 1e-6 * covariance.max() + 1e-8  # for what symmetry or the cutoff makes zero
    covariance += np.diag(SOFT_WHITENING * covariance.diagonal() + least)
    return np.triu(np.linalg.inv(np.linalg.cholesky(covariance, upper=True)))
