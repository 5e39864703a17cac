"""A table as a figure, and the plot of output differences that shows oversquashing."""

from itertools import cycle

from matplotlib.figure import Figure
from matplotlib.patches import Patch

from app.report.blocks import Cell, State
from app.report.figures import column_widths, draw_rows, plain
from app.report.plots import Axis, Guide, Line, Marker, Plot, Series, nth_colour
from app.tables.accuracy import STATES, grid
from app.tables.result import ScoredTable

FLOAT32_ROUNDING = 1.2e-7  # relative
MARKERS = {Line.SOLID: Marker.CIRCLE, Line.DASHED: Marker.SQUARE, Line.DOTTED: Marker.DIAMOND}


def table_figure(table: ScoredTable) -> Figure:
    """A table of accuracies as a picture, with a legend of its colours."""
    block = grid(table)
    rows = [block.header, *block.rows]
    figure = Figure(figsize=(0.078 * sum(column_widths(rows)), 0.3 * len(rows)))
    axes = figure.add_axes((0, 0, 1, 1))
    draw_rows(axes, rows, size=8.5)
    axes.axhline(1 - (1 + block.rule_after) / len(rows), color="0.4", linewidth=0.8)
    axes.set_title(plain(table.title), fontsize=11, pad=10)

    used_states = set()
    for row in rows:
        used_states |= {cell.state for cell in row if isinstance(cell, Cell)}
    handles = []
    for name, state in (STATES | {"failed": State.FAILED}).items():
        if state in used_states:
            handles.append(Patch(color=state, label=name))
    axes.legend(
        handles=handles,
        title="accuracy in %, mean ± std (seeds solved)",
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        ncols=len(State),
        frameon=False,
        fontsize=8.5,
        title_fontsize=8.5,
    )
    return figure


def difference_plots(table: ScoredTable) -> list[Plot]:
    """How far the untrained outputs of a pair's graphs lie apart, with a curve for each row."""
    measured = [(cell, score.difference) for cell, score in table.scored() if score.difference]
    columns = list(dict.fromkeys(cell.column for cell, _ in measured))
    places = {column: place for place, column in enumerate(columns)}
    x = Axis(table.column_title, ticks=range(len(columns)), tick_names=columns)
    if all(column.isdecimal() for column in columns):
        places = {column: int(column) for column in columns}
        x = Axis(table.column_title, ticks=sorted(places.values()))

    # The rows of one model share a colour, and differ in their line.
    model_of_row = {cell.row: cell.model for cell, _ in measured}
    models = list(dict.fromkeys(model_of_row.values()))
    lines = {model: cycle(Line) for model in models}
    curves = []
    for row, model in model_of_row.items():
        points = {}
        for cell, difference in measured:
            if cell.row == row:
                points[places[cell.column]] = difference
        colour = nth_colour(models.index(model))
        line = next(lines[model])
        curves.append(Series(list(points), list(points.values()), row, colour, line, MARKERS[line]))

    heights = [FLOAT32_ROUNDING, *(difference for _, difference in measured)]
    y = Axis("relative difference, logarithmic", (min(heights) / 3, 3 * max(heights)), is_log=True)
    rounding = Guide(y=FLOAT32_ROUNDING, name="float32 rounding")
    return [Plot("The two graphs' outputs, untrained, in float64", x, y, [*curves, rounding])]
