"""Labelled points about their centroid: what an alignment works on."""

from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree

from app.geometry.graph import Array, Graph, lengths
from app.oracle.colours.closeness import components

LABEL_SPACING = 1e4  # Å; as a further coordinate, it keeps unlike labels from being neighbours


class Cloud:
    """Labelled points, without edges.

    Attributes:
        labels: `[points]`. A point can only be superimposed on one with the same label.
        centroid: `[3]`, in Å.
        arms: `[points, 1 or 2, 3]`, all that a rotation acts on: each point's position from the
            centroid in Å, and its node vector if there are any.
        radii: `[points, 1 or 2]`, the lengths of the arms.
    """

    def __init__(
        self, z: Array, pos: Array, vectors: Array | None = None, root: int | None = None
    ) -> None:
        """`root` is a point that gets a label of its own, such as the centre of a ball."""
        self.labels = 2 * z
        if root is not None:
            self.labels[root] += 1
        self.centroid = np.ones(len(pos)) @ pos / len(pos)  # several times faster than mean
        centred = pos - self.centroid
        if vectors is None:
            self.arms = centred[:, None]
        else:
            self.arms = np.stack([centred, vectors], axis=1)
        self.radii = lengths(self.arms)

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def tree(self) -> cKDTree:
        """A k-d tree of the points, to be queried with `search_points`."""
        return cKDTree(search_points(self.labels, self.arms), balanced_tree=False)

    def sites(self, tolerance: float) -> Array:
        """Number the points, so that twins share a number.

        Twins have the same label, and coincide within `tolerance` Å.
        """
        twins = self.tree.query_pairs(tolerance, output_type="ndarray")
        if not len(twins):
            return np.arange(len(self))
        return components(twins[:, 0], twins[:, 1], len(self))


def search_points(labels: Array, arms: Array) -> Array:
    """Rows `[points, 4 or 7]` that are close only where both the labels and the arms agree."""
    return np.column_stack([labels * LABEL_SPACING, arms.reshape(len(arms), -1)])


def clouds(*graphs: Graph) -> list[Cloud]:
    """The graphs as comparable clouds: if one has node vectors, those without get zeros."""
    if all(graph.vectors is None for graph in graphs):
        return [Cloud(graph.z, graph.pos) for graph in graphs]
    return [Cloud(graph.z, graph.pos, graph.vectors_or_zeros()) for graph in graphs]
