"""The structures that go with a finding, turned so that a reader can compare them by eye."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.spatial import cKDTree

from app.geometry.graph import Array, Graph, Pair
from app.geometry.motion import best_rotation, rotated, rotation_about
from app.oracle.bound import Bound, verdicts_for
from app.oracle.colouring import differing_atoms
from app.oracle.matching.moves import smallest_move
from app.report.blocks import Structure, Structures

MAX_NODES_LAID_OUT = 400  # by their distances; more go on a circle
TILT = rotation_about([1, 0, 0], 25) @ rotation_about([0, 1, 0], 15)  # so no node hides another


def as_they_are(caption: str, graphs: Mapping[str, Graph]) -> Structures:
    """All are seen from the side from which the first is widest."""
    view = widest_view(next(iter(graphs.values())))
    shown = [Structure(label, rotated(graph, view)) for label, graph in graphs.items()]
    return Structures(caption, shown.copy)


def difference(caption: str, pair: Pair, bound: Bound, labels: Sequence[str] = "AB") -> Structures:
    """A pair, with rings on the atoms at which the oracle first tells its graphs apart."""
    if pair.oriented:
        return as_they_are(caption, dict(zip(labels, pair.graphs, strict=True)))
    return Structures(caption, partial(_ringed, pair, bound, labels))


def twins(
    caption: str, labels: Sequence[str], graphs: Sequence[Graph], within: float
) -> Structures:
    """Two structures that lie `within` that many Å of each other, whatever their cells."""
    return Structures(caption, partial(_overlaid, labels, graphs, within))


def turned_alike(
    labels: Sequence[str], graphs: Sequence[Graph], marked: Sequence[Sequence[int]] | None = None
) -> list[Structure]:
    """The second graph is turned, and never mirrored, to look most like the first."""
    first, second = (rotated(graph, widest_view(graph)) for graph in graphs)
    target, pos = (graph.pos - graph.pos.mean(axis=0) for graph in (first, second))
    turns = [np.diag(signs) for signs in ((1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1))]
    turns = [TILT @ turn @ TILT.T for turn in turns]
    if len(pos) == len(target):
        turns.append(best_rotation(pos, target, 1))
    tree = cKDTree(target)
    turn = min(turns, key=lambda turn: tree.query(pos[:1000] @ turn.T)[0].sum())
    if first.periodic:  # two crystals most often share their axes
        turn = widest_view(graphs[0]) @ widest_view(graphs[1]).T
    shown = first, rotated(second, turn) if second.has_positions else second
    return list(map(Structure, labels, shown, marked or ((), ())))


def _ringed(pair: Pair, bound: Bound, labels: Sequence[str]) -> list[Structure]:
    atoms = differing_atoms(verdicts_for(pair, bound))
    return turned_alike(labels, bound.as_seen(pair).graphs, atoms)


def _overlaid(labels: Sequence[str], graphs: Sequence[Graph], within: float) -> list[Structure]:
    order = sorted((0, 1), key=lambda side: -len(graphs[side]))
    large, small = (graphs[side] for side in order)
    if (move := smallest_move(large, small, "SO3", within)) is None:
        return turned_alike(labels, graphs)
    left, _, right = np.linalg.svd(move.deformation)
    view = widest_view(small)
    turned = rotated(large, view @ (left @ right).T), rotated(small, view)
    centres: list[Array] = [turned[0].pos[0], turned[1].pos[move.mapping[0]]]
    return [Structure(labels[order[i]], turned[i], (), centres[i]) for i in np.argsort(order)]


def laid_out(graph: Graph) -> Graph:
    """Flat positions for a graph that has none."""
    import networkx as nx

    drawn = nx.empty_graph(len(graph))
    drawn.add_edges_from(graph.edge_index.T.tolist())
    if len(graph) > MAX_NODES_LAID_OUT:
        places = nx.circular_layout(drawn)
    else:  # parts lie next to each other, as if a short path joined them
        hops = nx.floyd_warshall_numpy(drawn)
        hops[np.isinf(hops)] = hops[np.isfinite(hops)].max() + 2
        places = nx.kamada_kawai_layout(
            drawn, dist={i: dict(enumerate(row)) for i, row in enumerate(hops)}
        )
    return replace(graph, pos=np.array([(*places[node], 0) for node in drawn]) * len(graph) ** 0.5)


def widest_view(graph: Graph) -> Array:
    """A rotation that turns the graph's widest side to the viewer. It keeps handedness."""
    centred = np.vstack([graph.pos - graph.pos.mean(axis=0), 10 * graph.lattice])
    axes = np.linalg.eigh(centred.T @ centred)[1].T[::-1]
    axes[2] *= np.linalg.det(axes)
    return TILT @ axes if graph.has_positions else np.eye(3)
