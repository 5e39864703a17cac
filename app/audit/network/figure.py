"""A network's card as plots, and as one picture."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from app.audit.card import Card
from app.audit.network.symmetry import PRECISIONS, applicable
from app.report.blocks import Facts, Kind, State, Table, unfolded
from app.report.figures import draw_plot, draw_rows, plain
from app.report.plots import COLOURS, GREY, Axis, Band, Layer, Marker, Plot, Series
from app.report.suite_bars import suite_bars
from app.report.wording import bound_phrase, counted

SMALLEST_ERROR = 1e-17  # where an error of zero is drawn
MARKERS = (Marker.CIRCLE, Marker.SQUARE, Marker.DIAMOND)  # of the precisions
LONGEST_NAME = 26  # characters of a pair's name that fit in its column


def card_plots(card: Card) -> list[Plot]:
    """Three plots: the errors of its symmetries, its layers on k-chains, and its suite score."""
    scores = {axis.replace("_", " "): score for axis, score in card["suite"].items()}
    return [_symmetry_plot(card), _chains_plot(card), suite_bars("Pairs of the suite", scores)]


def card_figure(card: Card) -> Figure:
    """The plots with the report's facts and pairs, as a picture that stands alone."""
    figure = Figure(figsize=(13, 8.6), layout="constrained")
    # Above are the Symmetries, the Chains and the suite's Axes, and below the Facts and the Pairs.
    panels = figure.subplot_mosaic("SSCCAA;FFFPPP", height_ratios=(1, 2))
    _draw_tables(panels["F"], panels["P"], card)
    _draw_texts(figure, card)
    for key, plot in zip("SCA", card_plots(card), strict=True):
        draw_plot(panels[key], plot)
    return figure


def _draw_tables(facts_panel: Axes, pairs_panel: Axes, card: Card) -> None:
    for block in unfolded(card.report().blocks):
        if isinstance(block, Facts):
            draw_rows(facts_panel, block.rows)
        elif isinstance(block, Table) and block.header[0] == "Pair":
            rows = [[str(name)[-LONGEST_NAME:], *cells] for name, *cells in block.rows]
            draw_rows(pairs_panel, [block.header, *rows], 8)


def _draw_texts(figure: Figure, card: Card) -> None:
    heading = f"{card['model']}, {counted(card['num_layers'], 'layer')}"
    figure.suptitle(plain(f"{heading}. Bound: {bound_phrase(card['bound'])}"), fontsize=13)
    closing = " ".join([card["summary"], *card.texts(Kind.VIOLATION), *card.texts(Kind.WARNING)])
    figure.supxlabel(plain(textwrap.fill(closing, 170)), fontsize=9)


def _symmetry_plot(card: Card) -> Plot:
    checks = applicable(card["symmetry"])
    layers: list[Layer] = []
    for row, check in enumerate(checks.values()):
        if check.ok:
            state = State.GOOD
        elif check.declared:
            state = State.BAD
        else:
            state = State.NEUTRAL
        layers.append(Band(row - 0.45, row + 0.45, state))

    rows = range(len(checks))
    for number, (key, precision) in enumerate(PRECISIONS.items()):
        errors = np.array([getattr(check, key) for check in checks.values()], dtype=float)
        errors = np.maximum(errors, SMALLEST_ERROR)
        layers.append(Series(errors, rows, precision, COLOURS[number], None, MARKERS[number]))

    limits = (SMALLEST_ERROR / 5, 10)
    x = Axis("relative error, logarithmic", limits, is_log=True, ticks=[1e-16, 1e-8, 1])
    return Plot("How exactly it keeps each symmetry", x, Axis(rows=list(checks)), layers)


def _chains_plot(card: Card) -> Plot:
    depths = card["min_layers"].values()
    chain_lengths = [int(k) for k in card["min_layers"]]
    of_the_model = np.array([depth.layers for depth in depths], float)
    of_gwl = np.array([depth.gwl for depth in depths], float)
    name = "this model"
    if np.isnan(of_the_model).all():
        if all(depth.reliable for depth in depths):
            name += " (none found)"
        else:
            name += " (unreliable)"
    return Plot(
        "Fewest layers that separate k-chains",
        Axis("k, the atoms in the chain", ticks=chain_lengths),
        Axis("layers", (0.4, 8.6), is_count=True),
        [
            Series(chain_lengths, of_gwl, "GWL", GREY),
            Series(chain_lengths, of_the_model, name, line=None, marker=Marker.CIRCLE),
        ],
    )
