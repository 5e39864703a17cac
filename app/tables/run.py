"""A whole table: run the cells that have no score yet, and gather all."""

from pathlib import Path

from app.config.overrides import Words, value
from app.config.schema import Arguments
from app.report import progress
from app.stored import writable_folder
from app.tables.grid import Grid, GridCell
from app.tables.launchers import Launcher
from app.tables.report import TableResult
from app.tables.result import CellRecord
from app.tables.store import score_paths, stored_score


def run_table(grid: Grid, launcher: Launcher, folder: Path) -> TableResult:
    """Run a table, and keep the scores that an earlier run has left.

    Args:
        grid: The cells.
        launcher: Where they run.
        folder: Its subfolder `cells` holds a file for each score.
    """
    paths = score_paths(grid.cells, (folder / "cells").resolve())
    writable_folder(folder / "cells")
    work = dict(zip(paths, grid.cells, strict=True))
    kept = {path for path in work if stored_score(path)}
    for damaged in work.keys() - kept:
        damaged.unlink(missing_ok=True)
    progress.stage("Cells", len(work), len(kept))
    failures = launcher.run([(cell, path) for path, cell in work.items()], folder / "submitit")
    records = []
    for cell, path in zip(grid.cells, paths, strict=True):
        records.append(_record(cell, path, failures.get(path)))
    definition = grid.definition
    return TableResult(
        name=definition.name,
        title=definition.title,
        column_title=definition.column_title,
        plot=definition.plot,
        measure=definition.measure,
        shared=_as_values(grid.shared),
        cells=records,
        kept=len(kept),
    )


def _as_values(words: Words) -> Arguments:
    return {word.partition("=")[0]: value(word) for word in words.values()}


def _row_label(cell: GridCell) -> str:
    """The row that `model=custom` adds is named after the user's class."""
    first_word, *later_words = cell.row.split(" ")
    if first_word == "custom" and all("=" in word for word in later_words):
        return " ".join([cell.config.model.name, *later_words])
    return cell.row


def _record(cell: GridCell, path: Path, failure: str | None) -> CellRecord:
    model = cell.config.model
    return CellRecord(
        row=_row_label(cell),
        column=cell.column,
        model=model.name,
        settings=_as_values(cell.settings),
        num_layers=model.num_layers,
        seeds=cell.seeds,
        score=stored_score(path),
        error=failure,
        data=cell.config.data,
    )
