"""The tests read straight off their definitions, for graphs on the integer lattice.

Integer coordinates make Gram matrices and determinants exact, so no tolerance is involved.
"""

from collections import Counter
from functools import partial
from itertools import combinations, permutations, product

import networkx as nx
import numpy as np


def cross(a, b):
    """`np.cross` takes far longer on one pair."""
    x, y, z = a.tolist()
    u, v, w = b.tolist()
    return np.array([y * w - z * v, z * u - x * w, x * v - y * u])


def orbit(vectors, group):
    """A complete invariant of an ordered list of vectors."""
    vectors = np.array(vectors, dtype=int).reshape(-1, 3)
    dot_products = tuple((vectors @ vectors.T).ravel())
    if group == "O3":
        return dot_products
    volumes = tuple(int(cross(a, b) @ c) for a, b, c in combinations(vectors, 3))
    return dot_products, volumes


def multiset(items):
    return frozenset(Counter(items).items())


class IntegerGraph:
    def __init__(self, graph):
        self.z = graph.z.tolist()
        self.pos = graph.pos.astype(int)
        self.has_vectors = graph.vectors is not None
        self.vectors = graph.vectors_or_zeros().astype(int)
        self.edges = {tuple(edge) for edge in graph.edge_index.T.tolist()}
        self.nodes = range(len(graph))
        self.neighbours = []
        for i in self.nodes:
            self.neighbours.append([j for j in self.nodes if (i, j) in self.edges])

    def seen(self, centre, neighbours, colours, group):
        """The colours of an ordered tuple of neighbours, and the orbit of their geometry."""
        vectors = [self.pos[j] - self.pos[centre] for j in neighbours]
        if self.has_vectors:
            vectors += [self.vectors[centre], *self.vectors[list(neighbours)]]
        return tuple(colours[j] for j in neighbours), orbit(vectors, group)


def first_difference(graphs, colourings, step, iterations):
    """The first iteration at which two graphs have different multisets of colours, or None.

    A colouring is a dict, from nodes or tuples to colours. `step(graph, colours)` gives the next.
    """
    for iteration in range(iterations + 1):
        if iteration > 0:
            colourings = [step(graphs[side], colourings[side]) for side in (0, 1)]
        colourings = renamed(colourings)
        if Counter(colourings[0].values()) != Counter(colourings[1].values()):
            return iteration
    return None


def renamed(colourings):
    """The same colourings with small integers for colours, so that those do not grow."""
    names = {}
    result = []
    for colours in colourings:
        result.append({key: names.setdefault(colours[key], len(names)) for key in colours})
    return result


def node_test(graphs, sees, iterations):
    """A test in which `sees(graph, node, colours)` is what a node adds to its colour."""

    def step(graph, colours):
        return {node: (colours[node], sees(graph, node, colours)) for node in colours}

    types = [dict(enumerate(graph.z)) for graph in graphs]
    return first_difference(graphs, types, step, iterations)


def neighbour_colours(graph, node, colours):
    return multiset(colours[j] for j in graph.neighbours[node])


def neighbour_tuples(graph, node, colours, body_order, group):
    tuples = product(graph.neighbours[node], repeat=body_order - 1)
    return multiset(graph.seen(node, neighbours, colours, group) for neighbours in tuples)


def whole_shell(graph, node, colours, group):
    orders = permutations(graph.neighbours[node])
    return frozenset(graph.seen(node, neighbours, colours, group) for neighbours in orders)


def directional(graphs, iterations):
    def first_colours(graph):
        colours = {}
        for j, i in graph.edges:
            colours[j, i] = (graph.z[j], graph.z[i], orbit([graph.pos[i] - graph.pos[j]], "O3"))
        return colours

    def step(graph, colours):
        following = {}
        for j, i in graph.edges:
            incoming = []
            for k in graph.neighbours[j]:
                if k != i:
                    dot_product = (graph.pos[k] - graph.pos[j]) @ (graph.pos[i] - graph.pos[j])
                    incoming.append((colours[k, j], dot_product))
            following[j, i] = (colours[j, i], multiset(incoming))
        return following

    def graph_colour(graph, colours):
        nodes = []
        for i in graph.nodes:
            nodes.append((graph.z[i], multiset(colours[j, i] for j in graph.neighbours[i])))
        return multiset(nodes)

    first, second = graphs
    if Counter(first.z) != Counter(second.z):
        return 0
    colourings = [first_colours(first), first_colours(second)]
    for iteration in range(1, iterations + 1):
        if graph_colour(first, colourings[0]) != graph_colour(second, colourings[1]):
            return iteration
        colourings = renamed([step(first, colourings[0]), step(second, colourings[1])])
    return None


def spanned_frames(vectors, group):
    """All frames that two of the vectors span, or else the vectors alone, or else zero."""
    frames = []
    for a, b in permutations(vectors, 2):
        normal = cross(a, b)
        if normal.any():
            frames.append(np.array([a, b, normal]))
            if group == "O3":
                frames.append(np.array([a, b, -normal]))
    if frames:
        return frames
    if vectors:
        return [np.array([vector]) for vector in vectors]
    return [np.zeros((1, 3), int)]


def gwl_colour(graph, root, depth, group):
    """Express the root's tree in every frame that its vectors span. That set is its orbit."""
    reached = {root}
    for _ in range(depth):
        for node in list(reached):
            reached.update(graph.neighbours[node])
    arms = graph.pos - graph.pos[root]
    distinct = set()
    for node in reached:
        distinct.add(tuple(arms[node]))
        distinct.add(tuple(graph.vectors[node]))
    distinct.discard((0, 0, 0))

    expressions = set()
    for frame in spanned_frames([np.array(vector) for vector in distinct], group):
        positions = (arms @ frame.T).tolist()
        vectors = (graph.vectors @ frame.T).tolist()
        trees = [repr((graph.z[i], positions[i], vectors[i])) for i in graph.nodes]
        for _ in range(depth):
            deeper = []
            for i in graph.nodes:
                branches = sorted(trees[j] for j in graph.neighbours[i])
                deeper.append(hash((trees[i], *branches)))
            trees = deeper
        expressions.add((tuple((frame @ frame.T).ravel()), trees[root]))
    return frozenset(expressions)


def gwl(graphs, group, iterations):
    def graph_colour(graph, depth):
        return multiset(gwl_colour(graph, node, depth, group) for node in graph.nodes)

    first, second = graphs
    if Counter(first.z) != Counter(second.z):
        return 0
    for depth in range(1, iterations + 1):
        if graph_colour(first, depth) != graph_colour(second, depth):
            return depth
    return None


def isomorphic(a, b, group):
    def shape(graph, order):
        arms = graph.pos[order] - graph.pos[order[0]]
        return orbit([*arms, *graph.vectors[order]], group)

    wanted = shape(a, list(a.nodes))
    for order in permutations(b.nodes):
        if [b.z[i] for i in order] != a.z:
            continue
        if {(order[i], order[j]) for i, j in a.edges} != b.edges:
            continue
        if shape(b, list(order)) == wanted:
            return True
    return False


def verdicts(pair, group):
    graphs = [IntegerGraph(graph) for graph in pair.graphs]
    iterations = len(graphs[0].z) + 2
    result = {
        "isomorphic": isomorphic(*graphs, group),
        "wl": node_test(graphs, neighbour_colours, iterations),
        "igwl": node_test(graphs, partial(whole_shell, group=group), iterations),
        "gwl": gwl(graphs, group, iterations),
    }
    for k in (2, 3, 4):
        sees = partial(neighbour_tuples, body_order=k, group=group)
        result[f"igwl_{k}"] = node_test(graphs, sees, iterations)
    if not graphs[0].has_vectors:
        result["directional"] = directional(graphs, iterations)
    return result


def fwl(graphs, k, iterations=8):
    def first_colours(graph):
        length_of = {}
        for (u, v), length in zip(graph.edge_index.T.tolist(), graph.edge_lengths(), strict=True):
            length_of[u, v] = length.round(6)
        colours = {}
        for nodes in product(range(len(graph)), repeat=k):
            relations = tuple((u == v, length_of.get((u, v))) for u, v in product(nodes, nodes))
            colours[nodes] = (tuple(graph.z[list(nodes)]), relations)
        return colours

    def step(graph, colours):
        following = {}
        for nodes in colours:
            replacements = []
            for w in range(len(graph)):
                with_w = tuple(colours[(*nodes[:i], w, *nodes[i + 1 :])] for i in range(k))
                replacements.append(with_w)
            following[nodes] = (colours[nodes], multiset(replacements))
        return following

    return first_difference(graphs, [first_colours(graph) for graph in graphs], step, iterations)


def nwl(graphs, t, d, iterations=8):
    networks = []
    for graph in graphs:
        network = nx.empty_graph(len(graph))
        network.add_edges_from(graph.edge_index.T.tolist())
        networks.append(network)

    def step(network, colours):
        following = {}
        for node in colours:
            hops = nx.single_source_shortest_path_length(network, node, d)
            subsets = []
            for subset in combinations(hops, t):
                degrees = [sum(network.has_edge(u, v) for v in subset) for u in subset]
                distances = [hops[u] for u in subset]
                members = [colours[u] for u in subset]
                subsets.append((multiset(degrees), multiset(distances), multiset(members)))
            following[node] = (colours[node], multiset(subsets))
        return following

    types = [dict(enumerate(graph.z.tolist())) for graph in graphs]
    return first_difference(networks, types, step, iterations)
