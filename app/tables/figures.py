"""A table as a figure, and the plot of output differences that shows oversquashing."""

from itertools import cycle

from matplotlib.figure import Figure
from matplotlib.patches import Patch

from app.report.blocks import State
from app.report.figures import column_widths, draw_rows, plain
from app.tables.accuracy import STATES, grid
from app.tables.result import Table

FLOAT32_ROUNDING = 1.2e-7


def table_figure(table: Table) -> Figure:
    rows = [(block := grid(table)).header, *block.rows]
    figure = Figure(figsize=(0.078 * sum(column_widths(rows)), 0.3 * len(rows)))
    axes = figure.add_axes((0, 0, 1, 1))
    draw_rows(axes, rows, size=8.5)
    axes.axhline(1 - (1 + block.rule_after) / len(rows), color="0.4", linewidth=0.8)
    axes.set_title(plain(table.title), fontsize=11, pad=10)
    states = {getattr(cell, "state", None) for row in rows for cell in row}
    names = {
        state: name
        for name, state in (STATES | {"failed": State.FAILED}).items()
        if state in states
    }
    axes.legend(
        handles=[Patch(color=state, label=name) for state, name in names.items()],
        title="accuracy in %, mean ± std (seeds solved)",
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        ncols=len(State),
        frameon=False,
        fontsize=8.5,
        title_fontsize=8.5,
    )
    return figure


def difference_figure(table: Table) -> Figure:
    figure = Figure(figsize=(7, 3.8), layout="constrained")
    axes = figure.subplots()
    found = [(cell, score.difference) for cell, score in table.scored() if score.difference]
    numeric = all(cell.column.isdecimal() for cell, _ in found)
    models = {cell.row: cell.model for cell, _ in found}
    looks = {
        model: (f"C{i}", cycle(["-", "--", "-."]))
        for i, model in enumerate(dict.fromkeys(models.values()))
    }
    for (row, model), marker in zip(models.items(), cycle("osD^")):
        own = {cell.column: difference for cell, difference in found if cell.row == row}
        places = [int(column) if numeric else plain(column) for column in own]
        colour, lines = looks[model]
        axes.plot(
            places,
            list(own.values()),
            marker + next(lines),
            color=colour,
            markersize=4,
            label=f" {plain(row)}",
        )
    if numeric:
        axes.set_xticks(sorted({int(cell.column) for cell, _ in found}))
    axes.axhline(FLOAT32_ROUNDING, color="0.4", linestyle=":", label=" float32 rounding")
    axes.set(yscale="log", xlabel=plain(table.column_title), ylabel="relative output difference")
    axes.set_title("The two graphs' outputs, untrained, in float64", fontsize=11)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, fontsize=8, loc="center left", bbox_to_anchor=(1, 0.5))
    return figure
