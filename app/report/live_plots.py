"""A plot in the JSON that plotly.js draws. `page/plots.js` adds the colours of the theme."""

import html
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from app.report.blocks import State
from app.report.plots import GREY, Axis, Band, Bars, Guide, Line, Marker, Plot, Series
from app.stored import Json

DASHES = {Line.SOLID: "solid", Line.DASHED: "dash", Line.DOTTED: "dot"}
LINE_SIGNS = {Line.SOLID: "━", Line.DASHED: "╍", Line.DOTTED: "┅"}
MARKERS = {  # plotly's symbol, its size in pixels, and its sign in a legend
    Marker.DOT: ("circle", 5, "●"),
    Marker.CIRCLE: ("circle", 8, "●"),
    Marker.SQUARE: ("square-open", 11, "□"),
    Marker.DIAMOND: ("diamond-open", 10, "◇"),
    Marker.STAR: ("star", 17, "★"),
    Marker.TICK: ("line-ns-open", 18, "┃"),
}
HEIGHT = 280  # pixels
ROW_HEIGHT = 24
AXIS_HEIGHT = 62
LONGEST_ROW_NAME = 24  # characters, beyond which a phone has no room left for the plot


@dataclass(frozen=True)
class LivePlot:
    """What the page needs of one plot.

    Attributes:
        plot: Its title and its note are set as text, which wraps on any screen.
        content: plotly's `data` and `layout`.
        legend: For each name, its sign and its colour.
        height: In pixels.
    """

    plot: Plot
    content: Json
    legend: dict[str, tuple[str, str]]
    height: int


def live_plot(plot: Plot) -> LivePlot:
    traces = []
    shapes = []
    legend = {}
    for layer in plot.layers:
        match layer:
            case Series():
                traces.append(_series(layer, plot))
                legend[layer.name] = (_sign(layer), _themed(layer.colour))
            case Bars():
                traces.append(_bars(layer, plot))
                legend[layer.name] = ("■", _themed(layer.colours[0]))
            case Guide():
                shapes.append(_guide(layer))
                legend[layer.name] = (LINE_SIGNS[Line.DOTTED], GREY)
            case Band():
                shapes.append(_band(layer))
                legend[layer.name] = ("■", _themed(layer.colour))
    legend.pop("", None)
    layout: Json = {"xaxis": _axis(plot.x), "yaxis": _axis(plot.y), "shapes": shapes}
    at_the_left = {"xref": "paper", "x": 0, "xanchor": "left", "xshift": 3, "showarrow": False}
    layout["annotations"] = [
        {"text": _inert(text), "y": row} | at_the_left for row, text in enumerate(plot.row_values)
    ]
    height = AXIS_HEIGHT + ROW_HEIGHT * len(plot.y.rows) if plot.y.rows else HEIGHT
    return LivePlot(plot, {"data": traces, "layout": layout}, legend, height)


def _axis(axis: Axis) -> Json:
    settings: Json = {"title": {"text": _inert(axis.title), "standoff": 8}, "type": "linear"}
    settings["exponentformat"] = "power" if axis.is_log else "e"
    settings["minexponent"] = 5
    if axis.limits is not None:
        settings["range"] = (
            np.log10(axis.limits) if axis.is_log else np.array(axis.limits)
        ).tolist()
    if axis.is_log:
        settings["type"] = "log"
    if axis.is_count:
        settings["tickformat"] = ",d"
        if axis.limits is not None and axis.limits[1] - axis.limits[0] < 10:
            settings["dtick"] = 1
    if len(axis.ticks):
        settings["tickvals"] = _numbers(axis.ticks)
        settings["ticktext"] = list(map(_inert, axis.tick_texts))
    if axis.rows:
        settings["tickvals"] = list(range(len(axis.rows)))
        settings["ticktext"] = [_inert(_shortened(name)) for name in axis.rows]
        settings["range"] = [len(axis.rows) - 0.5, -0.5]
        settings |= {"showgrid": False, "ticks": "", "ticklabelstandoff": 4, "fixedrange": True}
    return settings


def _series(series: Series, plot: Plot) -> Json:
    colour = _themed(series.colour)
    trace: Json = {"type": "scatter", "x": _numbers(series.x), "y": _numbers(series.y)}
    modes = []
    if series.line:
        modes.append("lines")
        trace["line"] = {"color": colour, "dash": DASHES[series.line], "width": 1.8}
    if series.marker:
        modes.append("markers")
        symbol, size, _ = MARKERS[series.marker]
        trace["marker"] = {"color": colour, "symbol": symbol, "size": size}
        if symbol.endswith("open"):
            trace["marker"]["line"] = {"width": 2}
    if series.is_filled:
        trace["fill"] = "tozeroy"
    tips = series.tips or [
        _tip(series, plot, x, y) for x, y in zip(trace["x"], trace["y"], strict=True)
    ]
    trace |= {"mode": "+".join(modes), "hoverinfo": "text", "hovertext": list(map(_inert, tips))}
    if not series.name and not series.marker and series.colour == GREY:  # only a line to go by
        trace["hoverinfo"] = "skip"
    trace["meta"] = {"frames": list(series.frames), "atoms": list(series.atoms)}
    return trace


def _tip(series: Series, plot: Plot, x: float | None, y: float | None) -> str:
    if x is None or y is None:
        return ""
    height = plot.y.rows[int(y)] if plot.y.rows else f"{plot.y.title}: {y:.4g}"
    place = plot.x.tick_names[int(x)] if plot.x.tick_names else f"{x:.4g}"
    return "\n".join(filter(None, [series.name, height, f"{plot.x.title}: {place}"]))


def _bars(bars: Bars, plot: Plot) -> Json:
    rows = zip(plot.y.rows, bars.lengths, strict=True)
    tips = [f"{row}\n{bars.name or plot.x.title}: {length:.4g}" for row, length in rows]
    trace: Json = {"type": "bar", "orientation": "h", "width": 0.75, "hoverinfo": "text"}
    trace |= {"x": _numbers(bars.lengths), "y": list(range(len(tips)))}
    trace["hovertext"] = list(map(_inert, tips))
    trace["marker"] = {"color": list(map(_themed, bars.colours)), "line": {"width": 0}}
    if bars.errors:
        trace["error_x"] = {"array": _numbers(bars.errors), "color": GREY, "thickness": 1.5}
    return trace


def _guide(guide: Guide) -> Json:
    shape = {"type": "line", "line": {"color": GREY, "dash": "dot", "width": 1.5}}
    if guide.x is not None:
        return shape | {"x0": guide.x, "x1": guide.x, "yref": "paper", "y0": 0, "y1": 1}
    return shape | {"y0": guide.y, "y1": guide.y, "xref": "paper", "x0": 0, "x1": 1}


def _band(band: Band) -> Json:
    shape = {"type": "rect", "layer": "below", "line": {"width": 0}, "opacity": 0.7}
    place = {"xref": "paper", "x0": 0, "x1": 1, "y0": band.low, "y1": band.high}
    return shape | place | {"fillcolor": _themed(band.colour)}


def _sign(series: Series) -> str:
    if series.marker:
        return MARKERS[series.marker][2]
    return LINE_SIGNS[series.line or Line.SOLID]


def _themed(colour: str) -> str:
    """The style sheet has a light and a dark colour for each state."""
    return f"var(--{colour.name.lower()})" if isinstance(colour, State) else colour


def _inert(text: str) -> str:
    """plotly reads a little HTML, links included, in every text."""
    return html.escape(text, quote=False).replace("\n", "<br>")


def _shortened(name: str) -> str:
    """The end is kept, where the settings of two like rows differ."""
    if len(name) <= LONGEST_ROW_NAME:
        return name
    half = LONGEST_ROW_NAME // 2
    return f"{name[: half - 1]}…{name[-half:]}"


def _numbers(values: ArrayLike) -> list[float | None]:
    """JSON has no NaN. Seven digits are more than any zoom shows."""
    floats = np.asarray(values, float).tolist()
    return [float(f"{value:.7g}") if np.isfinite(value) else None for value in floats]
