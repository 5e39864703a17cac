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

SMALLEST = 1e-17  # where an error of zero is drawn
MARKERS = (Marker.CIRCLE, Marker.SQUARE, Marker.DIAMOND)  # of the precisions


def card_plots(card: Card) -> list[Plot]:
    scores = {axis.replace("_", " "): score for axis, score in card["suite"].items()}
    return [_symmetry(card), _chains(card), suite_bars("Pairs of the suite", scores)]


def card_figure(card: Card) -> Figure:
    """The plots with the report's facts and pairs, as a picture that stands alone."""
    figure = Figure(figsize=(13, 8.6), layout="constrained")
    panels = figure.subplot_mosaic("SSCCAA;FFFPPP", height_ratios=(1, 2))
    _tables(figure, panels, card)
    for key, plot in zip("SCA", card_plots(card), strict=True):
        draw_plot(panels[key], plot)
    return figure


def _tables(figure: Figure, panels: dict[str, Axes], card: Card) -> None:
    for block in unfolded(card.report().blocks):
        if isinstance(block, Facts):
            draw_rows(panels["F"], block.rows)
        elif isinstance(block, Table) and block.header[0] == "Pair":
            draw_rows(
                panels["P"],
                [block.header, *([str(name)[-26:], *row] for name, *row in block.rows)],
                8,
            )
    heading = f"{card['model']}, {counted(card['num_layers'], 'layer')}"
    figure.suptitle(plain(f"{heading}. Bound: {bound_phrase(card['bound'])}"), fontsize=13)
    closing = " ".join([card["summary"], *card.texts(Kind.VIOLATION), *card.texts(Kind.WARNING)])
    figure.supxlabel(plain(textwrap.fill(closing, 170)), fontsize=9)


def _symmetry(card: Card) -> Plot:
    checks = applicable(card["symmetry"])
    layers: list[Layer] = []
    for row, check in enumerate(checks.values()):
        fill = State.BAD if check.declared else State.NEUTRAL
        layers.append(Band(row - 0.45, row + 0.45, State.GOOD if check.ok else fill))
    for number, (key, name) in enumerate(PRECISIONS.items()):
        errors = np.array([getattr(check, key) for check in checks.values()], dtype=float)
        places = np.maximum(errors, SMALLEST)
        layers.append(
            Series(places, range(len(checks)), name, COLOURS[number], None, MARKERS[number])
        )
    x = Axis("relative error, logarithmic", (SMALLEST / 5, 10), is_log=True, ticks=[1e-16, 1e-8, 1])
    return Plot("How exactly it keeps each symmetry", x, Axis(rows=list(checks)), layers)


def _chains(card: Card) -> Plot:
    chains = card["min_layers"]
    ks = list(map(int, chains))
    needed = np.array([row.layers for row in chains.values()], float)
    least = np.array([row.gwl for row in chains.values()], float)
    name = "this model"
    if np.isnan(needed).all():
        is_reliable = all(row.reliable for row in chains.values())
        name += " (none found)" if is_reliable else " (unreliable)"
    return Plot(
        "Fewest layers that separate k-chains",
        Axis("k, the atoms in the chain", ticks=ks),
        Axis("layers", (0.4, 8.6), is_count=True),
        [Series(ks, least, "GWL", GREY), Series(ks, needed, name, line=None, marker=Marker.CIRCLE)],
    )
