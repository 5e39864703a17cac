"""The graphs on which several measurements try a network. All lengths are in Å."""

from dataclasses import replace

import numpy as np

from app.families.orientations import SOLIDS
from app.families.shapes import circle
from app.geometry.graph import Graph, Pair
from app.geometry.motion import scaled
from app.geometry.neighbours import connect
from app.subjects.network import NetworkSubject

GRAPH_SIZES = (6, 9, 12)  # nodes
BRANCHES = 3  # at each node of the tree
RING_CLOSURE = (0, 4)  # node 4 hangs on node 1, so this edge closes a triangle
LATTICE = [(2.4, 0.1, 0), (0.3, 2.6, 0.2), (0, 0.4, 2.8)]
CRYSTAL_CUTOFF = 2.2
MOLECULE_CUTOFF = 1.5  # it finds the bonds of the symmetric molecules, and nothing else
BETWEEN_BONDS = 1.8  # longer than the probes' bonds, and shorter than their other pairs


def generic_graphs() -> list[Graph]:
    """Three branched graphs with a ring, three node types and no symmetry."""
    rng = np.random.default_rng(0)
    graphs = []
    for size in GRAPH_SIZES:
        positions = np.zeros((size, 3))
        edges = [RING_CLOSURE]
        for node in range(1, size):
            parent = (node - 1) // BRANCHES
            direction = rng.normal(size=3)
            bond_length = rng.uniform(1, 1.5)
            bond = direction * bond_length / np.linalg.norm(direction)
            positions[node] = positions[parent] + bond
            edges.append((parent, node))
        numbers = rng.choice([1, 6, 8], size)
        graphs.append(Graph.from_arrays(numbers, positions, edges))
    return graphs


def generic_crystals() -> list[Graph]:
    """The first three atoms of each generic graph, in a skewed cell smaller than two bonds."""
    crystals = []
    for graph in generic_graphs():
        crystal = Graph.from_arrays(graph.z[:3], graph.pos[:3], lattice=LATTICE)
        crystals.append(connect(crystal, CRYSTAL_CUTOFF))
    return crystals


def symmetric_molecules() -> dict[str, Graph]:
    """Molecules whose moments of inertia coincide, so that no axes can be fixed in them."""
    hexagon = np.arange(6) * 60  # degrees
    triangle = hexagon[::2]
    shapes = {  # the atomic numbers, and the positions
        "CH4": ([6, 1, 1, 1, 1], [(0, 0, 0), *(0.629 * SOLIDS["tetrahedron"])]),
        "NH3": ([7, 1, 1, 1], [(0, 0, 0), *circle(triangle, 0.94, 0.38)]),
        "C6H6": ([6] * 6 + [1] * 6, [*circle(hexagon, 1.39), *circle(hexagon, 2.48)]),
        "CO2": ([6, 8, 8], [(0, 0, 0), (0, 0, 1.16), (0, 0, -1.16)]),
    }
    molecules = {}
    for formula, (numbers, positions) in shapes.items():
        molecules[formula] = connect(Graph.from_arrays(numbers, positions), MOLECULE_CUTOFF)
    return molecules


def with_bonds_alone(pair: Pair, subject: NetworkSubject) -> Pair:
    """Scale a pair to the size at which a network's own neighbour list finds only its bonds.

    Args:
        pair: Its bonds are shorter than `BETWEEN_BONDS`, and its other distances longer.
        subject: The network. One without a cutoff takes the given edges, and the pair as it is.
    """
    if subject.bound.cutoff is None:
        return pair
    factor = subject.bound.cutoff / BETWEEN_BONDS
    first, second = pair.graphs
    return replace(pair, graphs=(scaled(first, factor), scaled(second, factor)))
