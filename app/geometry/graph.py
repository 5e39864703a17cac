"""Geometric graphs and pairs of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from app.errors import InputError

Array = NDArray[Any]

EXACT = 5e-7  # Å; the tolerance for coordinates that were computed, not rounded
MAX_NODES = 200_000  # below 2¹⁸, so that the neighbour list can pack an edge into one integer
MAX_COORDINATE = 1e7  # Å; beyond it float64 cannot resolve the tolerances
# What a network may be told of a whole frame, with the value where nothing is said. Each is a field
# `[graphs]` of every batch. To add one, name it here and read it in `files.states.as_inputs`.
USUAL_INPUTS = {"charge": 0.0, "multiplicity": 1.0}


@dataclass(frozen=True, eq=False)
class Graph:
    """Typed points in space, with every edge stored in both directions and sorted by its start.

    Attributes:
        z: `[nodes]`, each node's type, which for an atom is its atomic number.
        pos: `[nodes, 3]`, in Å.
        edge_index: `[2, edges]`, the node at the start of each edge and the one at its end.
        shift: `[edges, 3]`, in Å: the lattice vector to the image in which each edge ends.
        lattice: `[periodic directions, 3]`, in Å. A molecule has no rows, and a slab has two.
        vectors: `[nodes, 3]`, such as spins, which rotate with the structure. None if it has none.
        cutoff: In Å, if the edges follow from the positions. None if they were listed.
        has_positions: False for a plain graph, whose nodes all lie at the origin.
        inputs: Values for the whole frame, under the keys of `USUAL_INPUTS`.
    """

    z: Array
    pos: Array
    edge_index: Array = field(default_factory=lambda: np.empty((2, 0), int))
    shift: Array = field(default_factory=lambda: np.empty((0, 3)))
    lattice: Array = field(default_factory=lambda: np.empty((0, 3)))
    vectors: Array | None = None
    cutoff: float | None = None
    has_positions: bool = True
    inputs: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def from_arrays(
        cls,
        z: ArrayLike,
        pos: ArrayLike | None,
        edges: ArrayLike = (),
        vectors: ArrayLike | None = None,
        lattice: ArrayLike = (),
    ) -> Self:
        """Check the arrays and build the graph.

        Args:
            z: `[nodes]`, whole numbers.
            pos: `[nodes, 3]` in Å, or None for a graph without positions.
            edges: `[edges, 2]`, pairs of nodes in either direction. Repeats count once.
            vectors: `[nodes, 3]`, or None.
            lattice: `[periodic directions, 3]`, in Å.

        Raises:
            InputError: If the arrays do not describe a graph.
        """
        types = _whole("node types", _numbers("node types", z))
        if pos is None:
            if vectors is not None or np.size(lattice):
                raise InputError("node vectors and a cell need positions")
            positions = np.zeros((types.size, 3))
        else:
            positions = _rows("positions", pos, 3)
        require_size(len(positions))
        if types.shape != (len(positions),):
            raise InputError(f"there are {types.size} node types for {len(positions)} positions")

        if vectors is not None:
            vectors = _rows("node vectors", vectors, 3)
            if len(vectors) != len(positions):
                raise InputError(f"there are {len(vectors)} vectors for {len(positions)} positions")

        basis = _rows("cell vectors", lattice, 3)
        if len(basis):
            thinnest = np.linalg.svd(basis, compute_uv=False)[-1]
            if thinnest <= EXACT:
                raise InputError("the cell is flat along a periodic direction")

        graph = cls(types, positions, lattice=basis, vectors=vectors, has_positions=pos is not None)
        pairs = _rows("edges", edges, 2)
        if not len(pairs):
            return graph
        return graph._with_edges(_whole("edges", pairs))

    def _with_edges(self, pairs: Array) -> Self:
        if pairs.min() < 0 or pairs.max() >= len(self):
            raise InputError(f"edges must join nodes numbered 0 to {len(self) - 1}")
        if (pairs[:, 0] == pairs[:, 1]).any():
            raise InputError("an edge joins a node to itself")
        both_directions = np.concatenate([pairs, pairs[:, ::-1]])
        edge_index = np.unique(both_directions, axis=0).T
        return replace(self, edge_index=edge_index, shift=np.zeros((edge_index.shape[1], 3)))

    def __len__(self) -> int:
        return len(self.z)

    @property
    def periodic(self) -> bool:
        """Whether it repeats in at least one direction."""
        return len(self.lattice) > 0

    def edge_vectors(self) -> Array:
        """The vector from the start of each edge to its end: `[edges, 3]`, in Å."""
        start, end = self.edge_index
        return self.pos.take(end, axis=0) - self.pos.take(start, axis=0) + self.shift

    def edge_lengths(self) -> Array:
        """The length of each edge: `[edges]`, in Å."""
        return lengths(self.edge_vectors())

    def vectors_or_zeros(self) -> Array:
        """The node vectors, `[nodes, 3]`, which are zero if the graph has none."""
        if self.vectors is None:
            return np.zeros_like(self.pos)
        return self.vectors


@dataclass(frozen=True, eq=False)
class Pair:
    """Two graphs to tell apart.

    Attributes:
        graphs: The two graphs, with their edges.
        name: What reports call the pair.
        about: A sentence on what the pair shows.
        tolerance: By how many Å an atom may be off in structures that count as the same.
        rounded: Whether the coordinates are only known to within the tolerance.
        oriented: Whether it is one structure in two orientations, and orientation is the label.
        notes: What reading the structures had to assume or leave out.
        as_given: The graphs before a cutoff wrapped their atoms into the cell.
        origins: The file, the frame and the title of each graph, where known.
    """

    graphs: tuple[Graph, Graph]
    name: str = "pair"
    about: str = ""
    tolerance: float = EXACT
    rounded: bool = False
    oriented: bool = False
    notes: Sequence[str] = ()
    as_given: tuple[Graph, Graph] | None = None
    origins: tuple[str, str] = ("", "")

    @property
    def has_positions(self) -> bool:
        """False for two plain graphs."""
        return self.graphs[0].has_positions

    def arrays(self) -> list[Array]:
        """All that a network sees of the two graphs. Node vectors come last."""
        arrays = []
        for graph in self.graphs:
            arrays += [graph.z, graph.pos, graph.edge_index, graph.lattice]
        for graph in self.graphs:
            arrays.append(graph.vectors_or_zeros())
        return arrays

    def fingerprint(self) -> list[float]:
        """A few numbers by which a checkpoint recognises the pair that it was trained on."""
        return fingerprint(self.arrays())


def fingerprint(arrays: Sequence[Array]) -> list[float]:
    """One number for each array, which changes with its values but not with a machine's rounding.

    It is Σ √i |xᵢ + ½|. The weights make it depend on the order, and the half on the signs.
    """
    sums = []
    for array in arrays:
        values = np.ravel(array)
        weights = np.sqrt(np.arange(1, values.size + 1))
        sums.append(float(weights @ np.abs(values + 0.5)))
    return sums


def require_size(atoms: int) -> None:
    """Refuse a structure with no atoms, or with more than `MAX_NODES`."""
    if not 0 < atoms <= MAX_NODES:
        raise InputError(f"there are {atoms:,} atoms; the range is 1 to {MAX_NODES:,}")


def element_counts(graphs: Sequence[Graph], elements: Array) -> Array:
    """How many atoms of each of the `elements` each graph has: `[graphs, elements]`."""
    return np.array([(graph.z[:, None] == elements).sum(axis=0) for graph in graphs])


def lengths(vectors: Array) -> Array:
    """The norms `[…]` of vectors `[…, n]`, several times faster than `np.linalg.norm`."""
    return np.sqrt(np.einsum("...i,...i->...", vectors, vectors))


def starts(sizes: Array) -> Array:
    """Where each block begins, when blocks of these `sizes` lie one after another.

    >>> starts(np.array([2, 0, 3])).tolist()
    [0, 2, 2]
    """
    return np.cumsum(sizes) - sizes


def ranges(firsts: Array, sizes: Array) -> Array:
    """Join the ranges that count `sizes[i]` numbers up from `firsts[i]`, without a loop.

    >>> ranges(np.array([5, 0]), np.array([2, 3])).tolist()
    [5, 6, 0, 1, 2]
    """
    return np.repeat(firsts - starts(sizes), sizes) + np.arange(sizes.sum())


def _numbers(name: str, values: ArrayLike) -> Array:
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"the {name} are not a regular array of numbers") from error
    if array.size and not np.abs(array).max() <= MAX_COORDINATE:  # NaN fails every comparison
        raise InputError(f"the {name} contain NaN, infinity or a value above {MAX_COORDINATE:g}")
    return array


def _rows(name: str, values: ArrayLike, width: int) -> Array:
    array = _numbers(name, values)
    if array.size and array.shape[1:] != (width,):
        raise InputError(f"the {name} need shape [n, {width}], not {list(array.shape)}")
    return array.reshape(-1, width)


def _whole(name: str, array: Array) -> Array:
    if (array % 1).any():
        raise InputError(f"the {name} must be whole numbers")
    return array.astype(int)
