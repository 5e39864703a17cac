"""Labelled points about their centroid: what an alignment works on."""

from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree

from app.geometry.graph import Array, Graph, lengths
from app.oracle.colours.closeness import components

LABEL_SPACING = 1e4  # Å; as a further coordinate, it keeps unlike labels from being neighbours


class Cloud:
    def __init__(
        self, z: Array, pos: Array, vectors: Array | None = None, root: int | None = None
    ) -> None:
        self.labels = 2 * z
        if root is not None:
            self.labels[root] += 1
        self.centroid = np.ones(len(pos)) @ pos / len(pos)  # several times faster than mean
        centred = pos - self.centroid
        # [points, 1 or 2, 3]: a node vector turns with the position, but is not translated.
        self.arms = centred[:, None] if vectors is None else np.stack([centred, vectors], axis=1)
        self.radii = lengths(self.arms)

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def tree(self) -> cKDTree:
        return cKDTree(search_points(self.labels, self.arms), balanced_tree=False)

    def sites(self, tolerance: float) -> Array:
        """One number for the points that coincide and have the same label."""
        twins = self.tree.query_pairs(tolerance, output_type="ndarray")
        return (
            components(twins[:, 0], twins[:, 1], len(self)) if len(twins) else np.arange(len(self))
        )


def search_points(labels: Array, arms: Array) -> Array:
    return np.column_stack([labels * LABEL_SPACING, arms.reshape(len(arms), -1)])


def clouds(*graphs: Graph) -> list[Cloud]:
    """Comparable with each other: if one has node vectors, those without get zeros."""
    with_vectors = any(graph.vectors is not None for graph in graphs)
    return [Cloud(g.z, g.pos, g.vectors_or_zeros() if with_vectors else None) for g in graphs]
