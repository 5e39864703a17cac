"""The rows of a linear potential: how each column adds to energies, forces and stresses."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csc_array

from app.geometry.graph import Array
from app.linear.edges import Edges

# The six components of a symmetric tensor, in ASE's order: xx, yy, zz, yz, xz, xy.
VOIGT_FIRST = [0, 1, 2, 1, 0, 0]
VOIGT_SECOND = [0, 1, 2, 2, 2, 1]


@dataclass(frozen=True)
class Rows:
    """Multiplied by the coefficients, these give the potential's predictions.

    Attributes:
        energy: `[structures, columns]`.
        forces: Minus the energy's gradient, `[atoms, 3, columns]`.
        strain: The energy's derivative by strain, `[structures, 6, columns]`. That is the stress
            times the volume, with ASE's sign and order. It is zero for a structure with no cell.
    """

    energy: Array
    forces: Array
    strain: Array

    @classmethod
    def side_by_side(cls, families: Sequence[Self]) -> Self:
        """The columns of all families, for the same structures."""
        return cls(
            energy=np.concatenate([rows.energy for rows in families], axis=-1),
            forces=np.concatenate([rows.forces for rows in families], axis=-1),
            strain=np.concatenate([rows.strain for rows in families], axis=-1),
        )


def block_sums(values: Array, owner: Array, owners: int, block: Array, blocks: int) -> Array:
    """Add each row of `values` to its owner, in its block of columns: `[owners, blocks, …]`.

    >>> block_sums(np.array([[1.0], [2.0]]), np.array([0, 0]), 1, np.array([1, 1]), 2).tolist()
    [[[0.0], [3.0]]]
    """
    ones = np.ones((len(values), 1), values.dtype)
    flat = values.reshape(len(values), int(np.prod(values.shape[1:])))
    sums = _weighted_sums(flat, ones, owner, owners, block, blocks)
    return sums.reshape(owners, blocks, *values.shape[1:])


def central_rows(edges: Edges, energy: Array, slope: Array, block: Array, blocks: int) -> Rows:
    """The rows of columns that depend on the edges' lengths alone.

    Args:
        edges: The edges.
        energy: The columns' values, `[structures, blocks, functions]`.
        slope: Their derivatives by each edge's length, `[edges, functions]`.
        block: The block of columns that each edge adds to.
        blocks: The number of blocks.
    """
    direction = edges.direction
    pull = _weighted_sums(slope, direction, edges.centre, edges.atoms, block, blocks)
    pull -= _weighted_sums(slope, direction, edges.neighbour, edges.atoms, block, blocks)
    stretch = direction[:, VOIGT_FIRST] * direction[:, VOIGT_SECOND] * edges.distance[:, None]
    structures = len(edges.sizes)
    structure = edges.structure[edges.centre]
    strain = _weighted_sums(slope, stretch, structure, structures, block, blocks)
    strain[~edges.is_periodic] = 0
    return Rows(energy.reshape(structures, -1), pull, strain)


def _weighted_sums(
    values: Array, weights: Array, owner: Array, owners: int, block: Array, blocks: int
) -> Array:
    """Σ weights ⊗ values for each owner: `[owners, weights, blocks · values]`."""
    terms, components = weights.shape
    target = (owner[:, None] * components + np.arange(components)) * blocks + block[:, None]
    parts = weights.ravel(), target.ravel(), components * np.arange(terms + 1)
    adder = csc_array(parts, shape=(owners * components * blocks, terms))
    return (adder @ values).reshape(owners, components, -1)
