"""Folklore k-WL, which colours ordered k-tuples of nodes and is as strong as (k + 1)-WL."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from app.errors import InputError
from app.geometry.graph import Array, lengths
from app.oracle.colours.closeness import link_values
from app.oracle.colours.hashing import combine, members_by_value, numbered, shared_classes
from app.oracle.colours.joint import JointGraph
from app.oracle.colours.steps import Steps, assembled

MAX_NODES = {2: 1_000, 3: 100}  # a step costs n^(k + 1)
MAX_TUPLES = 30_000_000  # over all graphs of one size
BITS = 21  # a sum of 2,048 products of such numbers is exact in float64


def fwl(joint: JointGraph, known: Steps, k: int) -> Steps:
    """Graph colours at iterations 0, 1, …:  c(u, v) ← (c(u, v), {{(c(w, v), c(u, w)) : all w}})."""
    sizes, by_size = members_by_value(np.diff(joint.offsets))
    most_tuples = max(
        len(graphs) * int(size) ** k for size, graphs in zip(sizes, by_size, strict=True)
    )
    if sizes.max() > MAX_NODES[k] or most_tuples > MAX_TUPLES:
        raise InputError(
            f"fwl_{k} costs the {k + 1}{'rd' if k == 2 else 'th'} power of the nodes. It takes "
            f"graphs of up to {MAX_NODES[k]:,}, and {MAX_TUPLES:,} tuples in all of one size."
        )
    labels = _edge_labels(joint)
    parts = [
        (graphs, np.array(list(_course(_atomic_types(joint, graphs, labels, k)))))
        for graphs in by_size
    ]
    return assembled(parts, len(joint.graphs))


def _edge_labels(joint: JointGraph) -> Array:
    """Equal for edges between the same types and of the same length."""
    ends = np.sort([joint.z[joint.centre], joint.z[joint.neighbour]], axis=0)
    return link_values(numbered(combine(*ends)), lengths(joint.edge_vectors), 2 * joint.tolerance)


def _atomic_types(joint: JointGraph, graphs: Array, labels: Array, k: int) -> Array:
    """`[graphs, n, …, n]`: each tuple's types, and which of its entries are equal or joined."""
    first, n = joint.offsets[graphs], len(joint.graphs[graphs[0]])
    edges = np.flatnonzero(np.isin(joint.graph_of[joint.centre], graphs))
    place = np.searchsorted(graphs, joint.graph_of[joint.centre[edges]])
    relations = np.tile(np.eye(n, dtype=int), (len(graphs), 1, 1))
    ends = (nodes[edges] - first[place] for nodes in (joint.centre, joint.neighbour))
    relations[place, *ends] = 2 + labels[edges]
    z, entries = joint.z[first[:, None] + np.arange(n)], np.indices((n,) * k, sparse=True)
    parts = [z[:, u] for u in entries] + [relations[:, u, v] for u, v in combinations(entries, 2)]
    return combine(*np.broadcast_arrays(*parts))


def _course(colours: Array) -> Iterator[Array]:
    """A graph is followed while it shares its colour, and its own partition still grows finer."""
    active, known = np.arange(len(colours)), np.zeros(len(colours), int)
    graph_colours = np.zeros(len(colours), np.uint64)
    while True:
        flat = colours.reshape(len(active), -1)
        graph_colours = graph_colours.copy()
        graph_colours[active] = flat.sum(axis=1)
        yield graph_colours
        counts = 1 + np.count_nonzero(np.diff(np.sort(flat, axis=1), axis=1), axis=1)
        is_shared = np.isin(active, np.concatenate([active[:0], *shared_classes(graph_colours)]))
        goes_on, known[active] = is_shared & (counts > known[active]), counts
        if not goes_on.any():
            return
        active, colours = active[goes_on], _step(colours[goes_on])


def _step(colours: Array) -> Array:
    """A multiset of tuples of colours is hashed as a sum of products of their hashes."""
    if colours.ndim == 3:  # as two matrix products, which BLAS does in floats
        other = combine(colours)
        a, b, c, d = (
            ((x >> shift) % 2**BITS).astype(float) for x in (colours, other) for shift in (0, 32)
        )
        return combine(colours, a @ b, c @ d)
    second = combine(colours)
    factors = (one | 1 for one in (colours, second, combine(second)))
    return combine(colours, np.einsum("gwvx,guwx,guvw->guvx", *factors))
