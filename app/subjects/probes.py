"""The graphs that several sections try a model on."""

from dataclasses import replace

import numpy as np

from app.geometry.graph import Graph, Pair
from app.geometry.motion import scaled
from app.geometry.neighbours import connect
from app.subjects.network import NetworkSubject

LATTICE = [(2.4, 0.1, 0), (0.3, 2.6, 0.2), (0, 0.4, 2.8)]
BETWEEN_BONDS = 1.8  # Å; longer than the probes' bonds, and shorter than their other pairs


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


def generic_crystals() -> list[Graph]:
    """The first atoms of the generic graphs, in a skewed cell that is smaller than two bonds."""
    cells = (Graph.from_arrays(g.z[:3], g.pos[:3], lattice=LATTICE) for g in generic_graphs())
    return [connect(cell, 2.2) for cell in cells]


def with_bonds_alone(pair: Pair, subject: NetworkSubject) -> Pair:
    """For a model with a neighbour list of its own, at the size where that finds only the bonds."""
    if subject.bound.cutoff is None:
        return pair
    first, second = (scaled(graph, subject.bound.cutoff / BETWEEN_BONDS) for graph in pair.graphs)
    return replace(pair, graphs=(first, second))
