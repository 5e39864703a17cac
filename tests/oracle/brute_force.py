"""The tests read straight off their definitions, for graphs on the integer lattice.

Integer coordinates make Gram matrices and determinants exact, so no tolerance is involved.
"""

from collections import Counter
from itertools import combinations, permutations, product

import networkx as nx
import numpy as np


def cross(a, b):
    """`np.cross` takes far longer on one pair."""
    (x, y, z), (u, v, w) = a.tolist(), b.tolist()
    return np.array([y * w - z * v, z * u - x * w, x * v - y * u])


def orbit(vectors, group):
    """A complete invariant of an ordered list of vectors."""
    v = np.array(vectors, dtype=int).reshape(-1, 3)
    triples = combinations(v, 3) if group == "SO3" else ()
    return tuple((v @ v.T).ravel()), tuple(int(cross(a, b) @ c) for a, b, c in triples)


def bag(items):
    return frozenset(Counter(items).items())


class Plain:
    def __init__(self, graph):
        self.z, self.pos = graph.z.tolist(), graph.pos.astype(int)
        self.has_vectors = graph.vectors is not None
        self.v = graph.vectors.astype(int) if self.has_vectors else 0 * self.pos
        self.edges = {tuple(edge) for edge in graph.edge_index.T.tolist()}
        self.nodes = range(len(graph))
        self.near = [[j for j in self.nodes if (i, j) in self.edges] for i in self.nodes]

    def seen(self, i, js, colours, group):
        vectors = [self.pos[j] - self.pos[i] for j in js]
        if self.has_vectors:
            vectors += [self.v[i], *self.v[list(js)]]
        return tuple(colours[j] for j in js), orbit(vectors, group)


def node_test(graphs, update, iterations):
    colours = [g.z for g in graphs]
    for t in range(iterations + 1):
        if Counter(colours[0]) != Counter(colours[1]):
            return t
        names = {}
        colours = [
            [names.setdefault((c[i], update(g, i, c)), len(names)) for i in g.nodes]
            for g, c in zip(graphs, colours, strict=True)
        ]
    return None


def directional(graphs, iterations):
    if Counter(graphs[0].z) != Counter(graphs[1].z):
        return 0
    colours = [
        {(j, i): (g.z[j], g.z[i], orbit([g.pos[i] - g.pos[j]], "O3")) for j, i in g.edges}
        for g in graphs
    ]
    for t in range(1, iterations + 1):
        first, second = (
            bag((g.z[i], bag(c[j, i] for j in g.near[i])) for i in g.nodes)
            for g, c in zip(graphs, colours, strict=True)
        )
        if first != second:
            return t
        names = {}
        for g, c in zip(graphs, colours, strict=True):
            old, x = dict(c), g.pos
            for j, i in g.edges:
                angles = bag(
                    (old[k, j], (x[k] - x[j]) @ (x[i] - x[j])) for k in g.near[j] if k != i
                )
                c[j, i] = names.setdefault((old[j, i], angles), len(names))
    return None


def gwl(graphs, group, iterations):
    """Write each tree in every frame that its vectors span; the set of writings is its orbit."""

    def colour(g, root, depth):
        reached = {root}
        for _ in range(depth):
            reached |= {j for i in reached for j in g.near[i]}
        arms = g.pos - g.pos[root]
        pool = {tuple(v) for i in reached for v in (arms[i], g.v[i])} - {(0, 0, 0)}
        pool = [np.array(v) for v in pool]
        frames = [(a, b, cross(a, b)) for a, b in permutations(pool, 2) if cross(a, b).any()]
        frames += [(a, b, -c) for a, b, c in frames if group == "O3"]
        writings = set()
        for frame in map(np.array, frames or [(a,) for a in pool] or [np.zeros((1, 3), int)]):
            place, spin = (arms @ frame.T).tolist(), (g.v @ frame.T).tolist()
            trees = [repr((g.z[i], place[i], spin[i])) for i in g.nodes]
            for _ in range(depth):
                trees = [hash((trees[i], *sorted(trees[j] for j in g.near[i]))) for i in g.nodes]
            writings.add((tuple((frame @ frame.T).ravel()), trees[root]))
        return frozenset(writings)

    if Counter(graphs[0].z) != Counter(graphs[1].z):
        return 0
    for t in range(1, iterations + 1):
        first, second = (bag(colour(g, i, t) for i in g.nodes) for g in graphs)
        if first != second:
            return t
    return None


def isomorphic(a, b, group):
    def shape(g, order):
        return orbit([*(g.pos[order] - g.pos[order[0]]), *g.v[order]], group)

    wanted = shape(a, list(a.nodes))
    return any(
        [b.z[i] for i in order] == a.z
        and {(order[i], order[j]) for i, j in a.edges} == b.edges
        and shape(b, list(order)) == wanted
        for order in permutations(b.nodes)
    )


def verdicts(pair, group):
    graphs = [Plain(graph) for graph in pair.graphs]
    limit = len(graphs[0].z) + 2

    def tuples(k):
        return lambda g, i, c: bag(
            g.seen(i, js, c, group) for js in product(g.near[i], repeat=k - 1)
        )

    def whole(g, i, c):
        return frozenset(g.seen(i, js, c, group) for js in permutations(g.near[i]))

    found = {
        "isomorphic": isomorphic(*graphs, group),
        "wl": node_test(graphs, lambda g, i, c: bag(c[j] for j in g.near[i]), limit),
        **{f"igwl_{k}": node_test(graphs, tuples(k), limit) for k in (2, 3, 4)},
        "igwl": node_test(graphs, whole, limit),
        "gwl": gwl(graphs, group, limit),
    }
    if not graphs[0].has_vectors:
        found["directional"] = directional(graphs, limit)
    return found


def _first_difference(states, step, iterations):
    """`states` has a dict of colours for each of two graphs, and `step` gives the next ones."""
    for iteration in range(iterations + 1):
        names = {}
        states = [
            {key: names.setdefault(c, len(names)) for key, c in one.items()} for one in states
        ]
        if sorted(states[0].values()) != sorted(states[1].values()):
            return iteration
        states = [step(side, one) for side, one in enumerate(states)]
    return None


def fwl(graphs, k, iterations=8):
    def first(graph):
        edges = dict(
            zip(map(tuple, graph.edge_index.T.tolist()), graph.edge_lengths().round(6), strict=True)
        )
        return {
            nodes: (
                tuple(graph.z[list(nodes)]),
                tuple((u == v, edges.get((u, v))) for u, v in product(nodes, nodes)),
            )
            for nodes in product(range(len(graph)), repeat=k)
        }

    def step(side, colours):
        def replaced(nodes, w):
            return tuple(colours[(*nodes[:i], w, *nodes[i + 1 :])] for i in range(k))

        others = range(len(graphs[side]))
        return {
            nodes: (own, tuple(sorted(replaced(nodes, w) for w in others)))
            for nodes, own in colours.items()
        }

    return _first_difference(list(map(first, graphs)), step, iterations)


def nwl(graphs, t, d, iterations=8):
    plain = [nx.empty_graph(len(graph)) for graph in graphs]
    for one, graph in zip(plain, graphs, strict=True):
        one.add_edges_from(graph.edge_index.T.tolist())

    def step(side, colours):
        graph, following = plain[side], {}
        for node, own in colours.items():
            hops = nx.single_source_shortest_path_length(graph, node, d)
            seen = [
                (
                    tuple(sorted(sum(graph.has_edge(u, v) for v in subset) for u in subset)),
                    tuple(sorted(hops[u] for u in subset)),
                    tuple(sorted(colours[u] for u in subset)),
                )
                for subset in combinations(hops, t)
            ]
            following[node] = own, tuple(sorted(seen))
        return following

    return _first_difference(
        [dict(enumerate(graph.z.tolist())) for graph in graphs], step, iterations
    )
