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
from app.tables.result import ScoredTable

Scores = dict[str, AxisScore]  # of one row, by column


def answer(table: ScoredTable) -> str:
    """The report's first sentence."""
    ranked = _ranked(table)
    best = next(iter(ranked))
    scores = ranked[best]
    text = f"{best} separates the most: {_separated(scores)} of {counted(_pairs(scores), 'pair')}"
    in_total = _in_the_total(scores)
    if in_total:
        text += f" of {in_total[0].edition}"
    return f"{text}."


def grid(table: ScoredTable) -> blocks.Table:
    """The number of pairs on each axis, and under it a row for each model, the best first."""
    sizes = _sizes(table)
    total = sum(sizes.values())
    if len(sizes) > 1:
        total -= sizes.get(CHEMISTRY, 0)
    rows: list[Row] = [["Pairs", *map(str, sizes.values()), str(total), ""]]
    for row, scores in _ranked(table).items():
        separated = _separated(scores)
        pairs = _pairs(scores)
        overall = f"{100 * separated / max(pairs, 1):.0f}% ({separated} of {pairs})"
        cells = [_cell(scores.get(column)) for column in sizes]
        rows.append([row, *cells, overall, _editions(scores)])
    header = [table.column_title, *sizes, "all", "suite"]
    return blocks.Table(header, rows, table.title, 1)


def remarks(table: ScoredTable) -> list[str]:
    """The lines under the grid."""
    lines = ["Pairs that the untrained model separates in float64, of those that its bound allows."]
    if CHEMISTRY in _sizes(table):
        lines.append(
            f"{CHEMISTRY} is at true bond lengths and at the model's cutoff, or else at "
            f"{DEFAULT_CUTOFF:g} Å. A longer cutoff makes it easier, so it is no part of all."
        )
    for cell, score in table.on_the_suite():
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


def findings(table: ScoredTable) -> Iterator[Finding]:
    """A violation for each cell that separates a pair against its bound."""
    for cell, score in table.on_the_suite():
        if score.beyond:
            text = f"! {cell.row} beats its bound, which is a bug: {some_of(score.beyond)}."
            pair = suite_pair(score.beyond[0], cell.data.arguments["seed"], score.cutoff)
            shown = difference(pair.name, pair, Bound("gwl", cell.num_layers, "SO3"))
            yield Finding("bound", Kind.VIOLATION, text, [shown])


def plots(table: ScoredTable) -> list[Plot]:
    """A bar chart for each column."""
    rows = _ranked(table)
    editions = {_editions(scores) for scores in rows.values()}
    if len(editions) > 1:
        rows = {_with_its_cutoff(row, scores): scores for row, scores in rows.items()}
    panels = []
    for column in _sizes(table):
        by_row = {row: scores.get(column) for row, scores in rows.items()}
        panels.append(suite_bars(column, by_row))
    return panels


def _sizes(table: ScoredTable) -> dict[str, int]:
    """The most pairs that a row has in each column."""
    sizes = {cell.column: 0 for cell in table.cells}
    for cell, score in table.on_the_suite():
        sizes[cell.column] = max(sizes[cell.column], score.pairs)
    return sizes


def _ranked(table: ScoredTable) -> dict[str, Scores]:
    rows: dict[str, Scores] = {cell.row: {} for cell in table.cells}
    for cell, score in table.on_the_suite():
        rows[cell.row][cell.column] = score
    best_first = sorted(rows, key=lambda row: -_separated(rows[row]))
    return {row: rows[row] for row in best_first}


def _in_the_total(scores: Scores) -> list[AxisScore]:
    """A row's total must not depend on its cutoff, so chemistry counts only where it is alone."""
    return [score for column, score in scores.items() if column != CHEMISTRY or len(scores) == 1]


def _separated(scores: Scores) -> int:
    return sum(score.separated for score in _in_the_total(scores))


def _pairs(scores: Scores) -> int:
    return sum(score.pairs for score in _in_the_total(scores))


def _with_its_cutoff(row: str, scores: Scores) -> str:
    cutoffs = {f"{score.cutoff:g} Å" for score in scores.values() if score.cutoff is not None}
    label = row
    for cutoff in sorted(cutoffs):
        if cutoff not in row:
            label += f" at {cutoff}"
    return label


def _editions(scores: Scores) -> str:
    editions = dict.fromkeys(score.edition.removeprefix("suite ") for score in scores.values())
    return ", ".join(editions)


def _cell(score: AxisScore | None) -> Cell:
    if score is None:
        return Cell("failed", State.FAILED)
    text = f"{score.separated} of {score.allowed}"
    if score.beyond:
        return Cell(f"{text} !", State.BAD)
    if score.is_skipped:
        return Cell("skipped", State.WEAK)
    if score.skipped or score.separated < score.allowed:
        return Cell(text, State.WEAK)
    return Cell(text, State.GOOD)
