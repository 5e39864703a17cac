"""A table of test errors after fitting energies, under the floors that the oracle sets."""

from collections.abc import Iterator

import numpy as np

from app.oracle.hierarchy import TESTS
from app.report import blocks
from app.report.blocks import Cell, Finding, Kind, Row, State
from app.report.plots import COLOURS, Axis, Bars, Guide, Layer, Marker, Plot, Series
from app.report.wording import counted, in_mev, some_of
from app.tables.result import FitScore, Record, Table

AT_ITS_FLOOR = 0.5  # the share of an error, from which the bound explains it


def answer(table: Table) -> str:
    if not (cells := table.fitted()):
        return "All cells failed."
    best, score = min(cells, key=lambda one: one[1].energy_rmse)
    held = sum(_is_held_back(score) for _, score in cells)
    return (
        f"{best.row} at {best.column} fits best, to {in_mev(score.energy_rmse)} meV a frame. The "
        f"bound explains most of the error in {held} of {counted(len(table.cells), 'cell')}."
    )


def grid(table: Table) -> blocks.Table:
    columns = dict.fromkeys(cell.column for cell in table.cells)
    above: dict[str, dict[str, set[str]]] = {}
    for cell, score in table.fitted():
        floor = f"Oracle: floor of {TESTS[score.bound.key].name}"
        for name, value in (
            ("Reference energies", score.energy_baseline),
            (floor, score.floor_in_practice),
        ):
            above.setdefault(name, {}).setdefault(cell.column, set()).add(in_mev(value))
    rows: list[Row] = [
        [name, *(" or ".join(sorted(own.get(column, ()))) for column in columns)]
        for name, own in above.items()
    ]
    at = {(cell.row, cell.column): _cell(cell) for cell in table.cells}
    for row in dict.fromkeys(cell.row for cell in table.cells):
        rows.append([row, *(at.get((row, column), "") for column in columns)])
    return blocks.Table([table.column_title, *columns], rows, table.title, len(above))


def remarks(table: Table) -> list[str]:
    lines = [
        "RMSE of the energy on the test frames in meV a frame, mean ± std over the seeds.",
        "A floor includes the twists that its test sees only through noise.",
    ]
    if shared := " ".join(f"{key}={value}" for key, value in table.shared.items()):
        lines.append(f"Settings: {shared}")
    return lines + list(dict.fromkeys(note for _, score in table.fitted() for note in score.notes))


def findings(table: Table) -> Iterator[Finding]:
    cells = [(f"{cell.row} at {cell.column}", score) for cell, score in table.fitted()]
    if below := [
        name for name, score in cells if min(score.energy_rmses) < 0.99 * score.floor - 1e-3
    ]:
        text = f"Below the exact floor of its bound, which is a bug: {some_of(below)}."
        yield Finding("bound", Kind.VIOLATION, text)


def plots(table: Table) -> list[Plot]:
    """One for each column, all on one scale."""
    rows = list(dict.fromkeys(cell.row for cell in table.cells))
    ends = [
        max(
            score.energy_rmse + score.energy_rmse_std,
            score.energy_baseline,
            score.floor_in_practice,
        )
        for _, score in table.fitted()
    ]
    x = Axis("energy RMSE (meV a frame)", (0, 1050 * max(ends, default=0) or 1))
    panels = []
    for column in dict.fromkeys(cell.column for cell in table.cells):
        by_row = {cell.row: score for cell, score in table.fitted() if cell.column == column}
        scores = [by_row.get(row) for row in rows]
        values = [in_mev(score.energy_rmse) if score else "failed" for score in scores]
        title = f"{table.column_title} {column}"
        panels.append(Plot(title, x, Axis(rows=rows), _layers(scores), row_values=values))
    return panels


def _layers(scores: list[FitScore | None]) -> list[Layer]:
    def in_rows(key: str) -> list[float]:
        return [1000 * getattr(score, key, np.nan) for score in scores]

    fills = [_state(score) if score else State.FAILED for score in scores]
    bars = Bars(in_rows("energy_rmse"), fills, errors=in_rows("energy_rmse_std"))
    places = range(len(scores))
    floors = Series(
        in_rows("floor_in_practice"), places, "the oracle's floor", COLOURS[0], None, Marker.TICK
    )
    baselines = [
        Guide(x=1000 * score.energy_baseline, name="no network") for score in scores if score
    ]
    return [bars, floors, *baselines[:1]]


def _is_held_back(score: FitScore) -> bool:
    return score.floor_in_practice > AT_ITS_FLOOR * score.energy_rmse


def _state(score: FitScore) -> State:
    has_learned = score.energy_rmse < 0.5 * score.energy_baseline
    return State.WEAK if _is_held_back(score) else State.GOOD if has_learned else State.NEUTRAL


def _cell(cell: Record) -> Cell:
    if not isinstance(score := cell.score, FitScore):
        return Cell("failed", State.FAILED)
    return Cell(f"{in_mev(score.energy_rmse)} ± {in_mev(score.energy_rmse_std)}", _state(score))
