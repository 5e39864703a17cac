"""A table of untrained separation on the suite: models from best to worst, against the axes."""

from collections.abc import Iterator

from app.families.suite.catalogue import suite_pair
from app.families.suite.score import AxisScore
from app.oracle.bound import Bound
from app.report import blocks
from app.report.blocks import Cell, Finding, Kind, Row, State
from app.report.plots import Plot
from app.report.structures import difference
from app.report.suite_bars import suite_bars
from app.report.wording import counted, some_of
from app.tables.result import Table

Scores = dict[str, AxisScore]


def answer(table: Table) -> str:
    (row, own), pairs = next(iter(_ranked(table).items())), sum(_sizes(table).values())
    return f"{row} separates the most: {_separated(own)} of {counted(pairs, 'pair')}."


def grid(table: Table) -> blocks.Table:
    sizes = _sizes(table)
    total = sum(sizes.values())
    rows: list[Row] = [["Pairs", *map(str, sizes.values()), str(total)]]
    for row, own in _ranked(table).items():
        overall = f"{100 * _separated(own) / max(total, 1):.0f}% ({_separated(own)})"
        rows.append([row, *(_cell(own.get(column)) for column in sizes), overall])
    return blocks.Table([table.column_title, *sizes, "all"], rows, table.title, 1)


def remarks(table: Table) -> list[str]:
    lines = ["Pairs that the untrained model separates in float64, of those that its bound allows."]
    for cell, score in table.surveyed():
        if score.skipped:
            lines.append(f"{cell.row} takes no periodic edges.")
        if score.unreliable:
            pairs = counted(len(score.unreliable), "pair")
            lines.append(f"{cell.row} gives no reliable output on {pairs} of {cell.column}.")
    return lines


def findings(table: Table) -> Iterator[Finding]:
    for cell, score in table.surveyed():
        if score.beyond:
            text = f"! {cell.row} beats its bound, which is a bug: {some_of(score.beyond)}."
            pair = suite_pair(score.beyond[0], cell.data.arguments["seed"])
            shown = difference(pair.name, pair, Bound("gwl", cell.num_layers, "SO3"))
            yield Finding("bound", Kind.VIOLATION, text, [shown])


def plots(table: Table) -> list[Plot]:
    rows = _ranked(table)
    return [
        suite_bars(column, {row: scores.get(column) for row, scores in rows.items()})
        for column in _sizes(table)
    ]


def _sizes(table: Table) -> dict[str, int]:
    none = {cell.column: 0 for cell in table.cells}
    return none | {cell.column: score.pairs for cell, score in table.surveyed()}


def _ranked(table: Table) -> dict[str, Scores]:
    rows: dict[str, Scores] = {cell.row: {} for cell in table.cells}
    for cell, score in table.surveyed():
        rows[cell.row][cell.column] = score
    return dict(sorted(rows.items(), key=lambda item: -_separated(item[1])))


def _separated(own: Scores) -> int:
    return sum(score.separated for score in own.values())


def _cell(score: AxisScore | None) -> Cell:
    if score is None:
        return Cell("failed", State.FAILED)
    if score.beyond:
        return Cell(f"{score.separated} of {score.allowed} !", State.BAD)
    text = "skipped" if score.skipped else f"{score.separated} of {score.allowed}"
    return Cell(
        text, State.WEAK if score.skipped or score.separated < score.allowed else State.GOOD
    )
