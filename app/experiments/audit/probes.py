"""The graphs that several sections try a model on."""

import numpy as np

from app.geometry.graph import Graph


def generic_graphs() -> list[Graph]:
    """Branched graphs with a ring, three node types and no symmetry."""
    rng, graphs = np.random.default_rng(0), []
    for size in (6, 9, 12):
        pos, edges = np.zeros((size, 3)), [(0, 4)]
        for node in range(1, size):
            step = rng.normal(size=3)
            pos[node] = pos[(node - 1) // 3] + step * rng.uniform(1, 1.5) / np.linalg.norm(step)
            edges.append(((node - 1) // 3, node))
        graphs.append(Graph.from_arrays(rng.choice([1, 6, 8], size), pos, edges))
    return graphs
