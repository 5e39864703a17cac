"""A pair of graphs, coloured by GWL, or by WL if they have no positions."""

from dataclasses import replace

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from app.geometry.graph import Array, Graph, Pair
from app.geometry.motion import rotation_about
from app.oracle.colours.hashing import numbered
from app.oracle.compare.comparison import surplus_nodes
from app.report.figures import plain

MAX_EDGES_DRAWN = 6_000
MAX_NODES_LAID_OUT = 400  # by their distances; more go on a circle
TILT = rotation_about([1, 0, 0], 25) @ rotation_about([0, 1, 0], 15)  # so no node hides another


def pair_picture(pair: Pair, colours: Array, depth: int) -> Figure:
    test = "GWL" if pair.has_positions else "WL"
    if not pair.has_positions:
        pair = replace(pair, graphs=(_laid_out(pair.graphs[0]), _laid_out(pair.graphs[1])))
    figure = Figure(figsize=(9, 4.4), layout="constrained")
    size, numbers = len(pair.graphs[0]), numbered(colours)
    count = numbers.max() + 1
    few = colormaps["tab10" if count <= 10 else "tab20"]
    paints = np.split(few(numbers) if count <= 20 else colormaps["turbo"](numbers / count), [size])
    ringed = surplus_nodes(colours, size)
    panels = figure.subplots(1, 2)
    for side, (axes, graph) in enumerate(zip(panels, pair.graphs, strict=True)):
        _draw(
            axes,
            graph,
            _view(pair.graphs[0 if pair.oriented else side]),
            paints[side],
            ringed[side],
        )
        axes.set_title("AB"[side], fontsize=11)
    limits = np.abs([[*axes.get_xlim(), *axes.get_ylim()] for axes in panels]).max(axis=0)
    width = limits.max()
    height = max(limits[2:].max(), 0.4 * width)
    for axes in panels:
        axes.set(xlim=(-width, width), ylim=(-height, height), aspect="equal")
    figure.set_figheight(1.0 + 4.2 * height / width)
    note = "ringed nodes have a colour that is commoner in their own graph"
    if sum(map(len, ringed)) == len(colours):
        note = "the two graphs share no colour"
    figure.suptitle(f"{plain(pair.name)}: {test} colours at iteration {depth}")
    figure.supxlabel(note if any(ringed) else "both graphs have the same colours", fontsize=9)
    return figure


def pixels(figure: Figure) -> Array:
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[:, :, :3]


def _laid_out(graph: Graph) -> Graph:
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
    return replace(graph, pos=np.array([(*places[node], 0) for node in drawn]))


def _view(graph: Graph) -> Array:
    """A rotation that turns the graph's widest side to the viewer. It keeps handedness."""
    centred = graph.pos - graph.pos.mean(axis=0)
    axes = np.linalg.eigh(centred.T @ centred)[1].T[::-1]
    axes[2] *= np.linalg.det(axes)
    return TILT @ axes if graph.has_positions else axes


def _draw(axes: Axes, graph: Graph, view: Array, paint: Array, ringed: list[int]) -> None:
    points = (graph.pos - graph.pos.mean(axis=0)) @ view.T
    if graph.edge_index.shape[1] <= MAX_EDGES_DRAWN:
        # Each direction draws its own half, so a periodic edge points out of the cell.
        start = points[graph.edge_index[0]]
        halves = np.stack([start, start + graph.edge_vectors() @ view.T / 2], axis=1)[:, :, :2]
        axes.add_collection(LineCollection(list(halves), colors="0.7", linewidths=1, zorder=1))
    area, far_first = np.clip(3000 / len(graph), 6, 220), np.argsort(points[:, 2])
    x, y = points[:, 0], points[:, 1]
    axes.scatter(x[far_first], y[far_first], area, paint[far_first], ec="white", lw=0.4, zorder=2)
    if len(ringed) < len(graph) or len(graph) < 100:
        axes.scatter(x[ringed], y[ringed], 2.2 * area, "none", ec="black", zorder=3)
    if graph.vectors is not None:
        for point, arrow in zip(points, 0.5 * graph.vectors @ view.T, strict=True):
            axes.arrow(
                *point[:2], *arrow[:2], width=0.015 * bool(arrow.any()), color="0.2", zorder=4
            )
    axes.margins(0.12)
    axes.set_axis_off()
