"""Plots and tables as Matplotlib figures, for files."""

import io
import textwrap
import warnings
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
from matplotlib import text
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.ticker import MaxNLocator
from rich.cells import cell_len

from app.errors import InputError, require_choice
from app.report.blocks import Row
from app.report.plots import GREY, Axis, Band, Bars, Guide, Marker, Plot, Series
from app.stored import require_writable, write_bytes

# Parts of the names of fonts for Chinese, Japanese and Korean on Linux, macOS and Windows.
CJK_FONTS = ("CJK", "WenQuanYi", "Arial Unicode", "Hiragino Sans", "YaHei", "Yu Gothic", "Malgun")
PANEL_WIDTH = 3.9  # inches
PANEL_HEIGHT = 3.1
ROW_HEIGHT = 0.25
LINE_HEIGHT = 0.1
CHARACTERS = 46  # of a title or a note, across one panel
MARKER_SIZES = {Marker.DOT: 4, Marker.SQUARE: 7, Marker.STAR: 14, Marker.TICK: 14}
LONG_LEGEND = 6  # entries, from which a legend stands beside its plot


def plain(label: str) -> str:
    """Keep a user's dollar signs from starting a formula, and stray bytes from ending the job."""
    return label.replace("$", r"\$").encode(errors="replace").decode()


def require_figure_file(path: Path, inputs: Sequence[str]) -> None:
    require_writable(path, inputs)
    formats = FigureCanvasBase.get_supported_filetypes()
    require_choice("ending for a figure", path.suffix[1:].lower() or "png", formats)


def figure_of(plots: Sequence[Plot], title: str = "", columns: int = 3) -> Figure:
    """The plots in a grid. Those that have the same rows name them once, on the left."""
    columns = max(1, min(columns, len(plots)))
    rows = max(1, -(-len(plots) // columns))
    row_names = {tuple(plot.y.rows) for plot in plots}
    shares_rows = len(row_names) == 1 and all(row_names)
    width = max(PANEL_WIDTH * columns, 7.5)
    height = PANEL_HEIGHT + LINE_HEIGHT * max((len(_note_lines(plot)) for plot in plots), default=0)
    if shares_rows:
        width = 2.2 + max(2.2 * columns, 4)
        height = 1.6 + ROW_HEIGHT * len(plots[0].y.rows)
    figure = Figure(figsize=(width, height * rows), layout="constrained")
    for place, plot in enumerate(plots):
        axes = figure.add_subplot(rows, columns, place + 1)
        draw_plot(axes, plot, with_legend=not shares_rows)
        if shares_rows and place % columns:
            axes.tick_params(labelleft=False)
    if shares_rows:
        handles, names = figure.axes[0].get_legend_handles_labels()
        figure.legend(handles, names, loc="outside lower center", ncols=3, frameon=False)
    if title:
        figure.suptitle(plain(title), fontsize=11)
    return figure


def draw_plot(axes: Axes, plot: Plot, with_legend: bool = True) -> None:
    for layer in plot.layers:
        # Matplotlib would leave out a name that starts with an underscore.
        label = f" {plain(layer.name)}" if layer.name else None
        match layer:
            case Series():
                _draw_series(axes, layer, label)
            case Bars(lengths, colours, _, errors):
                places = range(len(lengths))
                axes.barh(
                    places, lengths, color=colours, xerr=errors or None, ecolor=GREY, label=label
                )
            case Guide(x, y) if x is not None:
                axes.axvline(x, color=GREY, linestyle=":", label=label)
            case Guide(_, y) if y is not None:
                axes.axhline(y, color=GREY, linestyle=":", label=label)
            case Band(low, high, colour):
                axes.axhspan(low, high, color=colour, alpha=0.7, lw=0, zorder=0, label=label)
    _set_axis(axes, "x", plot.x)
    _set_axis(axes, "y", plot.y)
    for row, value in enumerate(plot.row_values):
        across = axes.get_yaxis_transform()
        axes.text(0.02, row, plain(value), transform=across, va="center", size=8)
    axes.set_title(plain(textwrap.fill(plot.title, CHARACTERS)), loc="left", fontsize=10)
    if plot.note:
        note = "\n".join(_note_lines(plot))
        axes.annotate(
            plain(note), (0.5, -0.4), xycoords=axes.xaxis.label, ha="center", va="top", size=8
        )
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=8)
    if with_legend:
        _add_legend(axes, plot)


def _note_lines(plot: Plot) -> list[str]:
    return [part for line in plot.note.splitlines() for part in textwrap.wrap(line, CHARACTERS + 8)]


def _draw_series(axes: Axes, series: Series, label: str | None) -> None:
    x = np.asarray(series.x, float)
    y = np.asarray(series.y, float)
    [line] = axes.plot(x, y, color=series.colour, linestyle=series.line or "", label=label)
    if series.marker:
        line.set(marker=str(series.marker), markersize=MARKER_SIZES.get(series.marker, 5))
    if series.marker in (Marker.SQUARE, Marker.DIAMOND):
        line.set_markerfacecolor("none")
    if series.is_filled:
        axes.fill_between(x, y, color=series.colour, alpha=0.5, lw=0)


def _set_axis(axes: Axes, name: str, axis: Axis) -> None:
    """`name` is x or y."""
    drawn = getattr(axes, f"{name}axis")
    axes.set(**{f"{name}scale": "log" if axis.is_log else "linear"})
    drawn.set_label_text(plain(axis.title), fontsize=9)
    if len(axis.ticks):
        drawn.set_ticks(axis.ticks, map(plain, axis.tick_texts))
    elif not axis.is_log:
        drawn.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=axis.is_count))
    if axis.limits is not None:
        axes.set(**{f"{name}lim": axis.limits})
    if axis.rows:
        drawn.set_ticks(range(len(axis.rows)), map(plain, axis.rows))
        axes.set_ylim(len(axis.rows) - 0.5, -0.5)


def _add_legend(axes: Axes, plot: Plot) -> None:
    entries = sum(bool(layer.name) for layer in plot.layers)
    if entries >= LONG_LEGEND:
        axes.legend(frameon=False, fontsize=8, loc="center left", bbox_to_anchor=(1, 0.5))
    elif entries and plot.y.rows:  # which leave no corner free
        axes.legend(frameon=False, fontsize=8, ncols=3, loc=(0, 1), columnspacing=1)
        axes.set_title(axes.get_title("left"), loc="left", fontsize=10, pad=20)
    elif entries:
        axes.legend(frameon=False, fontsize=8)


def draw_rows(axes: Axes, rows: Sequence[Row], size: float = 9) -> None:
    """Fill the axes with a report's rows, each cell in the colour of its state."""
    texts = [[plain(str(cell)) for cell in row] for row in rows]
    fills = [[getattr(cell, "state", None) or "white" for cell in row] for row in rows]
    table = axes.table(texts, fills, "left", column_widths(rows), bbox=(0, 0, 1, 1))  # type: ignore[arg-type]
    table.auto_set_font_size(False)
    table.set_fontsize(size)
    for cell in table.get_celld().values():
        cell.set(edgecolor="white", linewidth=1.5)
        cell.PAD = 0.06
    axes.set_axis_off()


def column_widths(rows: Sequence[Row]) -> list[int]:
    """In characters, with a margin."""
    return [3 + max(cell_len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]


def as_bytes(figure: Figure, format: str, dpi: int = 170) -> bytes:
    for label in figure.findobj(text.Text):
        if max(label.get_text(), default="") >= "\u1100":  # from the first script of East Asia on
            label.set_fontfamily([*label.get_fontfamily(), *_cjk_families()])
    content = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the figure shows that itself
        figure.savefig(content, dpi=dpi, bbox_inches="tight", format=format)
    return content.getvalue()


def save(figure: Figure, path: Path) -> None:
    try:
        write_bytes(path, as_bytes(figure, path.suffix[1:] or "png"))
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise InputError(f"Cannot write the figure {path}: {reason}.") from error


@cache
def _cjk_families() -> list[str]:
    """Matplotlib's own font has no Chinese, Japanese or Korean. With no other, it draws boxes."""
    with suppress(ImportError):
        from noto_cjk_sans_otc import FONT_PATH  # the extra `cjk`

        fontManager.addfont(str(FONT_PATH))
    names = sorted(fontManager.get_font_names())
    return [name for name in names if any(part in name for part in CJK_FONTS)]
