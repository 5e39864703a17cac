"""A scan's plots: what repeats, where the neighbours are, and what each cutoff does."""

from collections.abc import Mapping, Sequence

import numpy as np

from app.geometry.graph import Array
from app.oracle.hierarchy import TESTS
from app.report.blocks import State
from app.report.plots import COLOURS, Axis, Bars, Guide, Line, Marker, Plot, Series
from app.scan.expressivity.report import SHOWN_TESTS
from app.scan.expressivity.result import AtCutoff
from app.scan.result import Scan

MOST_STEPS = 500  # of the curve of leaks; the eye sees no more


def scan_plots(scan: Scan) -> list[Plot]:
    """The plots of a scan. One that would be empty, or a single point, is left out."""
    plots = []
    if scan.near_repeats:
        plots.append(_leaks(scan))
    elif scan.near_duplicates and scan.test_frames is None:
        plots.append(_repeats(scan))
    plots.append(_distances(scan))
    summaries = sorted(scan.by_cutoff, key=lambda summary: summary["cutoff"])
    if len(summaries) > 1:
        plots.append(_pieces(summaries))
        plots.append(_hops(summaries))
        if scan.label:
            plots.append(_floors(summaries, scan.label, scan.label_unit))
        else:
            plots.append(_colliding_frames(summaries))
    return plots


def _leaks(scan: Scan) -> Plot:
    """How many test frames lie within each distance of a training frame."""
    leak_distances = [leak["distance"] for leak in scan.near_repeats or []]
    leaks = len(leak_distances)
    distance_at_count = np.sort([0.0, *leak_distances])
    counts = np.unique(np.linspace(0, leaks, MOST_STEPS).round().astype(int))
    edges = np.append(distance_at_count[counts], scan.within)
    total = scan.test_frames or 1
    return Plot(
        f"{leaks:,} of {total:,} test frames are close to a training frame",
        Axis("distance to the nearest training frame (Å)", (0, scan.within)),
        Axis("test frames this close", (0, 1.05 * total), is_count=True),
        [_staircase(edges, counts), Guide(y=total, name="all test frames")],
    )


def _repeats(scan: Scan) -> Plot:
    counts = [count["frames"] for count in scan.near_counts]
    repeating = sum(len(group) for group in scan.near_duplicates)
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
    top = 1.05 * density.max(initial=0) or 1
    first_cutoff, *further_cutoffs = _cutoffs(scan.by_cutoff)
    guides = [Guide(x=first_cutoff, name="cutoff")]
    guides += [Guide(x=cutoff) for cutoff in further_cutoffs]
    return Plot(
        "Distances between atoms",
        Axis("distance (Å)", (0, 1.03 * edges[-1])),
        Axis("neighbours of an atom, per Å", (0, top)),
        [_staircase(edges, density, is_filled=True), *guides],
    )


def _pieces(summaries: list[AtCutoff]) -> Plot:
    percentages = [100 * summary["share_in_pieces"] for summary in summaries]
    y_axis = Axis("% of the frames", _from_zero(max(10, *percentages)))
    curve = Series(_cutoffs(summaries), percentages, marker=Marker.CIRCLE)
    return Plot("Frames that fall into pieces", _cutoff_axis(summaries), y_axis, [curve])


def _hops(summaries: list[AtCutoff]) -> Plot:
    median = [summary["hops"]["median"] for summary in summaries]
    most = [summary["hops"]["max"] for summary in summaries]
    y_axis = Axis("hops", _from_zero(max(1, *most)), is_count=True)
    curves = _two_curves(summaries, {"median": median, "most": most})
    return Plot("Hops across a frame", _cutoff_axis(summaries), y_axis, curves)


def _floors(summaries: list[AtCutoff], label: str, unit: str | None) -> Plot:
    floors = {}
    for test in SHOWN_TESTS:
        floors[TESTS[test].name] = [summary["rmse_floors"][test] or 0 for summary in summaries]
    y_axis = Axis(unit or label, _limits_of(floors))
    curves = _two_curves(summaries, floors)
    return Plot(f"RMSE floor on {label}", _cutoff_axis(summaries), y_axis, curves)


def _colliding_frames(summaries: list[AtCutoff]) -> Plot:
    counts = {}
    for test in SHOWN_TESTS:
        counts[TESTS[test].name] = [summary["colliding_frames"][test] for summary in summaries]
    y_axis = Axis("frames", _limits_of(counts), is_count=True)
    curves = _two_curves(summaries, counts)
    return Plot("Frames that collide", _cutoff_axis(summaries), y_axis, curves)


def _staircase(edges: Array, heights: Array, is_filled: bool = False) -> Series:
    """A curve that is level at each height, from one edge to the next."""
    return Series(np.repeat(edges, 2)[1:-1], np.repeat(heights, 2), is_filled=is_filled)


def _two_curves(summaries: list[AtCutoff], values: Mapping[str, Sequence[float]]) -> list[Series]:
    """The second is open and dashed, since the two often coincide."""
    first, second = values
    cutoffs = _cutoffs(summaries)
    return [
        Series(cutoffs, values[first], first, marker=Marker.CIRCLE),
        Series(cutoffs, values[second], second, COLOURS[1], Line.DASHED, Marker.SQUARE),
    ]


def _cutoffs(summaries: list[AtCutoff]) -> list[float]:
    return [summary["cutoff"] for summary in summaries]


def _cutoff_axis(summaries: list[AtCutoff]) -> Axis:
    return Axis("cutoff (Å)", ticks=_cutoffs(summaries))


def _limits_of(curves: Mapping[str, Sequence[float]]) -> tuple[float, float]:
    highest = max(max(values) for values in curves.values())
    return _from_zero(highest or 1)


def _from_zero(highest: float) -> tuple[float, float]:
    """The limits of an axis, with room for a marker at either end."""
    return -0.04 * highest, 1.15 * highest
