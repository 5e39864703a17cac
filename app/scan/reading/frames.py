"""Many frames in a few long arrays: a million `Graph` objects would not fit in memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from app.geometry.graph import Array, Graph, starts


@dataclass(frozen=True)
class FrameTable:
    """The geometries of many frames. The atoms of each frame follow those of the frame before.

    Attributes:
        size: `[frames]`, the number of atoms.
        lattice: `[frames, 3, 3]`, in Å. The periodic directions come first, then rows of zeros.
        dims: `[frames]`, the number of periodic directions: 0 for a molecule, 3 for a crystal.
        has_vectors: `[frames]`, whether the atoms carry a vector each, such as a spin.
        z: `[atoms]`, the atomic numbers.
        pos: `[atoms, 3]`, in Å.
        vectors: `[atoms of the frames that have vectors, 3]`.
    """

    size: Array
    lattice: Array
    dims: Array
    has_vectors: Array
    z: Array
    pos: Array
    vectors: Array

    @classmethod
    def of(cls, graphs: Sequence[Graph]) -> Self:
        """Pack these structures into one table. Their edges are not kept."""
        lattice = np.zeros((len(graphs), 3, 3))
        for frame, graph in enumerate(graphs):
            if graph.periodic:
                lattice[frame, : len(graph.lattice)] = graph.lattice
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
        """`[frames]`: the row of each frame's first atom in `z` and `pos`."""
        return starts(self.size)

    @cached_property
    def _vectors_start(self) -> Array:
        return starts(np.where(self.has_vectors, self.size, 0))

    def atom_rows(self, frame: int) -> slice:
        """The rows of one frame in any array that has a row for each atom."""
        start = self.start[frame]
        return slice(start, start + self.size[frame])

    def graph(self, frame: int) -> Graph:
        """One frame, without edges. Its positions and lattice are views into this table."""
        atoms = self.atom_rows(frame)
        vectors = None
        if self.has_vectors[frame]:
            start = self._vectors_start[frame]
            vectors = self.vectors[start : start + self.size[frame]]
        lattice = self.lattice[frame, : self.dims[frame]]
        return Graph(self.z[atoms].astype(int), self.pos[atoms], lattice=lattice, vectors=vectors)

    def stacked(self, frames: Array) -> tuple[Array, Array]:
        """Stack frames that have the same number of atoms.

        Returns:
            The positions `[frames, atoms, 3]` in Å, measured from each frame's centroid, and the
            atomic numbers `[frames, atoms]`.
        """
        size = int(self.size[frames[0]])
        atoms = self.start[frames, None] + np.arange(size)
        pos = self.pos.take(atoms, axis=0)
        centroids = (np.ones(size) @ pos) / size  # faster than a mean over the middle axis
        return pos - centroids[:, None], self.z[atoms]
