"""A report card as one figure."""

import textwrap
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from app.report.audit_text import ANSWERS, facts, heading, symmetries, training_outcome
from app.report.figures import BAD, GOOD, NEUTRAL, WEAK, plain
from app.report.leaderboard import suite_bars

if TYPE_CHECKING:
    from app.experiments.audit.card import Card

PRECISIONS = {"error": "float64", "error_float32": "float32", "error_bf16": "bf16"}
SMALLEST = 1e-17  # where an error of zero is drawn


def card_figure(card: "Card") -> Figure:
    figure = Figure(figsize=(11.5, 8.6), layout="constrained")
    panels = figure.subplot_mosaic("SP;FP;CA", width_ratios=(1, 1.15), height_ratios=(1.1, 1.75, 1))
    _symmetry(panels["S"], card)
    _facts(panels["F"], card)
    _chains(panels["C"], card)
    _pairs(panels["P"], card)
    _suite(panels["A"], card)
    figure.suptitle(plain(heading(card)), fontsize=13)
    closing = " ".join([*card.violations, *card.warnings, card.summary])
    figure.supxlabel(plain(textwrap.fill(closing, 150)), fontsize=9)
    return figure


def _symmetry(axes: Axes, card: "Card") -> None:
    checks = symmetries(card)
    for (key, name), marker in zip(PRECISIONS.items(), "osD", strict=True):
        errors = np.array([getattr(check, key) for check in checks.values()], dtype=float)
        axes.plot(np.maximum(errors, SMALLEST), list(checks), marker, label=name, markersize=5)
    for y, check in enumerate(checks.values()):
        fill = GOOD if check.ok else BAD if check.declared else NEUTRAL
        axes.axhspan(y - 0.45, y + 0.45, color=fill, alpha=0.6, lw=0, zorder=0)
    axes.set(xscale="log", xlim=(SMALLEST / 5, 10), ylim=(len(checks) - 0.5, -0.5))
    axes.set_title("Relative error", loc="left", fontsize=10)
    _legend_above(axes, handletextpad=0)
    axes.tick_params(labelsize=8)


def _facts(axes: Axes, card: "Card") -> None:
    fills = {True: GOOD, False: BAD, None: NEUTRAL}
    rows = [([name, value], ["white", fills[ok]]) for name, value, ok in facts(card)]
    _grid(axes, rows, [0.45, 0.55])


def _chains(axes: Axes, card: "Card") -> None:
    chains = card.min_layers
    ks, layers = list(map(int, chains)), np.array([row.layers for row in chains.values()], float)
    axes.step(
        ks,
        np.array([row.gwl for row in chains.values()], float),
        where="mid",
        color="0.5",
        label="GWL",
    )
    missing = "none found" if all(row.reliable for row in chains.values()) else "unreliable"
    axes.plot(ks, layers, "o", label="this model" + f" ({missing})" * bool(np.isnan(layers).all()))
    axes.set(ylim=(0.4, 8.6), xticks=ks, xlabel="k")
    axes.set_title("Fewest layers that separate k-chains", loc="left", fontsize=10)
    axes.legend(frameon=False, fontsize=8, loc="upper left", ncols=2)
    axes.tick_params(labelsize=8)


def _pairs(axes: Axes, card: "Card") -> None:
    trained = any(training_outcome(pair) for pair in card.pairs.values())
    rows = [(["pair", "bound allows", "separated", "trained"], ["white"] * 4)]
    for name, pair in card.pairs.items():
        allowed, separated = pair.oracle.distinguishable, pair.separated
        texts = [plain(name[-26:]), ANSWERS[allowed], ANSWERS[separated], training_outcome(pair)]
        rows.append((texts, ["white", "white", _fill(allowed, separated), "white"]))
    widths = [0.27, 0.18, 0.15, 0.4] if trained else [0.4, 0.3, 0.3]
    _grid(axes, [(texts[: len(widths)], fills[: len(widths)]) for texts, fills in rows], widths)


def _suite(axes: Axes, card: "Card") -> None:
    suite_bars(axes, dict(card.suite))
    axes.set_title("Pairs of the suite", loc="left", fontsize=10)
    _legend_above(axes, columnspacing=1)


def _legend_above(axes: Axes, **spacing: float) -> None:
    axes.legend(
        ncols=3, frameon=False, fontsize=8, loc="lower right", bbox_to_anchor=(1, 0.95), **spacing
    )


def _fill(allowed: bool, separated: bool | None) -> str:
    if separated:
        return GOOD if allowed else BAD
    return WEAK if allowed or separated is None else NEUTRAL


def _grid(axes: Axes, rows: list[tuple[list[str], list[str]]], widths: list[float]) -> None:
    texts, fills = zip(*rows, strict=True)
    table = axes.table(list(texts), list(fills), "left", widths, bbox=(0, 0, 1, 1))  # type: ignore[arg-type]
    table.auto_set_font_size(False)
    table.set_fontsize(9)
    for cell in table.get_celld().values():
        cell.set_edgecolor("white")
        cell.PAD = 0.04
    axes.set_axis_off()
