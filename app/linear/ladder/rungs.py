"""The settings of a network that decide what it can see."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from app.geometry.graph import Array

LAYERS = (1, 2, 3)
MAX_ORDER = 3
# Distances alone, then angles up to each tensor order, without and with their products.
ORDERS_AND_BODIES = ((0, 2), *product(range(1, MAX_ORDER + 1), (3, 4)))


class Rung(NamedTuple):
    """A class of networks. For a column, it is the least class that can compute it."""

    cutoff: float  # Å
    layers: int
    order: int  # of the spherical harmonics; 0 sees only distances
    body_order: int  # the atoms in one term of a layer: 2 for distances, 3 for angles

    def contains(self, smaller: "Rung") -> bool:
        """Whether it sees all that the other rung sees.

        >>> Rung(5.0, 2, 1, 3).contains(Rung(4.0, 2, 0, 2))
        True
        """
        return all(ours >= theirs for ours, theirs in zip(self, smaller, strict=True))


def all_rungs(cutoffs: Sequence[float]) -> list[Rung]:
    """Each comes after all that it contains."""
    settings = product(sorted(cutoffs), LAYERS, ORDERS_AND_BODIES)
    return [Rung(cutoff, layers, *angles) for cutoff, layers, angles in settings]


def of_tensor_products(cutoffs: Array, layers: int, order: int) -> Array:
    """The rungs of the products a ≤ b of channels with these cutoffs, `[products, 4]`.

    Order 0 sees no angle, however its densities are multiplied.
    """
    return _of_products(cutoffs, layers, order, 3 if order else 2)


def of_scalar_products(cutoffs: Array | float, layers: int, orders: Array) -> Array:
    """The same for scalars, each of which has seen the angles up to its order."""
    return _of_products(cutoffs, layers, orders, np.where(orders, 4, 2))


def _of_products(*settings: Array | float) -> Array:
    of_channels = np.column_stack(np.broadcast_arrays(*settings))
    first, second = np.triu_indices(len(of_channels))
    return np.maximum(of_channels[first], of_channels[second])
