"""A table of untrained separation on the suite: models from best to worst, against the axes."""

from typing import TYPE_CHECKING

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from app.families.suite.score import AxisScore
from app.oracle.bound import AT, BEATS, BELOW
from app.report.figures import GOOD, NEUTRAL, WEAK, plain
from app.report.table_layout import FAILED, ORACLE, Entry, Layout, failures
from app.report.wording import counted, some_of

if TYPE_CHECKING:
    from app.experiments.table.results import Table

BARS = {"pairs": (NEUTRAL, "beyond its bound"), "allowed": (WEAK, "missed")}
BARS |= {"separated": (GOOD, "separated")}  # each is drawn over the last

Scores = dict[str, AxisScore]


def lay_out_leaderboard(table: "Table") -> Layout:
    sizes, rows = _sizes(table), _ranked(table)
    total = sum(sizes.values())
    model_rows = []
    for row, own in rows.items():
        separated = sum(score.separated for score in own.values())
        overall = Entry(f"{100 * separated / max(total, 1):.0f}%", AT, f"({separated})")
        model_rows.append((row, [*(_entry(own.get(column)) for column in sizes), overall]))
    pairs = [Entry(str(size), ORACLE) for size in (*sizes.values(), total)]
    header = [table.column_title, *sizes, "all"]
    return Layout(table.title, header, [("Pairs", pairs)], model_rows, _notes(table))


def leaderboard_figure(table: "Table") -> Figure:
    sizes, rows = _sizes(table), _ranked(table)
    figure = Figure((2.2 + 1.8 * len(sizes), 1.3 + 0.24 * len(rows)), layout="constrained")
    panels = figure.subplots(1, len(sizes), sharey=True, squeeze=False)[0]
    for axes, column in zip(panels, sizes, strict=True):
        suite_bars(axes, {plain(row): own.get(column) for row, own in rows.items()})
        axes.set_title(plain(column), fontsize=10)
        axes.set(xlim=(0, sizes[column] or 1), xlabel="pairs")
    figure.suptitle(plain(table.title), fontsize=11)
    handles, labels = panels[0].get_legend_handles_labels()
    figure.legend(handles[::-1], labels[::-1], loc="outside lower center", ncols=3, frameon=False)
    return figure


def suite_bars(axes: Axes, scores: dict[str, AxisScore | None]) -> None:
    for key, (fill, label) in BARS.items():
        counts = [getattr(score, key, 0) for score in scores.values()]
        axes.barh(list(scores), counts, color=fill, label=label)
    for y, score in enumerate(scores.values()):
        text = "failed" if score is None else "skipped" if score.skipped else score.separated
        axes.annotate(str(text), (0, y), (3, 0), textcoords="offset points", va="center", size=8)
    axes.set_ylim(len(scores) - 0.5, -0.5)
    axes.tick_params(labelsize=8, left=False)
    axes.spines[["top", "right"]].set_visible(False)


def _sizes(table: "Table") -> dict[str, int]:
    none = {cell.column: 0 for cell in table.cells}
    return none | {cell.column: score.pairs for cell, score in table.surveyed()}


def _ranked(table: "Table") -> dict[str, Scores]:
    rows: dict[str, Scores] = {cell.row: {} for cell in table.cells}
    for cell, score in table.surveyed():
        rows[cell.row][cell.column] = score
    totals = {row: sum(score.separated for score in own.values()) for row, own in rows.items()}
    return {row: rows[row] for row in sorted(rows, key=lambda row: -totals[row])}


def _entry(score: AxisScore | None) -> Entry:
    if score is None:
        return Entry("failed", FAILED)
    if score.skipped:
        return Entry("skipped", BELOW)
    kind = BEATS if score.beyond else BELOW if score.separated < score.allowed else AT
    return Entry(f"{score.separated} of {score.allowed}", kind, "!" * bool(score.beyond))


def _notes(table: "Table") -> list[str]:
    notes = ["Pairs that the untrained model separates in float64, of those that its bound allows."]
    for cell, score in table.surveyed():
        if score.beyond:
            notes.append(f"! {cell.row} beats its bound, which is a bug: {some_of(score.beyond)}.")
        if score.skipped:
            notes.append(f"{cell.row} takes no periodic edges.")
        if score.unreliable:
            pairs = counted(len(score.unreliable), "pair")
            notes.append(f"{cell.row} gives no reliable output on {pairs} of {cell.column}.")
    return notes + failures(table)
