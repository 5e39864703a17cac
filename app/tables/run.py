"""A whole table: run the cells that have no score yet, and gather all."""

from pathlib import Path

from app.config.overrides import Words, value
from app.config.schema import Arguments
from app.report import progress
from app.stored import writable_folder
from app.tables.grid import Cell, Grid
from app.tables.launchers import Launcher
from app.tables.report import TableResult
from app.tables.result import Record
from app.tables.store import score_paths, stored_score


def run_table(grid: Grid, launcher: Launcher, folder: Path) -> TableResult:
    paths = score_paths(grid.cells, (folder / "cells").resolve())
    writable_folder(folder / "cells")
    work = dict(zip(paths, grid.cells, strict=True))
    kept = {path for path in work if stored_score(path)}
    for damaged in work.keys() - kept:
        damaged.unlink(missing_ok=True)
    progress.stage("Cells", len(work), len(kept))
    failures = launcher.run([(cell, path) for path, cell in work.items()], folder / "submitit")
    records = [
        _record(cell, path, failures.get(path))
        for cell, path in zip(grid.cells, paths, strict=True)
    ]
    about = grid.definition
    names = about.name, about.title, about.column_title, about.plot, about.measure
    return TableResult(*names, _listed(grid.shared), records, kept=len(kept))


def _listed(words: Words) -> Arguments:
    return {word.partition("=")[0]: value(word) for word in words.values()}


def _record(cell: Cell, path: Path, failure: str | None) -> Record:
    model, (first_word, *others) = cell.config.model, cell.row.split(" ")
    is_unnamed = first_word == "custom" and all("=" in word for word in others)
    return Record(
        row=" ".join([model.name, *others]) if is_unnamed else cell.row,
        column=cell.column,
        model=model.name,
        settings=_listed(cell.settings),
        num_layers=model.num_layers,
        seeds=cell.seeds,
        score=stored_score(path),
        error=failure,
        data=cell.config.data,
    )
