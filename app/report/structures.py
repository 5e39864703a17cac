"""The structures that go with a finding, turned so that a reader can compare them by eye."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.spatial.distance import pdist

from app.geometry.graph import Array, Graph, Pair, lengths
from app.geometry.lattice import reduced
from app.geometry.motion import displaced, rotated, rotation_about
from app.geometry.neighbours import DEFAULT_CUTOFF, connect
from app.geometry.pieces import boxed_molecule, pieces
from app.oracle.bound import Bound, verdicts_for
from app.oracle.colouring import differing_atoms
from app.oracle.matching.moves import smallest_move
from app.report.blocks import Arrows, Structure, Structures
from app.report.superposition import least_motion, superposition, surroundings
from app.report.wording import forms_in

MAX_NODES_LAID_OUT = 400  # by their distances; more go on a circle
TILTS = [  # of the widest side, so that depth shows; the first is the usual one
    rotation_about([1, 0, 0], forwards) @ rotation_about([0, 1, 0], sideways)
    for forwards in (25, 10, 40, -25, -10, -40)
    for sideways in (15, 30)
]
SLIGHT_TILT = rotation_about([1, 0, 0], 5) @ rotation_about([0, 1, 0], 7)
MOST_UNHIDDEN = 60  # atoms; among more, some are hidden from every side
BALL = 0.6  # Å across
MOVED = 0.1  # Å; the eye does not see less
LONGEST_STEP = 2.2  # Å; longer arrows would cross the molecule
WHOLE = 400  # atoms, up to which a molecule is shown whole


def as_they_are(caption: str, graphs: Mapping[str, Graph]) -> Structures:
    """All are seen from the side from which the first is widest."""
    shown = [Structure(label, graph) for label, graph in graphs.items()]
    return Structures(caption, partial(from_the_widest_side, shown))


def difference(caption: str, pair: Pair, bound: Bound, labels: Sequence[str] = ()) -> Structures:
    """A pair, with rings on the atoms at which the oracle first tells its graphs apart."""
    labels = labels or forms_in(pair.about) or "AB"
    if pair.oriented:
        return as_they_are(caption, dict(zip(labels, pair.graphs, strict=True)))
    return Structures(caption, partial(_ringed, pair, bound, labels), differ=True)


def twins(
    caption: str, labels: Sequence[str], graphs: Sequence[Graph], within: float
) -> Structures:
    """Two structures that lie `within` that many Å of each other, whatever their cells."""
    return Structures(caption, partial(_overlaid, labels, graphs, within))


def motion(
    caption: str, labels: Sequence[str], graphs: Sequence[Graph], view: Array | None = None
) -> Structures:
    """A molecule before and after a move, with rings on the atoms that move.

    Args:
        caption: The move in words.
        labels: Of the two states.
        graphs: The two states, with their atoms in one order.
        view: A rotation for both. By default the first is seen from its widest side.
    """
    return Structures(caption, partial(_moved, labels, graphs, view), "the atoms that move")


def from_the_widest_side(structures: Sequence[Structure]) -> list[Structure]:
    """All get the turn that shows the first one from its widest side."""
    whole = [replace(structure, graph=unboxed(structure.graph)) for structure in structures]
    view = widest_view(whole[0].graph, _with_arrow_tips(whole[-1]))
    return [turned(structure, view) for structure in whole]


def _with_arrow_tips(structure: Structure) -> Array:
    """The atoms, and a point along each ringed one's arrow, which must not point at the reader."""
    points = [structure.graph.pos]
    marked = list(structure.marked)
    for arrows in structure.arrows[:1]:
        vectors = np.nan_to_num(arrows.vectors[marked]).astype(float)
        steps = BALL * vectors / lengths(vectors).clip(min=1e-12)[:, None]
        points.append(structure.graph.pos[marked] + steps)
    return np.vstack(points)


def turned_alike(
    labels: Sequence[str], graphs: Sequence[Graph], marked: Sequence[Sequence[int]] | None = None
) -> list[Structure]:
    """The second graph is turned, and never mirrored, so that most of it lies on the first."""
    first, second = map(Structure, labels, map(unboxed, graphs), marked or ((), ()))
    if not first.graph.has_positions:
        return [first, second]
    centre = middle_of(first)
    placement = superposition(first.graph, second.graph, centre)
    view = widest_view(first.graph, second.graph.pos @ placement.rotation)
    return [
        turned(replace(first, centre=centre), view),
        turned(replace(second, centre=placement.of(centre)), view @ placement.rotation.T),
    ]


def middle_of(structure: Structure) -> Array:
    """Of the part to show. Where that is not all, it must hold a ring."""
    graph = structure.graph
    if len(structure.marked) and (graph.periodic or len(graph) > WHOLE):
        return graph.pos[structure.marked[0]]
    return graph.pos[0] if graph.periodic else graph.pos.mean(axis=0)


def turned(structure: Structure, rotation: Array) -> Structure:
    arrows = [replace(each, vectors=each.vectors @ rotation.T) for each in structure.arrows]
    centre = None if structure.centre is None else rotation @ structure.centre
    graph = rotated(structure.graph, rotation)
    return replace(structure, graph=graph, centre=centre, arrows=arrows)


def unboxed(graph: Graph) -> Graph:
    """A molecule in a periodic box is shown whole, and without its images."""
    if not graph.periodic:
        return graph
    near = connect(graph, DEFAULT_CUTOFF)
    molecule = boxed_molecule(graph, near, pieces(near))
    return graph if molecule is None else molecule


def _ringed(pair: Pair, bound: Bound, labels: Sequence[str]) -> list[Structure]:
    atoms = differing_atoms(verdicts_for(pair, bound))
    return turned_alike(labels, bound.as_seen(pair).graphs, atoms)


def _moved(labels: Sequence[str], graphs: Sequence[Graph], view: Array | None) -> list[Structure]:
    before, after = map(unboxed, graphs)
    drift = least_motion(before.pos, after.pos)
    after = rotated(displaced(after, -drift.shift), drift.rotation.T)
    steps = after.pos - before.pos
    has_moved = lengths(steps) > MOVED
    atoms = np.flatnonzero(has_moved).tolist()
    centre = before.pos.mean(axis=0)
    arrows = []
    if lengths(steps).max() <= LONGEST_STEP:
        arrows.append(Arrows("where they go", steps * has_moved[:, None]))
    if view is None:
        view = widest_view(before, after.pos)
    return [
        turned(Structure(labels[0], before, atoms, centre, arrows), view),
        turned(Structure(labels[1], after, atoms, centre), view),
    ]


def _overlaid(labels: Sequence[str], graphs: Sequence[Graph], within: float) -> list[Structure]:
    graphs = [unboxed(graph) for graph in graphs]
    if len(graphs[0]) < len(graphs[1]):
        return _overlaid(labels[::-1], graphs[::-1], within)[::-1]
    large, small = graphs
    move = smallest_move(large, small, "SO3", within)
    if move is None:
        return turned_alike(labels, graphs)
    left, _, right = np.linalg.svd(move.deformation)  # whose product is its rotation
    view = widest_view(small)
    return [
        turned(Structure(labels[0], large, centre=large.pos[0]), view @ (left @ right).T),
        turned(Structure(labels[1], small, centre=small.pos[move.mapping[0]]), view),
    ]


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


def widest_view(graph: Graph, partner: Array | None = None) -> Array:
    """A rotation that turns the graph's widest side to the viewer. It keeps handedness.

    Args:
        graph: A small molecule is also tilted so that its atoms hide each other least. A bulk
            crystal has no widest side, and is seen down a row of its atoms.
        partner: `[points, 3]` that will be seen through the same rotation, and should show too.
    """
    if not graph.has_positions:
        return np.eye(3)
    if len(graph.lattice) == 3 and _is_bulk(graph):
        return SLIGHT_TILT @ _down_a_row(reduced(graph.lattice))
    centred = np.vstack([graph.pos - graph.pos.mean(axis=0), 10 * graph.lattice])
    axes = np.linalg.eigh(centred.T @ centred)[1].T[::-1]
    axes[2] *= np.linalg.det(axes)
    clouds = [graph.pos] if partner is None else [graph.pos, partner]
    if graph.periodic or max(map(len, clouds)) > MOST_UNHIDDEN:
        return TILTS[0] @ axes
    views = [tilt @ axes for tilt in TILTS]
    return min(views, key=lambda view: round(sum(_hidden(pos @ view.T) for pos in clouds), 6))


def _is_bulk(graph: Graph) -> bool:
    """Whether the atoms around one spread in all directions, unlike those of a sheet or a wire."""
    _, offsets = surroundings(graph, graph.pos[0], MOST_UNHIDDEN)
    thinnest, _, thickest = np.linalg.eigvalsh(np.cov(offsets.T))
    return bool(thinnest > thickest / 4)


def _down_a_row(lattice: Array) -> Array:
    """Along the shortest cell vector, where a stacking shows. The longest one points up."""
    shortest, _, longest = lattice
    towards = shortest / lengths(shortest)
    right = np.cross(longest, towards)
    right /= lengths(right)
    return np.array([right, np.cross(towards, right), towards])


def _hidden(pos: Array) -> float:
    """How much the balls cover each other, seen along z."""
    return float(np.square(np.maximum(BALL - pdist(pos[:, :2]), 0)).sum())
