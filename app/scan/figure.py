"""A scan as one figure: what repeats, where the neighbours are, and what each cutoff does."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from app.oracle.hierarchy import TESTS
from app.report.figures import plain
from app.scan.expressivity.report import SHOWN_TESTS
from app.scan.result import Scan


def scan_figure(scan: Scan) -> Figure:
    figure = Figure(figsize=(11, 6.2), layout="constrained")
    panels = figure.subplot_mosaic("RRRDDD;PPHHFF")
    _repeats(panels["R"], scan)
    _distances(panels["D"], scan)
    rows = sorted(scan.by_cutoff, key=lambda row: row["cutoff"])
    cutoffs = [row["cutoff"] for row in rows]
    panels["P"].plot(cutoffs, [row["share_in_pieces"] for row in rows], "o-", clip_on=False)
    panels["P"].yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    panels["P"].set_ylim(0, max(0.1, 1.1 * max(row["share_in_pieces"] for row in rows)))
    panels["H"].plot(cutoffs, [row["hops"]["median"] for row in rows], "o-", label="median")
    panels["H"].plot(cutoffs, [row["hops"]["max"] for row in rows], "s--", label="most", mfc="none")
    panels["H"].yaxis.set_major_locator(MaxNLocator(integer=True))
    panels["H"].set_ylim(0, 1 + max(row["hops"]["max"] for row in rows))
    panels["H"].legend(frameon=False)
    titles = {"P": "Frames that fall into pieces", "H": "Hops across a frame"}
    titles["F"] = _floors(panels["F"], scan)
    for key, title in titles.items():
        panels[key].set(xticks=cutoffs, xlabel="cutoff (Å)")
        panels[key].set_title(title, loc="left")
    for axes in panels.values():
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def _repeats(axes: Axes, scan: Scan) -> None:
    if scan.near_repeats is not None and scan.within:
        distances = np.sort([repeat["distance"] for repeat in scan.near_repeats])
        counts = np.arange(1, len(distances) + 1)
        axes.step([0, *distances, scan.within], [0, *counts, len(counts)], where="post")
        axes.set(xlim=(0, scan.within), ylim=(0, 1.05 * (scan.test_frames or 1)))
        axes.axhline(scan.test_frames or 0, color="0.5", linestyle=":")
        axes.set(xlabel="distance to the nearest training frame (Å)", ylabel="test frames")
        axes.xaxis.set_major_locator(MaxNLocator(4))
        title = (
            f"{len(distances):,} of {scan.test_frames:,} test frames are close to a training frame"
        )
    else:
        steps = [f"{count['within']:g} Å" for count in scan.near_counts]
        axes.bar_label(axes.bar(steps, [count["frames"] for count in scan.near_counts], 0.5))
        axes.set(xlabel="another frame lies within", ylabel="frames", ylim=(0, 1.1 * scan.frames))
        title = f"{sum(map(len, scan.near_duplicates)):,} of {scan.frames:,} frames repeat another"
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.set_title(title, loc="left")


def _distances(axes: Axes, scan: Scan) -> None:
    width, neighbours = scan.distances["bin_width"], np.array(scan.distances["neighbours"])
    axes.stairs(neighbours / width, width * np.arange(len(neighbours) + 1), fill=True)
    for row in scan.by_cutoff:
        axes.axvline(row["cutoff"], color="0.3", linestyle="--", linewidth=1)
    axes.set(xlabel="distance (Å)", ylabel="neighbours of an atom, per Å")
    axes.set_xlim(0, 1.03 * width * len(neighbours))
    axes.set_title("Distances between atoms, and the cutoffs", loc="left")


def _floors(axes: Axes, scan: Scan) -> str:
    """Without a label, the frames that collide. Returns the title."""
    rows, highest = sorted(scan.by_cutoff, key=lambda row: row["cutoff"]), 0.0
    for test, style in zip(SHOWN_TESTS, ("o-", "s--"), strict=True):
        values = [
            (row["rmse_floors"][test] if scan.label else row["colliding_frames"][test]) or 0
            for row in rows
        ]
        cutoffs, highest = [row["cutoff"] for row in rows], max(highest, *values)
        axes.plot(cutoffs, values, style, label=TESTS[test].name, mfc="none", clip_on=False)
    axes.set_ylim(0, 1.3 * highest or 1)
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=not scan.label))
    axes.legend(frameon=False, ncols=2)
    if not scan.label:
        return "Frames that collide"
    unit = f" ({scan.label_unit})" if scan.label_unit else ""
    return f"RMSE floor on {plain(scan.label)}{unit}"
