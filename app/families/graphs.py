"""Pairs that differ in their cycles, for the tests on tuples and subgraphs.

Each construction builds the first graph of its pair, or the `second`.
"""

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
ROOK_STEPS = [(0, 1), (0, 2), (1, 0), (2, 0)]
SHRIKHANDE_STEPS = [(0, 1), (1, 0), (1, 1)]


def cycles(size: int, second: bool) -> Graph:
    """One cycle of twice the size, or two."""
    if second:
        cycle = nx.cycle_graph(size)
        return from_networkx(nx.disjoint_union(cycle, cycle)).graph
    return from_networkx(nx.cycle_graph(2 * size)).graph


def rook_shrikhande(second: bool) -> Graph:
    """Two strongly regular graphs (16, 6, 2, 2), on the points of a 4 × 4 torus."""
    steps = ROOK_STEPS
    if second:
        steps = SHRIKHANDE_STEPS
    graph = nx.Graph()
    for x, y in product(range(4), repeat=2):
        for dx, dy in steps:
            graph.add_edge((x, y), ((x + dx) % 4, (y + dy) % 4))
    return from_networkx(graph).graph


def cfi(k: int, second: bool) -> Graph:
    """Cai, Fürer and Immerman 1992, over the complete graph of k + 2 nodes. It defeats `fwl_k`.

    Each node becomes two ends for each of its edges, and a middle for each even choice of ends. The
    second graph joins the ends of one edge crosswise.
    """
    base = nx.complete_graph(k + 2)
    graph = nx.Graph()
    for node in base:
        for bits in product((0, 1), repeat=k + 1):
            if sum(bits) % 2:
                continue
            middle = (node, bits)
            graph.add_node(middle, z=2 + node)
            for neighbour, bit in zip(base[node], bits, strict=True):
                end = (node, neighbour, bit)
                graph.add_node(end, z=1)
                graph.add_edge(middle, end)
    for node, neighbour in combinations(base, 2):
        for bit in (0, 1):
            partner_bit = bit
            if second and (node, neighbour) == (0, 1):
                partner_bit = 1 - bit
            graph.add_edge((node, neighbour, bit), (neighbour, node, partner_bit))
    return from_networkx(graph).graph


def cube_rings(second: bool) -> Graph:
    """One ring through a cube's corners, or two faces. All bonds and all angles are the same."""
    square = [(0, 0), (1.5, 0), (1.5, 1.5), (0, 1.5)]
    bottom = [(x, y, 0.0) for x, y in square]
    top = [(x, y, 1.5) for x, y in reversed(square)]
    edges = [(0, 1), (1, 2), (2, 3), (4, 5), (5, 6), (6, 7)]
    if second:
        edges += [(3, 0), (7, 4)]
    else:
        edges += [(3, 4), (7, 0)]
    return plain(bottom + top, edges)


GRAPHS: dict[str, Callable[[bool], Graph]] = {
    "rook_shrikhande": rook_shrikhande,
    "cube_rings": cube_rings,
    **{f"cfi_{k}": partial(cfi, k) for k in CFI_ORDERS},
    **{f"cycles_{size}": partial(cycles, size) for size in CYCLES},
}


def graphs(name: str) -> Pair:
    """Build the pair that has this `name` in `GRAPHS`."""
    require_choice("data.name", name, GRAPHS)
    build = GRAPHS[name]
    return Pair((build(False), build(True)), name, "A counterexample to WL.")
