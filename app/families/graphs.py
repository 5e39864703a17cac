"""Pairs that differ in their cycles, for the tests on tuples and subgraphs."""

from collections.abc import Callable
from functools import partial
from itertools import combinations, product

import networkx as nx

from app.errors import require_choice
from app.families.shapes import plain
from app.files.in_memory import from_networkx
from app.geometry.graph import Graph, Pair

CYCLES = range(3, 17)
CFI_ORDERS = range(1, 5)


def cycles(size: int, second: bool) -> Graph:
    """One cycle of twice the size, or two."""
    half = nx.cycle_graph(size)
    return from_networkx(
        nx.disjoint_union(half, half) if second else nx.cycle_graph(2 * size)
    ).graph


def rook_shrikhande(second: bool) -> Graph:
    """Two strongly regular graphs (16, 6, 2, 2), on the points of a 4 × 4 torus."""
    steps = [(0, 1), (1, 0), (1, 1)] if second else [(0, 1), (0, 2), (1, 0), (2, 0)]
    points = product(range(4), repeat=2)
    edges = [((x, y), ((x + dx) % 4, (y + dy) % 4)) for x, y in points for dx, dy in steps]
    return from_networkx(nx.Graph(edges)).graph


def cfi(k: int, second: bool) -> Graph:
    """Cai, Fürer and Immerman 1992, over the complete graph of k + 2 nodes. It defeats `fwl_k`.

    Each node becomes two ends for each of its edges, and a middle for each even choice of ends. The
    second graph joins the ends of one edge crosswise.
    """
    base, graph = nx.complete_graph(k + 2), nx.Graph()
    for node in base:
        for bits in product((0, 1), repeat=k + 1):
            if sum(bits) % 2 == 0:
                graph.add_node((node, bits), z=2 + node)
                graph.add_edges_from(
                    ((node, bits), (node, other, bit))
                    for other, bit in zip(base[node], bits, strict=True)
                )
    for (one, other), bit in product(combinations(base, 2), (0, 1)):
        is_twisted = second and (one, other) == (0, 1)
        graph.add_edge((one, other, bit), (other, one, bit ^ is_twisted))
    nx.set_node_attributes(graph, {node: 1 for node in graph if len(node) == 3}, "z")
    return from_networkx(graph).graph


def cube_rings(second: bool) -> Graph:
    """One ring through a cube's corners, or two faces. All bonds and all angles are the same."""
    square = [(0, 0), (1.5, 0), (1.5, 1.5), (0, 1.5)]
    pos = [(*corner, 0) for corner in square] + [(*corner, 1.5) for corner in square[::-1]]
    closing = [(3, 0), (7, 4)] if second else [(3, 4), (7, 0)]
    return plain(pos, [(i, i + 1) for i in (0, 1, 2, 4, 5, 6)] + closing)


GRAPHS: dict[str, Callable[[bool], Graph]] = {
    "rook_shrikhande": rook_shrikhande,
    "cube_rings": cube_rings,
    **{f"cfi_{k}": partial(cfi, k) for k in CFI_ORDERS},
    **{f"cycles_{size}": partial(cycles, size) for size in CYCLES},
}


def graphs(name: str) -> Pair:
    require_choice("data.name", name, GRAPHS)
    return Pair((GRAPHS[name](False), GRAPHS[name](True)), name, "A counterexample to WL.")
