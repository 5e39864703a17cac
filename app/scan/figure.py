"""A scan's plots: what repeats, where the neighbours are, and what each cutoff does."""

import numpy as np

from app.oracle.hierarchy import TESTS
from app.report.blocks import State
from app.report.plots import COLOURS, Axis, Bars, Guide, Line, Marker, Plot, Series
from app.scan.expressivity.report import SHOWN_TESTS
from app.scan.expressivity.result import AtCutoff
from app.scan.result import Scan

MOST_STEPS = 500  # of the curve of leaks; the eye sees no more


def scan_plots(scan: Scan) -> list[Plot]:
    """A plot that would be empty, or one point, is left out."""
    plots = [_distances(scan)]
    if scan.near_repeats:
        plots.insert(0, _leaks(scan))
    elif scan.near_duplicates and scan.test_frames is None:
        plots.insert(0, _repeats(scan))
    rows = sorted(scan.by_cutoff, key=lambda row: row["cutoff"])
    if len(rows) > 1:
        plots += [_pieces(rows), _hops(rows), _floors(rows, scan)]
    return plots


def _leaks(scan: Scan) -> Plot:
    distances = np.sort([0.0, *(leak["distance"] for leak in scan.near_repeats or [])])
    leaks = len(distances) - 1
    counts = np.unique(np.linspace(0, leaks, MOST_STEPS).round().astype(int))
    ends = np.append(distances[counts], scan.within)
    staircase = Series(np.repeat(ends, 2)[1:-1], np.repeat(counts, 2))
    total = scan.test_frames or 1
    return Plot(
        f"{leaks:,} of {total:,} test frames are close to a training frame",
        Axis("distance to the nearest training frame (Å)", (0, scan.within)),
        Axis("test frames this close", (0, 1.05 * total), is_count=True),
        [staircase, Guide(y=total, name="all test frames")],
    )


def _repeats(scan: Scan) -> Plot:
    counts = [count["frames"] for count in scan.near_counts]
    repeating = sum(map(len, scan.near_duplicates))
    return Plot(
        f"{repeating:,} of {scan.frames:,} frames repeat another",
        Axis("frames", (0, scan.frames), is_count=True),
        Axis(rows=[f"within {count['within']:g} Å" for count in scan.near_counts]),
        [Bars(counts, [State.WEAK] * len(counts))],
        row_values=[f"{count:,}" for count in counts],
    )


def _distances(scan: Scan) -> Plot:
    width = scan.distances["bin_width"]
    density = np.array(scan.distances["neighbours"]) / width
    edges = width * np.arange(len(density) + 1)
    histogram = Series(np.repeat(edges, 2)[1:-1], np.repeat(density, 2), is_filled=True)
    first, *others = (row["cutoff"] for row in scan.by_cutoff)
    return Plot(
        "Distances between atoms",
        Axis("distance (Å)", (0, 1.03 * edges[-1])),
        Axis("neighbours of an atom, per Å", (0, 1.05 * density.max(initial=0) or 1)),
        [histogram, Guide(x=first, name="cutoff"), *(Guide(x=cutoff) for cutoff in others)],
    )


def _pieces(rows: list[AtCutoff]) -> Plot:
    shares = [100 * row["share_in_pieces"] for row in rows]
    y = Axis("% of the frames", _from_zero(max(10, *shares)))
    curve = Series(_cutoffs(rows), shares, marker=Marker.CIRCLE)
    return Plot("Frames that fall into pieces", _cutoff_axis(rows), y, [curve])


def _hops(rows: list[AtCutoff]) -> Plot:
    most = [row["hops"]["max"] for row in rows]
    curves = _two_curves(rows, {"median": [row["hops"]["median"] for row in rows], "most": most})
    y = Axis("hops", _from_zero(max(1, *most)), is_count=True)
    return Plot("Hops across a frame", _cutoff_axis(rows), y, curves)


def _floors(rows: list[AtCutoff], scan: Scan) -> Plot:
    """Without a label, the frames that collide."""
    values: dict[str, list[float]] = {}
    for test in SHOWN_TESTS:
        entries = [row["rmse_floors"] if scan.label else row["colliding_frames"] for row in rows]
        values[TESTS[test].name] = [entry[test] or 0 for entry in entries]
    limits = _from_zero(max(map(max, values.values())) or 1)
    title = "Frames that collide"
    y = Axis("frames", limits, is_count=True)
    if scan.label:
        title = f"RMSE floor on {scan.label}"
        y = Axis(scan.label_unit or scan.label, limits)
    return Plot(title, _cutoff_axis(rows), y, _two_curves(rows, values))


def _two_curves(rows: list[AtCutoff], values: dict[str, list]) -> list[Series]:
    """The second is open and dashed, since the two often coincide."""
    first, second = values
    return [
        Series(_cutoffs(rows), values[first], first, marker=Marker.CIRCLE),
        Series(_cutoffs(rows), values[second], second, COLOURS[1], Line.DASHED, Marker.SQUARE),
    ]


def _cutoffs(rows: list[AtCutoff]) -> list[float]:
    return [row["cutoff"] for row in rows]


def _cutoff_axis(rows: list[AtCutoff]) -> Axis:
    return Axis("cutoff (Å)", ticks=_cutoffs(rows))


def _from_zero(highest: float) -> tuple[float, float]:
    """With room for a marker at either end."""
    return -0.04 * highest, 1.15 * highest
