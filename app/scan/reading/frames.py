"""Many frames in a few long arrays: a million `Graph` objects would not fit in memory."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Generic, Self, TypeVar

import numpy as np

from app.geometry.graph import Array, Graph, starts

Table = TypeVar("Table")


@dataclass(frozen=True)
class Frames:
    size: Array
    lattice: Array  # [frames, 3, 3], with the periodic directions first
    dims: Array
    has_vectors: Array
    z: Array  # [atoms]
    pos: Array  # [atoms, 3]
    vectors: Array  # only of the frames that have them

    @classmethod
    def of(cls, graphs: Sequence[Graph]) -> Self:
        lattice = np.zeros((len(graphs), 3, 3))
        for row, graph in zip(lattice, graphs, strict=True):
            if graph.periodic:
                row[: len(graph.lattice)] = graph.lattice
        vectors = [graph.vectors for graph in graphs if graph.vectors is not None]
        return cls(
            size=np.array([len(graph) for graph in graphs]),
            lattice=lattice,
            dims=np.array([len(graph.lattice) for graph in graphs], np.int8),
            has_vectors=np.array([graph.vectors is not None for graph in graphs]),
            z=np.concatenate([graph.z for graph in graphs], dtype=np.int32),
            pos=np.concatenate([graph.pos for graph in graphs]),
            vectors=np.concatenate([np.empty((0, 3)), *vectors]),
        )

    def __len__(self) -> int:
        return len(self.size)

    @cached_property
    def start(self) -> Array:
        return starts(self.size)

    @cached_property
    def _vectors_start(self) -> Array:
        return starts(self.size * self.has_vectors)

    def graph(self, frame: int) -> Graph:
        size, vectors = self.size[frame], None
        atoms = slice(self.start[frame], self.start[frame] + size)
        if self.has_vectors[frame]:
            vectors = self.vectors[self._vectors_start[frame] :][:size]
        lattice = self.lattice[frame, : self.dims[frame]]
        return Graph(self.z[atoms].astype(int), self.pos[atoms], lattice=lattice, vectors=vectors)

    def stacked(self, frames: Array) -> tuple[Array, Array]:
        """Centred positions `[frames, atoms, 3]` and elements, for frames of one size."""
        atoms = self.start[frames, None] + np.arange(self.size[frames[0]])
        pos = self.pos.take(atoms, axis=0)
        return pos - (np.ones(pos.shape[1]) @ pos)[:, None] / pos.shape[1], self.z[atoms]


class Growing(Generic[Table]):
    """Appends dataclasses of arrays. A bytearray grows in place, where joining would copy."""

    def __init__(self) -> None:
        self.columns: dict[str, bytearray] = {}
        self.like: Table | None = None

    def append(self, part: Table) -> None:
        self.like = part
        for name, values in _arrays(part).items():
            self.columns.setdefault(name, bytearray()).extend(values.tobytes())

    def finished(self) -> Table:
        assert self.like is not None
        columns = {
            name: np.frombuffer(self.columns[name], like.dtype).reshape(-1, *like.shape[1:])
            for name, like in _arrays(self.like).items()
        }
        return type(self.like)(**columns)


def _arrays(table: Any) -> dict[str, Array]:
    return {column.name: getattr(table, column.name) for column in fields(table)}
