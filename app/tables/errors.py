"""A table of test errors after fitting energies, under the floors that the oracle sets."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from app.oracle.hierarchy import TESTS
from app.report import blocks
from app.report.blocks import Cell, Finding, Kind, Row, State
from app.report.plots import COLOURS, Axis, Bars, Guide, Layer, Marker, Plot, Series
from app.report.wording import counted, in_mev, some_of
from app.tables.result import CellRecord, FitScore, ScoredTable

AT_ITS_FLOOR = 0.5  # the share of an error, from which the bound explains most of it
HAS_LEARNED = 0.5  # the share of the error without a network, below which a fit is shown as good
# An error below the exact floor is a bug, unless the rounding of float32 explains it.
FLOOR_SHARE = 0.99
FLOOR_SLACK = 1e-3  # eV a frame
MEV = 1000  # in one eV


def answer(table: ScoredTable) -> str:
    """The report's first sentence."""
    fitted = table.fitted()
    if not fitted:
        return "All cells failed."
    errors = [score.energy_rmse for _, score in fitted]
    best, _ = fitted[errors.index(min(errors))]
    held_back = [cell for cell, score in fitted if _is_held_back(score)]
    share = f"{len(held_back)} of {counted(len(table.cells), 'cell')}"
    return (
        f"{best.place} fits best, to {in_mev(min(errors))} meV a frame. The "
        f"bound explains most of the error in {share}."
    )


def grid(table: ScoredTable) -> blocks.Table:
    """The errors without a network and the oracle's floors, and under them a row for each model."""
    columns = table.column_labels()
    # By row and column. The cells of a column may have different data, and so several values.
    references: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for cell, score in table.fitted():
        floor_row = f"Oracle: floor of {TESTS[score.bound.key].name}"
        references["Reference energies"][cell.column].add(in_mev(score.energy_baseline))
        references[floor_row][cell.column].add(in_mev(score.floor_in_practice))

    rows: list[Row] = []
    for label, values in references.items():
        texts = [" or ".join(sorted(values[column])) for column in columns]
        rows.append([label, *texts])
    shown = {(cell.row, cell.column): _cell(cell) for cell in table.cells}
    for row in table.row_labels():
        cells = [shown.get((row, column), "") for column in columns]
        rows.append([row, *cells])
    return blocks.Table([table.column_title, *columns], rows, table.title, len(references))


def remarks(table: ScoredTable) -> list[str]:
    """The lines under the grid."""
    notes = []
    for _, score in table.fitted():
        notes += score.notes
    return [
        "RMSE of the energy on the test frames in meV a frame, mean ± std over the seeds.",
        "A floor includes the twists that its test sees only through noise.",
        *table.remarks_on_settings(),
        *dict.fromkeys(notes),
    ]


def findings(table: ScoredTable) -> Iterator[Finding]:
    """A violation if any seed fits better than its bound allows."""
    below = []
    for cell, score in table.fitted():
        if min(score.energy_rmses) < FLOOR_SHARE * score.floor - FLOOR_SLACK:
            below.append(cell.place)
    if below:
        text = f"Below the exact floor of its bound, which is a bug: {some_of(below)}."
        yield Finding("bound", Kind.VIOLATION, text)


def plots(table: ScoredTable) -> list[Plot]:
    """A bar chart for each column, all on one scale."""
    longest = 0.0
    for _, score in table.fitted():
        end_of_bar = score.energy_rmse + score.energy_rmse_std
        longest = max(longest, end_of_bar, score.energy_baseline, score.floor_in_practice)
    x = Axis("energy RMSE (meV a frame)", (0, 1.05 * MEV * longest or 1))

    rows = table.row_labels()
    panels = []
    for column in table.column_labels():
        by_row = {cell.row: score for cell, score in table.fitted() if cell.column == column}
        scores = [by_row.get(row) for row in rows]
        values = [_value_text(score) for score in scores]
        title = f"{table.column_title} {column}"
        panels.append(Plot(title, x, Axis(rows=rows), _layers(scores), row_values=values))
    return panels


def _layers(scores: list[FitScore | None]) -> list[Layer]:
    def by_row(field: str) -> list[float]:
        """In meV a frame, and NaN for a cell that failed."""
        return [MEV * getattr(score, field, np.nan) for score in scores]

    fills = [_state(score) for score in scores]
    bars = Bars(by_row("energy_rmse"), fills, errors=by_row("energy_rmse_std"))
    rows = range(len(scores))
    floors = by_row("floor_in_practice")
    layers: list[Layer] = [
        bars,
        Series(floors, rows, "the oracle's floor", COLOURS[0], None, Marker.TICK),
    ]
    baselines = [score.energy_baseline for score in scores if score is not None]
    if baselines:
        layers.append(Guide(x=MEV * baselines[0], name="no network"))
    return layers


def _is_held_back(score: FitScore) -> bool:
    return score.floor_in_practice > AT_ITS_FLOOR * score.energy_rmse


def _state(score: FitScore | None) -> State:
    if score is None:
        return State.FAILED
    if _is_held_back(score):
        return State.WEAK
    if score.energy_rmse < HAS_LEARNED * score.energy_baseline:
        return State.GOOD
    return State.NEUTRAL


def _value_text(score: FitScore | None) -> str:
    if score is None:
        return "failed"
    return in_mev(score.energy_rmse)


def _cell(cell: CellRecord) -> Cell:
    score = cell.score
    if not isinstance(score, FitScore):
        return Cell("failed", State.FAILED)
    return Cell(f"{in_mev(score.energy_rmse)} ± {in_mev(score.energy_rmse_std)}", _state(score))
