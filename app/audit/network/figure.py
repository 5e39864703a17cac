"""A report card as one figure."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from app.audit.card import Card
from app.audit.network.symmetry import PRECISIONS, applicable
from app.report.blocks import Facts, Kind, State, Table
from app.report.figures import draw_rows, plain
from app.report.suite_bars import suite_bars
from app.report.wording import bound_phrase, counted

SMALLEST = 1e-17  # where an error of zero is drawn


def card_figure(card: Card, with_tables: bool) -> Figure:
    """`with_tables` adds the report's facts and pairs, for a picture that stands alone."""
    figure = Figure(figsize=(13, 8.6 if with_tables else 3.2), layout="constrained")
    if with_tables:
        panels = figure.subplot_mosaic("SSCCAA;FFFPPP", height_ratios=(1, 2))
        _tables(figure, panels, card)
    else:
        panels = figure.subplot_mosaic("SCA")
    _symmetry(panels["S"], card)
    _chains(panels["C"], card)
    suite_bars(panels["A"], card["suite"])
    titles = "Relative error", "Fewest layers that separate k-chains", "Pairs of the suite"
    for key, title in zip("SCA", titles, strict=True):
        panels[key].set_title(title, loc="left", fontsize=10, pad=20)
        panels[key].legend(ncols=3, frameon=False, fontsize=8, loc=(-0.02, 1), columnspacing=1)
        panels[key].tick_params(labelsize=8)
    return figure


def _tables(figure: Figure, panels: dict[str, Axes], card: Card) -> None:
    for block in card.report().blocks:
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


def _symmetry(axes: Axes, card: Card) -> None:
    checks = applicable(card["symmetry"])
    for (key, name), marker in zip(PRECISIONS.items(), "osD", strict=True):
        errors = np.array([getattr(check, key) for check in checks.values()], dtype=float)
        axes.plot(np.maximum(errors, SMALLEST), list(checks), marker, label=name, markersize=5)
    for y, check in enumerate(checks.values()):
        fill = State.GOOD if check.ok else State.BAD if check.declared else State.NEUTRAL
        axes.axhspan(y - 0.45, y + 0.45, color=fill, alpha=0.6, lw=0, zorder=0)
    axes.set(xscale="log", xlim=(SMALLEST / 5, 10), ylim=(len(checks) - 0.5, -0.5))


def _chains(axes: Axes, card: Card) -> None:
    chains = card["min_layers"]
    ks, layers = list(map(int, chains)), np.array([row.layers for row in chains.values()], float)
    axes.step(
        ks,
        np.array([row.gwl for row in chains.values()], float),
        where="mid",
        color="0.5",
        label="GWL",
    )
    missing = "none found" if all(row.reliable for row in chains.values()) else "unreliable"
    axes.plot(
        ks, layers, "o", label=f"this model ({missing})" if np.isnan(layers).all() else "this model"
    )
    axes.set(ylim=(0.4, 8.6), xticks=ks, xlabel="k")
