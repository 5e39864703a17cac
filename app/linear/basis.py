"""The columns of a small, general potential: composition, pairs, embedding and angles."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from ase.data import covalent_radii

from app.geometry.graph import Array, Graph
from app.geometry.neighbours import connect
from app.linear.angles import angle_rows
from app.linear.distances import embedding_rows, pair_rows
from app.linear.edges import Edges
from app.linear.radial import Radial, bells, envelope, powers
from app.linear.rows import Rows, block_sums

WALL_EXPONENTS = (4, 8)  # of the repulsion, which goes on below the shortest length in the data
DENSITY_EXPONENTS = (2, 4, 7)
SHORTEST_PAIR = 0.65  # in bond lengths: where the first radial function of the pairs peaks
SHORTEST_ANGLE = 0.85  # and of the angles
LONGEST_BOND = 0.65  # in cutoffs, so that the radial functions of large atoms have room too
BATCH_EDGES = 6_000  # at once, whose tables stay in the processor's cache

# How large a coefficient is expected to be, in eV. Atomic energies are as good as free.
COMPOSITION_PRIOR = 100.0
DISTANCE_PRIOR = 1.0
ANGLE_PRIOR = 0.3


@dataclass(frozen=True)
class Basis:
    """A choice of columns. Bond lengths are sums of two covalent radii.

    Attributes:
        elements: Sorted atomic numbers.
        cutoff: In Å.
        angle_cutoff: Up to `cutoff`. The edges within it take most of the time.
        pair_functions: The number of radial functions for each pair of elements.
        channels: The number of radial functions whose products see the angles.
        order: The highest power of an angle's cosine.

    >>> from ase.build import molecule
    >>> water = Graph.from_arrays(molecule("H2O").numbers, molecule("H2O").positions)
    >>> basis = Basis(np.array([1, 8]), cutoff=4.0, angle_cutoff=3.0)
    >>> next(basis.batches([water])).forces.shape == (3, 3, len(basis.prior))
    True
    """

    elements: Array
    cutoff: float
    angle_cutoff: float
    pair_functions: int = 12
    channels: int = 6
    order: int = 3

    @cached_property
    def prior(self) -> Array:
        """The expected size of each column's coefficient. The counts of elements come first."""
        elements = len(self.elements)
        pairs = elements * (elements + 1) // 2 * (self.pair_functions + len(WALL_EXPONENTS))
        distances = pairs + elements * len(DENSITY_EXPONENTS)
        angles = elements * self.channels * (self.channels + 1) // 2 * (self.order + 1)
        sizes = [COMPOSITION_PRIOR, DISTANCE_PRIOR, ANGLE_PRIOR]
        return np.repeat(sizes, [elements, distances, angles])

    def batches(self, graphs: Iterable[Graph]) -> Iterator[Rows]:
        """The rows of all structures in their order, a few structures at a time."""
        waiting: list[Graph] = []
        load = 0
        for graph in graphs:
            waiting.append(connect(graph, self.cutoff))
            load += len(waiting[-1].shift) + len(graph)
            if load >= BATCH_EDGES:
                yield self.rows(waiting)
                waiting = []
                load = 0
        if waiting:
            yield self.rows(waiting)

    def rows(self, graphs: Sequence[Graph]) -> Rows:
        """The rows of structures that have their edges up to the cutoff, and no atoms that meet."""
        edges = Edges.of(graphs, self.elements)
        elements = len(self.elements)
        distance = edges.distance
        bond = self._bonds(edges, self.cutoff)
        fading = envelope(distance, self.cutoff)
        decaying = powers(distance, bond, (2,)).times(fading)
        pairs = bells(distance, SHORTEST_PAIR * bond, self.cutoff, self.pair_functions)
        pairs = pairs.times(decaying).beside(powers(distance, bond, WALL_EXPONENTS).times(fading))
        densities = powers(distance, bond, DENSITY_EXPONENTS).times(fading)
        near = edges.within(self.angle_cutoff)
        families = [
            self._composition_rows(edges),
            pair_rows(edges, pairs, elements),
            embedding_rows(edges, densities, elements),
            angle_rows(near, self._channels(near), self.order, elements),
        ]
        return Rows.side_by_side(families)

    def _composition_rows(self, edges: Edges) -> Rows:
        structures = len(edges.sizes)
        elements = len(self.elements)
        ones = np.ones(edges.atoms)
        counts = block_sums(ones, edges.structure, structures, edges.species, elements)
        forces = np.zeros((edges.atoms, 3, elements), np.float32)
        return Rows(counts, forces, np.zeros((structures, 6, elements), np.float32))

    def _bonds(self, edges: Edges, cutoff: float) -> Array:
        """The length that each edge would have as a bond."""
        radius = covalent_radii[self.elements].astype(np.float32)[edges.species]
        return np.minimum(radius[edges.centre] + radius[edges.neighbour], LONGEST_BOND * cutoff)

    def _channels(self, edges: Edges) -> Radial:
        """Mixtures of the neighbour's element and radial functions."""
        cutoff = self.angle_cutoff
        bond = self._bonds(edges, cutoff)
        radial = bells(edges.distance, SHORTEST_ANGLE * bond, cutoff, self._mixing.shape[1])
        radial = radial.times(powers(edges.distance, bond, (2,)))
        radial = radial.times(envelope(edges.distance, cutoff))
        mixing = self._mixing[edges.species[edges.neighbour]]
        value = np.einsum("en,enc->ec", radial.value, mixing)
        return Radial(value, np.einsum("en,enc->ec", radial.slope, mixing))

    @cached_property
    def _mixing(self) -> Array:
        """`[elements, radial functions, channels]`, fixed and orthonormal.

        With enough channels it is a rotation, and loses nothing. With many elements it compresses.
        """
        elements = len(self.elements)
        functions = max(3, -(-self.channels // elements))
        random = np.random.default_rng(0).normal(size=(elements, functions, self.channels))
        # What is lost should be the far neighbours, whose angles matter least.
        random *= 0.3 ** np.arange(functions)[:, None]
        mixing = np.linalg.qr(random.reshape(-1, self.channels)).Q
        return mixing.reshape(random.shape).astype(np.float32)
