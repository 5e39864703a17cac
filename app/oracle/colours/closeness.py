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

PROFILE_SIZE = 12  # values that stand for a sorted list of any length
TREE_COLUMNS = 10  # a k-d tree is slow in more dimensions than about these
GROUP_SPACING = 4  # gaps; as a further coordinate, it keeps rows of different groups apart


def sort_within(groups: Array, values: Array) -> Array:
    """The order that sorts items by their group's number, and within a group by their value.

    Both arrays are `[items]`. One sort of a joint key is much faster than `np.lexsort`.
    """
    if not len(values):
        return groups
    group_spacing = 2 * np.ptp(values) + 1
    return np.argsort(groups * group_spacing + values)


def link_values(groups: Array, values: Array, gap: float) -> Array:
    """Split each group wherever its sorted values jump by more than `gap`.

    Args:
        groups: `[items]`, numbered from 0.
        values: `[items]`, in the unit of `gap`.
        gap: The largest step between values of one label.

    Returns:
        `[items]`, the labels, numbered from 0.

    >>> link_values(np.zeros(4, int), np.array([1.0, 5.0, 1.1, 1.2]), gap=0.15).tolist()
    [0, 1, 0, 0]
    """
    order = sort_within(groups, values)
    starts_a_group = np.diff(groups[order]) != 0
    jumps = np.diff(values[order]) > gap
    labels = np.zeros(len(values), int)
    labels[order[1:]] = np.cumsum(starts_a_group | jumps)
    return labels


def link_rows(groups: Array, rows: Array, gap: float) -> Array:
    """Split each group into clusters of rows that agree within about `gap` in every column.

    Args:
        groups: `[items]`, any colours.
        rows: `[items, columns]`, in the unit of `gap`.
        gap: The largest difference between two rows that are linked.

    Returns:
        `[items]`, the labels, numbered from 0.
    """
    bin_width = gap / 8  # rows in one small bin start out joined, which keeps the tree shallow
    bins = np.floor(rows / bin_width).astype(int)
    labels = numbered(combine(groups, *bins.T))
    points = _with_group_column(groups, rows, gap)
    while True:
        # The first row of each cluster stands for it, and is linked to its nearest few.
        _, first_rows = np.unique(labels, return_index=True)
        leaders = points[first_rows]
        tree = cKDTree(leaders, balanced_tree=False)
        _, nearest = tree.query(leaders, k=4, p=np.inf, distance_upper_bound=gap + 2 * bin_width)
        leader, rank = np.nonzero(nearest < len(leaders))
        merged = components(leader, nearest[leader, rank], len(leaders))
        if merged.max() + 1 == len(leaders):
            return labels
        labels = merged[labels]


def quick_tree(points: Array) -> cKDTree:
    """A k-d tree of `[points, columns]` that is cheap to build, for only a few queries."""
    return cKDTree(points, leafsize=32, balanced_tree=False, compact_nodes=False)


def has_neighbour(groups: Array, rows: Array, gap: float) -> Array:
    """Find the rows for which another of the same group may agree within `gap`.

    The arguments are those of `link_rows`. Only the first columns are compared, so the mask
    `[items]` may hold too many rows, but it misses none.
    """
    points = _with_group_column(groups, rows[:, :TREE_COLUMNS], gap)
    tree = quick_tree(points)
    has_one = np.zeros(len(points), bool)
    # A rough search goes first: in a dense cluster, any neighbour is found long before the nearest.
    for roughness in (20, 0):
        rest = tree.indices[~has_one[tree.indices]]
        # The nearest point is the row itself, so ask for the second.
        distance, _ = tree.query(points[rest], [2], roughness, np.inf, distance_upper_bound=gap)
        has_one[rest] = np.isfinite(distance[:, 0])
    return has_one


def components(start: Array, end: Array, size: int) -> Array:
    """Number the connected components of `size` items, where `start[i]` is linked to `end[i]`."""
    links = coo_array((np.ones(len(start), bool), (start, end)), shape=(size, size))
    _, labels = connected_components(links, directed=False)
    return labels


def profile(values: Array, size: int = PROFILE_SIZE) -> Array:
    """Pick `size` evenly spaced entries of the sorted values.

    These do not depend on the values' order, and change no more than the values do.
    """
    if not len(values):
        return np.zeros(size)
    ranks = np.arange(size) * (len(values) - 1) // (size - 1)
    return np.sort(values)[ranks]


def _with_group_column(groups: Array, rows: Array, gap: float) -> Array:
    return np.column_stack([numbered(groups) * GROUP_SPACING * gap, rows])
