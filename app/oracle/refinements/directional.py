"""Directional message passing, which keeps its colours on edges as DimeNet does."""

from collections.abc import Iterator

import numpy as np

from app.geometry.graph import Array
from app.oracle.colours.hashing import combine, multisets, until_stable
from app.oracle.colours.joint import JointGraph
from app.oracle.refinements.igwl_k import tuple_orbits


def directional(joint: JointGraph) -> Iterator[Array]:
    """Node colours until the edge colours are stable: a node's type and its incoming edges."""
    yield combine(joint.z)
    for edge_colours in _edge_colours(joint):
        yield combine(joint.z, joint.gather(edge_colours))


@until_stable
def _edge_colours(joint: JointGraph) -> Iterator[Array]:
    """c(j→i) ← (c(j→i), {{(c(k→j), angle kji) : k ≠ i}}), stored with the edge that leaves i."""
    distances = tuple_orbits(joint, joint.edge_tuples(1))
    colours = combine(joint.z[joint.centre], joint.z[joint.neighbour], distances)
    yield colours

    # All pairs of different edges that leave one node j.
    to_i, to_k = joint.edge_tuples(2)
    is_different = to_i != to_k
    to_i = to_i[is_different]
    to_k = to_k[is_different]
    angles = tuple_orbits(joint, [to_i, to_k])
    receiver = _reverse_edges(joint)[to_i]
    while True:
        messages = combine(colours[to_k], angles)
        colours = combine(colours, multisets(messages, receiver, len(colours)))
        yield colours


def _reverse_edges(joint: JointGraph) -> Array:
    """`[edges]`: for each edge, the one that runs the other way."""
    # Parallel periodic edges differ by a lattice vector, so a generic direction orders them.
    along = joint.edge_vectors @ np.sqrt([2.0, 3.0, 5.0])
    forwards = np.lexsort((along, joint.neighbour, joint.centre))
    backwards = np.lexsort((-along, joint.centre, joint.neighbour))
    reverse = np.empty(len(along), int)
    reverse[forwards] = backwards
    return reverse
