"""The order of the spherical harmonics with which one layer sees a difference within a star.

GWL(L) grants a node its whole star. A network such as PaiNN or MACE knows the star only through
sums over the neighbours of harmonics up to some order l. Their invariants are the sums, over
tuples of edges, of the products of cosines in which no edge occurs more than l times.
"""

from contextlib import suppress
from itertools import combinations, product

import numpy as np

from app.geometry.graph import lengths
from app.oracle.colours.closeness import link_values
from app.oracle.colours.hashing import combine, multisets, numbered
from app.oracle.colours.joint import JointGraph, TooCostly

HIGHEST = 12
MAX_TUPLES = 100_000


def harmonic_order(joint: JointGraph, body_order: int) -> int | None:
    """The least order at which terms of `body_order` 3 or 4 tell two graphs apart in one layer.

    None if no order up to `HIGHEST` does, or if there are too many tuples to tell.

    >>> from app.families.counterexamples import counterexample
    >>> pairs = counterexample("two_body"), counterexample("three_body")
    >>> [harmonic_order(JointGraph(pair.graphs, "O3", 1e-6), 3) for pair in pairs]
    [1, None]
    """
    with suppress(TooCostly):
        return _least_order(joint, body_order - 1)
    return None


def _least_order(joint: JointGraph, size: int) -> int | None:
    if not 0 < (joint.degree.astype(float) ** size).sum() <= MAX_TUPLES * 10 ** (3 - size):
        raise TooCostly
    edges, distances = joint.edge_tuples(size), lengths(joint.edge_vectors).clip(joint.tolerance)
    ends = numbered(combine(joint.z[joint.centre], joint.z[joint.neighbour]))
    shells = link_values(ends, distances, 2 * joint.tolerance)
    kinds, centres = combine(*(shells[column] for column in edges)), joint.centre[edges[0]]
    _, first, sums = np.unique(combine(kinds, centres), return_index=True, return_inverse=True)
    counts, colours, groups = np.bincount(sums), combine(kinds[first]), numbered(kinds[first])
    units = [(joint.edge_vectors / distances[:, None])[column] for column in edges]
    invariants = {ij: (units[ij[0]] * units[ij[1]]).sum(1) for ij in combinations(range(size), 2)}
    factors = [(np.isin(range(size), ij), cosine) for ij, cosine in invariants.items()]
    if size == 3 and joint.group == "SO3":
        factors.append((np.ones(size, bool), np.linalg.det(np.stack(units, axis=1))))
    occurrences = np.array([uses for uses, _ in factors], int)
    angles = np.arccos(np.clip([cosine for _, cosine in factors], -1, 1))
    for order in range(HIGHEST + 1):
        for powers in product(range(order + 1), repeat=len(factors)):
            if (powers @ occurrences).max() == order:
                # cos nθ has the degree of cosⁿθ, and shows a difference far above the rounding.
                term = np.cos(np.array(powers)[:, None] * angles).prod(axis=0)
                gap = max(sum(powers), 1) * joint.tolerance / distances.min()
                means = np.bincount(sums, term) / counts
                colours = combine(colours, counts, link_values(groups, means, gap))
        nodes = multisets(colours, centres[first], joint.size)
        if np.not_equal(*joint.graph_colours(nodes)):
            return order
    return None
