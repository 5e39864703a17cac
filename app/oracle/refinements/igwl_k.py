"""IGWL with body order k: each node sees its neighbours k - 1 at a time."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from app.geometry.graph import Array, lengths
from app.oracle.colours.closeness import link_values
from app.oracle.colours.hashing import combine, multisets, until_stable
from app.oracle.colours.joint import JointGraph


@until_stable
def igwl_k(joint: JointGraph, k: int) -> Iterator[Array]:
    """Node colours at iterations 0, 1, …:  c_i ← (c_i, {{(c_j1, c_j2, …, orbit of the tuple)}})."""
    colours = combine(joint.z)
    yield colours
    edges = joint.edge_tuples(k - 1)
    orbits, centre = tuple_orbits(joint, edges), joint.centre[edges[0]]
    members = [joint.neighbour[column] for column in edges]
    while True:
        tuples = combine(orbits, *(colours[member] for member in members))
        colours = combine(colours, multisets(tuples, centre, joint.size))
        yield colours


def tuple_orbits(joint: JointGraph, edges: list[Array]) -> Array:
    """Equal labels for the tuples of edges that one group element lays on each other."""
    centre = joint.centre[edges[0]]
    vectors = [joint.edge_vectors.take(column, axis=0) for column in edges]
    if joint.vectors is not None:
        vectors += [joint.vectors[centre], *(joint.vectors[joint.neighbour[e]] for e in edges)]
    labels = joint.distance_classes[centre]
    for values in _invariants(vectors, joint.group):
        labels = link_values(labels, values, 2 * joint.tolerance)
    return labels


def _invariants(vectors: list[Array], group: str) -> Iterator[Array]:
    """A complete set of invariants, each a length that moves no further than two atoms do.

    Distances fix the orbit under O(3), but hardly change when a flat tuple bends. Areas and
    volumes do, and the sign of a volume is the handedness.
    """
    sized = [(vector, lengths(vector)) for vector in vectors]
    yield from (norm for _, norm in sized)
    tiny = np.finfo(float).tiny
    for (u, a), (v, b) in combinations(sized, 2):
        yield lengths(u - v)
        yield lengths(np.cross(u, v)) / (2 * (a + b) + tiny)
    for (u, a), (v, b), (w, c) in combinations(sized, 3):
        volume = (np.cross(u, v) * w).sum(axis=1) / (2 * (a * b + b * c + c * a) + tiny)
        yield volume if group == "SO3" else np.abs(volume)
