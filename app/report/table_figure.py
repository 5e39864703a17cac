"""A table as a figure, and the plot of output differences that shows oversquashing."""

from itertools import cycle
from typing import TYPE_CHECKING

from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from app.oracle.bound import AT, BEATS, BELOW, IMPOSSIBLE
from app.report.figures import BAD, GOOD, NEUTRAL, WEAK, plain
from app.report.table_layout import FAILED, Layout

if TYPE_CHECKING:
    from app.experiments.table.results import Table

FILLS = {AT: GOOD, IMPOSSIBLE: NEUTRAL, BELOW: WEAK, BEATS: BAD, FAILED: "#c9b6e4"}
FLOAT32_ROUNDING = 1.2e-7


def table_figure(layout: Layout) -> Figure:
    rows, columns = layout.oracle_rows + layout.model_rows, layout.header[1:]
    column_width = max(1.3, 0.085 * max(map(len, columns)))
    figure = Figure(figsize=(column_width * len(columns), 0.3 * (len(rows) + 0.3)))
    axes = figure.add_axes((0, 0, 1, 1))
    tops = [y + 0.3 * (y >= len(layout.oracle_rows)) for y in range(len(rows))]
    for y, (_, entries) in zip(tops, rows, strict=True):
        for x, entry in enumerate(entries):
            fill = FILLS.get(entry.kind, "white")
            axes.add_patch(
                Rectangle((x - 0.5, y - 0.5), 1, 1, facecolor=fill, edgecolor="white", lw=2)
            )
            weight = "bold" if entry.text == "100" else "normal"
            axes.text(x, y, str(entry), ha="center", va="center", fontsize=8.5, weight=weight)
    axes.set(xlim=(-0.5, len(columns) - 0.5), ylim=(tops[-1] + 0.5, -0.5))
    axes.set_xticks(range(len(columns)), map(plain, columns), fontsize=9)
    axes.set_yticks(tops, [plain(label) for label, _ in rows], fontsize=9)
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.xaxis.set_label_position("top")
    axes.set_xlabel(plain(layout.header[0]), fontsize=9)
    axes.spines[["left", "right", "bottom"]].set_visible(False)
    axes.set_title(plain(layout.title), fontsize=11, pad=10)
    kinds = {entry.kind for _, entries in rows for entry in entries}
    axes.legend(
        handles=[Patch(color=fill, label=kind) for kind, fill in FILLS.items() if kind in kinds],
        title="accuracy in %, mean ± std (seeds solved)",
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        ncols=len(FILLS),
        frameon=False,
        fontsize=8.5,
        title_fontsize=8.5,
    )
    return figure


def difference_figure(table: "Table") -> Figure:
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
