"""The order of the spherical harmonics with which one layer sees a difference in angles.

GWL(L) grants a node its whole first neighbour shell. A network such as PaiNN or MACE knows that
shell only through sums over the neighbours of harmonics up to some order l. Their invariants are
sums, over tuples of edges, of the products of cosines in which no edge occurs more than l times.
"""

from itertools import combinations, product

import numpy as np

from app.geometry.graph import Array, lengths
from app.oracle.colours.closeness import link_values
from app.oracle.colours.hashing import combine, multisets, numbered
from app.oracle.colours.joint import JointGraph, TooCostly

HIGHEST = 12  # order that is tried; networks use far lower ones
MAX_TUPLES = {2: 1_000_000, 3: 100_000}  # by edges in a tuple; triples have far more products


def harmonic_order(joint: JointGraph, body_order: int) -> int | None:
    """Find the least order of harmonics at which one layer tells two graphs apart.

    Args:
        joint: The two graphs.
        body_order: 3 for a layer that sees pairs of neighbours, and 4 for triples.

    Returns:
        None if no order up to `HIGHEST` does, or if there are too many tuples to tell.

    >>> from app.families.counterexamples import counterexample
    >>> pairs = counterexample("two_body"), counterexample("three_body")
    >>> [harmonic_order(JointGraph(pair.graphs, "O3", 1e-6), 3) for pair in pairs]
    [1, None]
    """
    size = body_order - 1
    tuple_count = (joint.degree.astype(float) ** size).sum()
    if not 0 < tuple_count <= MAX_TUPLES[size]:
        return None
    try:
        edges = joint.edge_tuples(size)
    except TooCostly:
        return None
    return _least_order(joint, edges)


def _least_order(joint: JointGraph, edges: list[Array]) -> int | None:
    distances = lengths(joint.edge_vectors).clip(min=joint.tolerance)
    directions = joint.edge_vectors / distances[:, None]
    angles, uses_edge = _angles([directions[column] for column in edges], joint.group)

    # Radial functions tell edges apart by their types and lengths. So a node has a separate sum
    # for each kind of tuple.
    type_pairs = numbered(combine(joint.z[joint.centre], joint.z[joint.neighbour]))
    edge_kinds = link_values(type_pairs, distances, 2 * joint.tolerance)
    tuple_kinds = combine(*[edge_kinds[column] for column in edges])
    centres = joint.centre[edges[0]]
    sum_keys = combine(tuple_kinds, centres)
    _, first_tuple, sum_of_tuple = np.unique(sum_keys, return_index=True, return_inverse=True)
    terms_in_sum = np.bincount(sum_of_tuple)
    sum_kinds = numbered(tuple_kinds[first_tuple])
    sum_colours = combine(tuple_kinds[first_tuple])

    for order in range(HIGHEST + 1):
        for powers in product(range(order + 1), repeat=len(angles)):
            if (powers @ uses_edge).max() != order:
                continue
            # cos nθ has the degree of cosⁿθ, and shows a difference far above the rounding.
            terms = np.cos(np.array(powers)[:, None] * angles).prod(axis=0)
            means = np.bincount(sum_of_tuple, terms) / terms_in_sum
            rounding = max(sum(powers), 1) * joint.tolerance / distances.min()
            labels = link_values(sum_kinds, means, rounding)
            sum_colours = combine(sum_colours, terms_in_sum, labels)
        node_colours = multisets(sum_colours, centres[first_tuple], joint.size)
        if joint.separates_pair(node_colours):
            return order
    return None


def _angles(directions: list[Array], group: str) -> tuple[Array, Array]:
    """The angles within tuples of edges, from a unit vector `[tuples, 3]` for each place in them.

    Under SO(3) the signed volume of a triple counts as one more cosine.

    Returns:
        The angles `[angles, tuples]` in radians, and `[angles, places]` with a 1 for each edge that
        an angle uses.
    """
    places = range(len(directions))
    cosines = []
    uses_edge = []
    for first, second in combinations(places, 2):
        cosines.append((directions[first] * directions[second]).sum(axis=1))
        uses_edge.append([place in (first, second) for place in places])
    if len(directions) == 3 and group == "SO3":
        cosines.append(np.linalg.det(np.stack(directions, axis=1)))
        uses_edge.append([True, True, True])
    return np.arccos(np.clip(cosines, -1, 1)), np.array(uses_edge, int)
