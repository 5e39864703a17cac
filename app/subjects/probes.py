"""The graphs that several sections try a model on."""

from dataclasses import replace

import numpy as np

from app.families.orientations import SOLIDS
from app.families.shapes import circle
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


def symmetric_molecules() -> dict[str, Graph]:
    """Their moments of inertia coincide, so no axes can be fixed in them."""
    ring = np.arange(6) * 60
    shapes = {
        "CH4": ([6, 1, 1, 1, 1], [(0, 0, 0), *(0.629 * SOLIDS["tetrahedron"])]),
        "NH3": ([7, 1, 1, 1], [(0, 0, 0), *circle(ring[::2], 0.94, 0.38)]),
        "C6H6": ([6] * 6 + [1] * 6, [*circle(ring, 1.39), *circle(ring, 2.48)]),
        "CO2": ([6, 8, 8], [(0, 0, 0), (0, 0, 1.16), (0, 0, -1.16)]),
    }
    return {name: connect(Graph.from_arrays(*shape), 1.5) for name, shape in shapes.items()}


def with_bonds_alone(pair: Pair, subject: NetworkSubject) -> Pair:
    """For a model with a neighbour list of its own, at the size where that finds only the bonds."""
    if subject.bound.cutoff is None:
        return pair
    first, second = (scaled(graph, subject.bound.cutoff / BETWEEN_BONDS) for graph in pair.graphs)
    return replace(pair, graphs=(first, second))
