"""The columns of all rungs at once, each marked with the least rung that can compute it.

With the moments A and the scalars h of a first layer, and the weighted adjacency G, the columns are
sums over the atoms of:

    splines of r        distances
    A · A               angles, up to the order of the harmonics
    h h                 higher body orders
    A Gᵏ A, h Gᵏ h      T layers, for k ≤ 2 (T − 1)

A larger rung only adds columns, so every rung is a part of one Gram matrix.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from app.geometry.graph import Array, Graph
from app.linear.distances import pair_rows
from app.linear.edges import Edges
from app.linear.ladder.features import Moves, Sums
from app.linear.ladder.functions import RadialFunctions
from app.linear.ladder.harmonics import COMPONENTS
from app.linear.ladder.layer import FirstLayer
from app.linear.ladder.messages import AlongBonds, AlongShells
from app.linear.ladder.rungs import MAX_ORDER, Rung, of_scalar_products, of_tensor_products


class Columns:
    """For one data set.

    Args:
        functions: The radial functions, with the elements and the cutoffs.
        graphs: Some of its structures, with their edges up to the longest cutoff.
    """

    def __init__(self, functions: RadialFunctions, graphs: Sequence[Graph]) -> None:
        edges = Edges.of(graphs, functions.elements)
        self.functions = functions
        self.layer = FirstLayer(functions, edges)
        self.along_bonds = AlongBonds(self.layer, edges)
        self.along_shells = AlongShells(self.layer, edges)

    def rows(self, graph: Graph, chosen: Array) -> tuple[Array, Array]:
        """The energy `[columns]`, and the forces on the chosen atoms `[chosen · 3, columns]`.

        Args:
            graph: With its edges up to the longest cutoff.
            chosen: The numbers of some of its atoms.
        """
        elements = self.functions.elements
        edges = Edges.of([graph], elements)
        pairs = pair_rows(edges, self.functions.pairs(edges.distance), len(elements))
        energies = [pairs.energy[0]]
        forces = [pairs.forces[chosen].reshape(3 * len(chosen), self.pair_count)]
        for values, slopes in self._sums(Moves(edges, chosen)):
            energies.append(values)
            forces.append(-slopes)
        return np.concatenate(energies), np.concatenate(forces, axis=1)

    @cached_property
    def rungs(self) -> Array:
        """`[columns, 4]`: the `Rung` of each column. The `pair_count` splines come first."""
        ends = np.resize(self.functions.pair_cutoffs, self.pair_count)
        rungs = [np.array([Rung(end, 1, 0, 2) for end in ends])]
        for order in range(MAX_ORDER + 1):
            rungs.append(of_tensor_products(self.functions.channel_cutoffs, 1, order))
        rungs.append(of_scalar_products(self.layer.scalar_cutoffs, 1, self.layer.scalar_orders))
        return np.concatenate([*rungs, *self.along_bonds.rungs(), *self.along_shells.rungs()])

    @property
    def pair_count(self) -> int:
        elements = len(self.functions.elements)
        return len(self.functions.pair_cutoffs) * elements * (elements + 1) // 2

    def _sums(self, moves: Moves) -> Iterator[Sums]:
        """In the order of `rungs`."""
        moments = self.layer.moments(moves)
        scalars = self.layer.scalars(moments, moves.edges.species)
        for part in COMPONENTS:
            of_the_order = moments.components(part)
            yield of_the_order.products(of_the_order)
        yield scalars.products(scalars)
        yield from self.along_bonds.sums(moves, moments)
        yield from self.along_shells.sums(moves, moments, scalars)
