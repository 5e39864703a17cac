"""A pair of graphs, coloured by GWL, or by WL if they have no positions."""

from dataclasses import replace

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from app.geometry.graph import Array, Graph, Pair
from app.oracle.colouring import surplus_nodes
from app.oracle.colours.hashing import numbered
from app.report.figures import plain
from app.report.structures import laid_out, widest_view

MAX_EDGES_DRAWN = 6_000


def pair_picture(pair: Pair, colours: Array, depth: int) -> Figure:
    test = "GWL" if pair.has_positions else "WL"
    if not pair.has_positions:
        pair = replace(pair, graphs=(laid_out(pair.graphs[0]), laid_out(pair.graphs[1])))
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
            widest_view(pair.graphs[0 if pair.oriented else side]),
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
