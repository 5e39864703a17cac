"""Folklore k-WL, which colours ordered k-tuples of nodes and is as strong as (k + 1)-WL."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from app.errors import InputError
from app.geometry.graph import Array, lengths
from app.oracle.colours.closeness import link_values
from app.oracle.colours.hashing import combine, members_by_value, numbered, shared_classes
from app.oracle.colours.joint import JointGraph
from app.oracle.colours.steps import Steps, assembled, class_counts

MAX_NODES = {2: 1_000, 3: 100}  # by k; a step costs n^(k + 1)
COST_POWER = {2: "3rd", 3: "4th"}
MAX_TUPLES = 30_000_000  # over all graphs of one size
BITS = 21  # a sum of 2,048 products of such numbers is exact in float64


def fwl(joint: JointGraph, known: Steps, k: int) -> Steps:
    """Graph colours at iterations 0, 1, …:  c(u, v) ← (c(u, v), {{(c(w, v), c(u, w)) : all w}}).

    The formula is that for k = 2. `known` is part of every test's signature, and is not needed.
    """
    sizes, graphs_by_size = members_by_value(np.diff(joint.offsets))
    for size, graphs in zip(sizes.tolist(), graphs_by_size, strict=True):
        if size > MAX_NODES[k] or len(graphs) * size**k > MAX_TUPLES:
            raise InputError(
                f"fwl_{k} costs the {COST_POWER[k]} power of the nodes. It takes graphs of up to "
                f"{MAX_NODES[k]:,}, and {MAX_TUPLES:,} tuples in all of one size."
            )
    edge_labels = _edge_labels(joint)
    parts = []
    for graphs in graphs_by_size:
        colours = _first_colours(joint, graphs, edge_labels, k)
        parts.append((graphs, np.array(list(_graph_colours(colours)))))
    return assembled(parts, len(joint.graphs))


def _edge_labels(joint: JointGraph) -> Array:
    """Labels that are equal for edges between the same types and of the same length."""
    lower_type, higher_type = np.sort([joint.z[joint.centre], joint.z[joint.neighbour]], axis=0)
    type_pairs = numbered(combine(lower_type, higher_type))
    return link_values(type_pairs, lengths(joint.edge_vectors), 2 * joint.tolerance)


def _first_colours(joint: JointGraph, graphs: Array, edge_labels: Array, k: int) -> Array:
    """`[graphs, n, …, n]`: each tuple's types, and which of its entries are equal or joined."""
    size = len(joint.graphs[graphs[0]])
    first_node = joint.offsets[graphs]
    z = joint.z[first_node[:, None] + np.arange(size)]

    # For two nodes: 0 if they are not joined, 1 if they are the same, and else their edge's label.
    relations = np.tile(np.eye(size, dtype=int), (len(graphs), 1, 1))
    edges = np.flatnonzero(np.isin(joint.graph_of[joint.centre], graphs))
    graph = np.searchsorted(graphs, joint.graph_of[joint.centre[edges]])
    start = joint.centre[edges] - first_node[graph]
    end = joint.neighbour[edges] - first_node[graph]
    relations[graph, start, end] = 2 + edge_labels[edges]

    entries = np.indices((size,) * k, sparse=True)
    parts = [z[:, u] for u in entries]
    for u, v in combinations(entries, 2):
        parts.append(relations[:, u, v])
    return combine(*np.broadcast_arrays(*parts))


def _graph_colours(colours: Array) -> Iterator[Array]:
    """Iterate from the tuples' first colours, and give the graphs' colours each time.

    A graph is followed while it shares its colour, and its own partition still grows finer.
    """
    graph_count = len(colours)
    active = np.arange(graph_count)
    previous_counts = np.zeros(graph_count, int)
    graph_colours = np.zeros(graph_count, np.uint64)
    while True:
        by_graph = colours.reshape(len(active), -1)
        graph_colours[active] = by_graph.sum(axis=1)
        yield graph_colours.copy()

        is_shared = np.zeros(graph_count, bool)
        for members in shared_classes(graph_colours):
            is_shared[members] = True
        counts = class_counts(by_graph)
        goes_on = is_shared[active] & (counts > previous_counts[active])
        if not goes_on.any():
            return
        previous_counts[active] = counts
        active = active[goes_on]
        if colours.ndim == 3:
            colours = _refined_pairs(colours[goes_on])
        else:
            colours = _refined_triples(colours[goes_on])


def _refined_pairs(colours: Array) -> Array:
    """Hash {{(c(u, w), c(w, v))}} as a sum over w of products, which is a matrix product.

    BLAS multiplies only floats, so it takes two short hashes in place of one of 64 bits.
    """
    first_product = _short_hash(colours, 0) @ _short_hash(colours, 32)
    rehashed = combine(colours)
    second_product = _short_hash(rehashed, 0) @ _short_hash(rehashed, 32)
    return combine(colours, first_product, second_product)


def _short_hash(colours: Array, lowest_bit: int) -> Array:
    return ((colours >> lowest_bit) % 2**BITS).astype(float)


def _refined_triples(colours: Array) -> Array:
    """Hash {{(c(w, v, x), c(u, w, x), c(u, v, w))}} as a sum over w of products of three hashes."""
    second = combine(colours)
    third = combine(second)
    # The factors are made odd, so that their product modulo 2⁶⁴ loses no bits.
    sums = np.einsum("gwvx,guwx,guvw->guvx", colours | 1, second | 1, third | 1)
    return combine(colours, sums)
