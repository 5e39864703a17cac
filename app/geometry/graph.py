"""Geometric graphs and pairs of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from app.errors import InputError

Array = NDArray[Any]

EXACT = 5e-7  # Å; the tolerance for coordinates that were computed, not rounded
MAX_NODES = 200_000
MAX_COORDINATE = 1e7  # Å; beyond it float64 cannot resolve the tolerances
# What a network may be told of a whole frame, with the value where nothing is said. Each is a field
# `[graphs]` of every batch. To add one, name it here and read it in `files.states.as_inputs`.
USUAL_INPUTS = {"charge": 0.0, "multiplicity": 1.0}


@dataclass(frozen=True, eq=False)
class Graph:
    """Typed points in space, with every edge stored in both directions and sorted by its start."""

    z: Array  # [nodes]
    pos: Array  # [nodes, 3]
    edge_index: Array = field(default_factory=lambda: np.empty((2, 0), int))
    shift: Array = field(default_factory=lambda: np.empty((0, 3)))  # Cartesian, per edge
    lattice: Array = field(default_factory=lambda: np.empty((0, 3)))  # the periodic directions
    vectors: Array | None = None  # [nodes, 3]
    cutoff: float | None = None  # set where the edges follow from the positions
    has_positions: bool = True  # if not, all nodes lie at one point
    inputs: Mapping[str, float] = field(default_factory=dict)  # any of `USUAL_INPUTS`

    @classmethod
    def from_arrays(
        cls,
        z: ArrayLike,
        pos: ArrayLike | None,
        edges: ArrayLike = (),
        vectors: ArrayLike | None = None,
        lattice: ArrayLike = (),
    ) -> Self:
        """Check the arrays and build the graph. `edges` lists node pairs, in either direction."""
        has_positions, types = pos is not None, _whole("node types", _numbers("node types", z))
        positions = np.zeros((types.size, 3)) if pos is None else _rows("positions", pos, 3)
        if not has_positions and (vectors is not None or np.size(lattice)):
            raise InputError("node vectors and a cell need positions")
        require_size(len(positions))
        if types.shape != (len(positions),):
            raise InputError(f"there are {types.size} node types for {len(positions)} positions")
        if vectors is not None:
            vectors = _rows("node vectors", vectors, 3)
            if len(vectors) != len(positions):
                raise InputError(f"there are {len(vectors)} vectors for {len(positions)} positions")
        basis = _rows("cell vectors", lattice, 3)
        if len(basis) and np.linalg.svd(basis, compute_uv=False)[-1] <= EXACT:
            raise InputError("the cell is flat along a periodic direction")
        graph = cls(types, positions, lattice=basis, vectors=vectors, has_positions=has_positions)
        pairs = _rows("edges", edges, 2)
        return graph._with_pairs(_whole("edges", pairs)) if len(pairs) else graph

    def _with_pairs(self, pairs: Array) -> Self:
        if pairs.min() < 0 or pairs.max() >= len(self):
            raise InputError(f"edges must join nodes numbered 0 to {len(self) - 1}")
        if (pairs[:, 0] == pairs[:, 1]).any():
            raise InputError("an edge joins a node to itself")
        edge_index = np.unique(np.concatenate([pairs, pairs[:, ::-1]]), axis=0).T
        return replace(self, edge_index=edge_index, shift=np.zeros((edge_index.shape[1], 3)))

    def __len__(self) -> int:
        return len(self.z)

    @property
    def periodic(self) -> bool:
        return len(self.lattice) > 0

    def edge_vectors(self) -> Array:
        """From the start of each edge to its end: `[edges, 3]`."""
        start, end = self.edge_index
        return self.pos.take(end, axis=0) - self.pos.take(start, axis=0) + self.shift

    def edge_lengths(self) -> Array:
        return lengths(self.edge_vectors())

    def vectors_or_zeros(self) -> Array:
        return np.zeros_like(self.pos) if self.vectors is None else self.vectors


@dataclass(frozen=True, eq=False)
class Pair:
    """Two graphs to tell apart."""

    graphs: tuple[Graph, Graph]
    name: str = "pair"
    about: str = ""
    tolerance: float = EXACT
    rounded: bool = False  # the coordinates are only known to within the tolerance
    oriented: bool = False  # one structure in two orientations, and orientation is the label
    notes: Sequence[str] = ()  # what reading the structures had to assume or leave out
    as_given: tuple[Graph, Graph] | None = None  # before a cutoff wrapped their atoms
    origins: tuple[str, str] = ("", "")  # the file, the frame and the title of each, where known

    @property
    def has_positions(self) -> bool:
        return self.graphs[0].has_positions

    def arrays(self) -> list[Array]:
        """All that a network sees of the two graphs. Node vectors come last."""
        shapes = [(graph.z, graph.pos, graph.edge_index, graph.lattice) for graph in self.graphs]
        return [*shapes[0], *shapes[1], *(graph.vectors_or_zeros() for graph in self.graphs)]

    def fingerprint(self) -> list[float]:
        return fingerprint(self.arrays())


def fingerprint(arrays: Sequence[Array]) -> list[float]:
    """One number an array, which changes with its values but not with a machine's rounding."""
    flat = map(np.ravel, arrays)
    return [float(np.sqrt(np.arange(1, one.size + 1)) @ np.abs(one + 0.5)) for one in flat]


def require_size(atoms: int) -> None:
    if not 0 < atoms <= MAX_NODES:
        raise InputError(f"there are {atoms:,} atoms; the range is 1 to {MAX_NODES:,}")


def lengths(vectors: Array) -> Array:
    """Norms along the last axis, several times faster than `np.linalg.norm`."""
    return np.sqrt(np.einsum("...i,...i->...", vectors, vectors))


def starts(sizes: Array) -> Array:
    """Where each block begins, when they lie one after another.

    >>> starts(np.array([2, 0, 3])).tolist()
    [0, 2, 2]
    """
    return np.cumsum(sizes) - sizes


def ranges(firsts: Array, sizes: Array) -> Array:
    """All the ranges, one after another.

    >>> ranges(np.array([5, 0]), np.array([2, 3])).tolist()
    [5, 6, 0, 1, 2]
    """
    return np.repeat(firsts - starts(sizes), sizes) + np.arange(sizes.sum())


def _numbers(name: str, values: ArrayLike) -> Array:
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"the {name} are not a regular array of numbers") from error
    if array.size and not np.abs(array).max() <= MAX_COORDINATE:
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
