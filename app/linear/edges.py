"""The edges of many structures as one list, and sums over groups of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from app.geometry.graph import Array, Graph, lengths, starts


class Groups:
    """Edges sorted into groups, such as all that start at one atom.

    Each group is padded with zeros to one length, so that its sums become a matrix product.

    Args:
        group: The group of each edge, `[edges]`.
        count: The number of groups, of which some may be empty.
    """

    def __init__(self, group: Array, count: int) -> None:
        sizes = np.bincount(group, minlength=count)
        order = np.argsort(group, kind="stable")
        slot = np.empty(len(group), int)
        slot[order] = np.arange(len(group)) - np.repeat(starts(sizes), sizes)
        self.count = count
        self.width = int(sizes.max(initial=0))
        self.place = group * self.width + slot

    def padded(self, values: Array) -> Array:
        """From `[edges, n]` to `[groups, width, n]`."""
        table = np.zeros((self.count * self.width, values.shape[1]), values.dtype)
        table[self.place] = values
        return table.reshape(self.count, self.width, values.shape[1])

    def unpadded(self, table: Array) -> Array:
        """From `[groups, width, n]` back to `[edges, n]`."""
        return table.reshape(-1, table.shape[2]).take(self.place, axis=0)

    def outer_sums(self, left: Array, right: Array) -> Array:
        """Σ left ⊗ right in each group: `[groups, m, n]` from `[edges, m]` and `[edges, n]`.

        >>> groups = Groups(np.array([1, 0, 1]), 2)
        >>> groups.outer_sums(np.ones((3, 1)), np.array([[1.0], [2.0], [4.0]])).ravel().tolist()
        [2.0, 5.0]
        """
        return self.padded(left).mT @ self.padded(right)


@dataclass(frozen=True)
class Edges:
    """Directed edges, each from a centre to a neighbour. Atoms count through all structures.

    Attributes:
        sizes: The number of atoms in each structure.
        is_periodic: Whether each structure has a cell.
        species: Each atom's element, as its place in the list of elements.
        centre: The atom at which each edge starts.
        neighbour: The atom at which it ends.
        distance: Its length in Å.
        direction: Its unit vector, `[edges, 3]`.
    """

    sizes: Array
    is_periodic: Array
    species: Array
    centre: Array
    neighbour: Array
    distance: Array
    direction: Array

    @classmethod
    def of(cls, graphs: Sequence[Graph], elements: Array) -> Self:
        """Join graphs that have their edges. `elements` holds sorted atomic numbers."""
        sizes = np.array([len(graph) for graph in graphs])
        shifted = zip(graphs, starts(sizes), strict=True)
        centre, neighbour = np.hstack([graph.edge_index + first for graph, first in shifted])
        vectors = np.concatenate([graph.edge_vectors() for graph in graphs])
        distance = lengths(vectors)
        return cls(
            sizes=sizes,
            is_periodic=np.array([graph.periodic for graph in graphs]),
            species=np.searchsorted(elements, np.concatenate([graph.z for graph in graphs])),
            centre=centre,
            neighbour=neighbour,
            # Single precision halves the time, and its error is far below any fit's.
            distance=distance.astype(np.float32),
            direction=(vectors / distance[:, None]).astype(np.float32),
        )

    def within(self, cutoff: float) -> Self:
        """Only the edges that are shorter than this."""
        kept = np.flatnonzero(self.distance < cutoff)
        return replace(
            self,
            centre=self.centre[kept],
            neighbour=self.neighbour[kept],
            distance=self.distance[kept],
            direction=self.direction[kept],
        )

    @property
    def atoms(self) -> int:
        return len(self.species)

    @cached_property
    def by_centre(self) -> Groups:
        return Groups(self.centre, self.atoms)

    @cached_property
    def structure(self) -> Array:
        """The structure that each atom belongs to."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)


def outer(left: Array, right: Array) -> Array:
    """Each row's outer product, flattened: `[rows, m · n]` from `[rows, m]` and `[rows, n]`."""
    products = np.einsum("em,en->emn", left, right)
    return products.reshape(len(left), left.shape[1] * right.shape[1])
