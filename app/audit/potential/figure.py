"""One page for one potential or several: the twist of cumulenes, and dimer curves."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from app.report.figures import plain
from app.stored import Json

COLUMNS, MOST = 4, 12  # of the dimers' panels; those with a fault come first


def potential_figure(cards: Sequence[Json]) -> Figure:
    walls = [
        (one["ok"] is not False, pair) for card in cards for pair, one in card["repulsion"].items()
    ]
    symbols = list(dict.fromkeys(pair for _, pair in sorted(walls, key=lambda one: one[0])))[:MOST]
    rows = -(-len(symbols) // COLUMNS)
    height = 3.9 + 2.9 * rows
    figure = Figure(figsize=(11, height))
    grid = figure.add_gridspec(
        1 + rows, COLUMNS, height_ratios=[1.25] + [1] * rows, hspace=0.42, wspace=0.42
    )
    _twists(figure.add_subplot(grid[0, :2]), cards)
    _turn(figure.add_subplot(grid[0, 2:]), cards)
    for place, symbol in enumerate(symbols):
        axes = figure.add_subplot(grid[1 + place // COLUMNS, place % COLUMNS])
        _dimer(axes, cards, symbol)
        axes.set_ylabel("" if place % COLUMNS else "eV above separate atoms")
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
        axes.minorticks_off()
        axes.tick_params(labelsize=8)
    return figure


def _twists(axes: Axes, cards: Sequence[Json]) -> None:
    for number, card in enumerate(cards):
        twists, colour = card["reach"]["twists"], f"C{number}"
        lengths, noise = ([one[key] for one in twists] for key in ("length", "noise"))
        sizes = np.maximum([np.ptp(one["energies"]) for one in twists], noise)
        axes.plot(
            lengths, sizes, "o-", color=colour, markersize=4, label=f" {plain(card['model'])}"
        )
        axes.fill_between(lengths, 1e-20, 10 * np.array(noise), color=colour, alpha=0.08, lw=0)
    if real := _with_reference(cards):
        twists = [one for one in real["reach"]["twists"] if one["reference"]]
        sizes = [np.ptp(one["reference"]) for one in twists]
        axes.plot(
            [one["length"] for one in twists], sizes, "k--", label=f" {plain(real['reference'])}"
        )
    least = min((one["noise"] for card in cards for one in card["reach"]["twists"]), default=1e-8)
    axes.set(yscale="log", xlabel="H to H along the chain, Å", ylabel="eV")
    axes.set_ylim(bottom=least / 3)
    axes.yaxis.set_major_formatter("{x:g}")
    axes.set_title("A cumulene's twist (shaded: lost in the noise)", loc="left", fontsize=10)
    axes.legend(frameon=False, fontsize=8, loc="center right")


def _turn(axes: Axes, cards: Sequence[Json]) -> None:
    """The shortest cumulene that some potential is blind to."""
    twists = [one for card in cards for one in card["reach"]["twists"]]
    if not twists:
        return
    blind = [one for one in twists if not one["seen"]] or twists[-1:]
    formula = min(blind, key=lambda one: one["length"])["formula"]
    for number, card in enumerate(cards):
        for one in (one for one in card["reach"]["twists"] if one["formula"] == formula):
            angles = np.linspace(0, 90, len(one["energies"]))
            axes.plot(angles, one["energies"], "o-", color=f"C{number}", markersize=4)
            if one["reference"] and card is _with_reference(cards):
                axes.plot(angles, one["reference"], "k--")
    axes.set(xlabel="twist in degrees", ylabel="eV above flat", xticks=[0, 45, 90])
    axes.set_title(f"The twist of {formula}", loc="left", fontsize=10)


def _dimer(axes: Axes, cards: Sequence[Json], symbol: str) -> None:
    for number, card in enumerate(cards):
        if symbol in card["dimers"]:
            energies = np.array(card["dimers"][symbol], float)
            axes.plot(card["dimers"]["distances"], energies, color=f"C{number}", lw=1.2)
    axes.axhline(0, color="0.7", lw=0.5, zorder=0)
    axes.set_yscale("symlog", linthresh=10, linscale=2)
    low, high = axes.get_ylim()
    axes.set(xlim=(0, 6.5), ylim=(max(low, -2e4), min(high, 2e3)), xlabel="Å")
    if max(-low, high) < 20:  # where the scale is linear
        axes.yaxis.set_major_locator(MaxNLocator(4))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.set_title(symbol if "-" in symbol else f"{symbol}₂", loc="left", fontsize=10)


def _with_reference(cards: Sequence[Json]) -> Json | None:
    return next((card for card in cards if card["reference"]), None)
