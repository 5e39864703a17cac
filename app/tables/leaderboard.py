"""A table of untrained separation on the suite: models from best to worst, against the axes."""

from collections.abc import Iterator

from app.families.suite.catalogue import CHEMISTRY, suite_pair
from app.families.suite.score import AxisScore
from app.geometry.neighbours import DEFAULT_CUTOFF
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
    row, scores = next(iter(_ranked(table).items()))
    pairs = counted(sum(score.pairs for score in _counted(scores)), "pair")
    editions = "".join(f" of {score.edition}" for score in _counted(scores)[:1])
    return f"{row} separates the most: {_separated(scores)} of {pairs}{editions}."


def grid(table: Table) -> blocks.Table:
    sizes = _sizes(table)
    rows: list[Row] = []
    for row, scores in _ranked(table).items():
        pairs = sum(score.pairs for score in _counted(scores))
        overall = (
            f"{100 * _separated(scores) / max(pairs, 1):.0f}% ({_separated(scores)} of {pairs})"
        )
        cells = [_cell(scores.get(column)) for column in sizes]
        rows.append([row, *cells, overall, _graphs(scores)])
    total = sum(sizes.values()) - (sizes.get(CHEMISTRY, 0) if len(sizes) > 1 else 0)
    first: Row = ["Pairs", *map(str, sizes.values()), str(total), ""]
    header = [table.column_title, *sizes, "all", "suite"]
    return blocks.Table(header, [first, *rows], table.title, 1)


def remarks(table: Table) -> list[str]:
    lines = ["Pairs that the untrained model separates in float64, of those that its bound allows."]
    if CHEMISTRY in _sizes(table):
        lines.append(
            f"{CHEMISTRY} is at true bond lengths and at the model's cutoff, or else at "
            f"{DEFAULT_CUTOFF:g} Å. A longer cutoff makes it easier, so it is no part of all."
        )
    for cell, score in table.surveyed():
        if score.cutoff is not None:
            lines.append("At a cutoff the pairs are scaled, and those that cannot be are left out.")
        if score.skipped:
            lines.append(f"{cell.row} takes no periodic edges.")
        if score.drowned:
            lines.append(f"{cell.row} breaks rotation, and that error hides pairs.")
        if score.unreliable:
            pairs = counted(len(score.unreliable), "pair")
            lines.append(f"{cell.row} gives no reliable output on {pairs} of {cell.column}.")
    return list(dict.fromkeys(lines))


def findings(table: Table) -> Iterator[Finding]:
    for cell, score in table.surveyed():
        if score.beyond:
            text = f"! {cell.row} beats its bound, which is a bug: {some_of(score.beyond)}."
            pair = suite_pair(score.beyond[0], cell.data.arguments["seed"], score.cutoff)
            shown = difference(pair.name, pair, Bound("gwl", cell.num_layers, "SO3"))
            yield Finding("bound", Kind.VIOLATION, text, [shown])


def plots(table: Table) -> list[Plot]:
    rows = _ranked(table)
    if len(set(map(_graphs, rows.values()))) > 1:
        rows = {_with_its_cutoff(row, scores): scores for row, scores in rows.items()}
    return [
        suite_bars(column, {row: scores.get(column) for row, scores in rows.items()})
        for column in _sizes(table)
    ]


def _sizes(table: Table) -> dict[str, int]:
    """The most pairs that a row has in each column."""
    sizes = {cell.column: 0 for cell in table.cells}
    for cell, score in table.surveyed():
        sizes[cell.column] = max(sizes[cell.column], score.pairs)
    return sizes


def _ranked(table: Table) -> dict[str, Scores]:
    rows: dict[str, Scores] = {cell.row: {} for cell in table.cells}
    for cell, score in table.surveyed():
        rows[cell.row][cell.column] = score
    return dict(sorted(rows.items(), key=lambda item: -_separated(item[1])))


def _counted(scores: Scores) -> list[AxisScore]:
    """Those that make up a row's total, which must not depend on its cutoff."""
    return [score for column, score in scores.items() if column != CHEMISTRY or len(scores) == 1]


def _separated(scores: Scores) -> int:
    return sum(score.separated for score in _counted(scores))


def _with_its_cutoff(row: str, scores: Scores) -> str:
    cutoffs = {f"{score.cutoff:g} Å" for score in scores.values() if score.cutoff is not None}
    return " at ".join([row, *(cutoff for cutoff in sorted(cutoffs) if cutoff not in row)])


def _graphs(scores: Scores) -> str:
    editions = dict.fromkeys(score.edition.removeprefix("suite ") for score in scores.values())
    return ", ".join(editions)


def _cell(score: AxisScore | None) -> Cell:
    if score is None:
        return Cell("failed", State.FAILED)
    if score.beyond:
        return Cell(f"{score.separated} of {score.allowed} !", State.BAD)
    text = "skipped" if score.is_skipped else f"{score.separated} of {score.allowed}"
    return Cell(
        text, State.WEAK if score.skipped or score.separated < score.allowed else State.GOOD
    )
