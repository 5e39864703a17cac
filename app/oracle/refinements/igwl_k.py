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
    orbits = tuple_orbits(joint, edges)
    centre = joint.centre[edges[0]]
    members = [joint.neighbour[column] for column in edges]
    while True:
        tuples = combine(orbits, *[colours[member] for member in members])
        colours = combine(colours, multisets(tuples, centre, joint.size))
        yield colours


def tuple_orbits(joint: JointGraph, edges: list[Array]) -> Array:
    """Label tuples of edges, with equal labels for those that can be superimposed.

    Args:
        joint: The graphs.
        edges: The result of `joint.edge_tuples`, or some of those tuples.

    Returns:
        `[tuples]`.
    """
    centre = joint.centre[edges[0]]
    vectors = [joint.edge_vectors.take(column, axis=0) for column in edges]
    if joint.vectors is not None:
        vectors.append(joint.vectors[centre])
        for column in edges:
            vectors.append(joint.vectors[joint.neighbour[column]])
    labels = joint.distance_classes[centre]
    for values in _invariants(vectors, joint.group):
        labels = link_values(labels, values, 2 * joint.tolerance)
    return labels


def _invariants(vectors: list[Array], group: str) -> Iterator[Array]:
    """A complete set of invariants, each a length that moves no further than two atoms do.

    Distances fix the orbit under O(3), but hardly change when a flat tuple bends. Areas and
    volumes do, and the sign of a volume is the handedness.
    """
    norms = [lengths(vector) for vector in vectors]
    yield from norms
    tiny = np.finfo(float).tiny  # so that vectors of length zero give zero
    for i, j in combinations(range(len(vectors)), 2):
        yield lengths(vectors[i] - vectors[j])
        area = lengths(np.cross(vectors[i], vectors[j]))
        yield area / (2 * (norms[i] + norms[j]) + tiny)
    for i, j, k in combinations(range(len(vectors)), 3):
        volume = (np.cross(vectors[i], vectors[j]) * vectors[k]).sum(axis=1)
        if group == "O3":
            volume = np.abs(volume)
        surface = 2 * (norms[i] * norms[j] + norms[j] * norms[k] + norms[k] * norms[i])
        yield volume / (surface + tiny)
