"""The graphs that the audit tries a model on."""

from dataclasses import replace

import numpy as np

from app.families.counterexamples import COUNTEREXAMPLES, counterexample
from app.families.kchains import kchains
from app.families.orientations import SOLIDS, polyhedra, rotsym
from app.families.shapes import chain, circle, plain
from app.geometry.graph import Graph, Pair
from app.geometry.motion import MIRROR, rotated

DEGENERATE = {
    "straight_chain": chain([(x, 0, 0) for x in range(5)]),
    "coincident_nodes": chain([(0, 0, 0), (1, 0, 0), (1, 0, 0), (1, 1, 0), (1, 0, 0)]),
    "isolated_nodes": plain([(0, 0, 0), (1, 0.2, 0), (1.3, 1, 0.4), (9, 9, 9)], [(0, 1), (1, 2)]),
    "no_edges": plain([(0, 0, 0), (9, 9, 9)], []),
}


def built_in_pairs() -> dict[str, Pair]:
    return {
        **{f"kchains_{k}": kchains(k) for k in (2, 4)},
        **{name: counterexample(name) for name in COUNTEREXAMPLES},
        **{f"rotsym_{fold}": rotsym(fold) for fold in (2, 3, 5, 10)},
        **{name: polyhedra(name) for name in SOLIDS},
    }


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


def mirror_images() -> Pair:
    graph = generic_graphs()[-1]
    return Pair((graph, rotated(graph, MIRROR)))


def stretched() -> Pair:
    return Pair((chain([(0, 0, 0), (1, 0, 0)]), chain([(0, 0, 0), (1.5, 0, 0)])))


def marked_helices(distance: int, far: int) -> Pair:
    """Two marks on a uniform helix, `distance` or `far` hops apart, and `far` from its ends.

    The pooled outputs differ only if some node hears both marks, whatever follows the pooling.
    """

    def helix(marks: list[int]) -> Graph:
        steps = np.arange(3 * far + 1)
        marked = np.isin(steps, marks)
        pos = circle(70.0 * steps) * np.where(marked, 1.3, 0.8)[:, None]
        pos[:, 2] = 0.6 * steps
        return replace(chain(pos), z=np.where(marked, 8, 6))

    return Pair((helix([far, far + distance]), helix([far, 2 * far])))


def moved_components() -> Pair:
    """Two unconnected bent chains, close together in two ways. No edge can tell them apart."""
    part, edges = np.array([(0, 0, 0), (1, 0, 0), (1.4, 1, 0)]), [(0, 1), (1, 2), (3, 4), (4, 5)]
    near, askew = np.add(part, (0, 0, 0.8)), np.add(part[:, [1, 2, 0]], (0.3, 0.4, 1.3))
    return Pair((plain([*part, *near], edges), plain([*part, *askew], edges)))


def rewired() -> Pair:
    """The same points with other edges."""
    graph = generic_graphs()[0]
    return Pair((graph, replace(chain(graph.pos), z=graph.z)))
