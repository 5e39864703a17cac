"""Integer labels for real values that agree within a tolerance.

Values are linked when they are close to each other. Rounding to a grid would split equal values
that lie on a cell boundary.
"""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

from app.geometry.graph import Array
from app.oracle.colours.hashing import combine, numbered

PROFILE_SIZE = 12
TELLING_COLUMNS = 10


def sort_within(groups: Array, values: Array) -> Array:
    """The order by group number, then by value. One sort is much faster than `np.lexsort`."""
    return np.argsort(groups * (2 * np.ptp(values) + 1) + values) if len(values) else groups


def link_values(groups: Array, values: Array, gap: float) -> Array:
    """Split each numbered group wherever its sorted values jump by more than `gap`.

    >>> link_values(np.zeros(4, int), np.array([1.0, 5.0, 1.1, 1.2]), gap=0.15).tolist()
    [0, 1, 0, 0]
    """
    order = sort_within(groups, values)
    labels = np.zeros(len(values), int)
    labels[order[1:]] = np.cumsum((np.diff(groups[order]) != 0) | (np.diff(values[order]) > gap))
    return labels


def link_rows(groups: Array, rows: Array, gap: float) -> Array:
    """Split each group into clusters of rows that agree within about `gap` in every column."""
    cell = gap / 8  # rows in one small cell start out joined, which keeps the tree shallow
    labels = numbered(combine(groups, *np.floor(rows / cell).astype(int).T))
    points = np.column_stack([numbered(groups) * 4 * gap, rows])
    while True:
        leaders = points[np.unique(labels, return_index=True)[1]]
        tree = cKDTree(leaders, balanced_tree=False)
        _, nearest = tree.query(leaders, k=4, p=np.inf, distance_upper_bound=gap + 2 * cell)
        one, rank = np.nonzero(nearest < len(leaders))
        merged = components(one, nearest[one, rank], len(leaders))
        if merged.max() + 1 == len(leaders):
            return labels
        labels = merged[labels]


def quick_tree(points: Array) -> cKDTree:
    """Cheap to build, for a tree that is asked only a few times."""
    return cKDTree(points, leafsize=32, balanced_tree=False, compact_nodes=False)


def has_neighbour(groups: Array, rows: Array, gap: float) -> Array:
    """Whether another row of the same group may agree within `gap`. The first columns decide."""
    points = np.column_stack([numbered(groups) * 4 * gap, rows[:, :TELLING_COLUMNS]])
    tree = quick_tree(points)
    found = np.zeros(len(points), bool)
    for allowance in (20, 0):  # in a dense cluster any neighbour is found long before the nearest
        rest = tree.indices[~found[tree.indices]]
        distance, _ = tree.query(points[rest], [2], allowance, np.inf, distance_upper_bound=gap)
        found[rest] = np.isfinite(distance[:, 0])
    return found


def components(one: Array, other: Array, size: int) -> Array:
    links = coo_array((np.ones(len(one), bool), (one, other)), shape=(size, size))
    return connected_components(links, directed=False)[1]


def profile(values: Array, size: int = PROFILE_SIZE) -> Array:
    """Evenly spaced order statistics: they move no further than the values do."""
    if not len(values):
        return np.zeros(size)
    return np.sort(values)[np.arange(size) * (len(values) - 1) // (size - 1)]
