"""A whole table: run the cells that have no score yet, and gather all."""

from pathlib import Path

from app.experiments.table.grid import Cell, Grid
from app.experiments.table.launchers import Launcher
from app.experiments.table.results import Record, Table, listed
from app.experiments.table.store import score_paths, stored_score
from app.report.progress import progress_bar
from app.storage import writable_folder


def run_table(grid: Grid, launcher: Launcher, folder: Path) -> Table:
    paths = score_paths(grid.cells, (folder / "cells").resolve())
    writable_folder(folder / "cells")
    work = dict(zip(paths, grid.cells, strict=True))
    kept = {path for path in work if stored_score(path)}
    for damaged in work.keys() - kept:
        damaged.unlink(missing_ok=True)
    with progress_bar(transient=False) as bar:
        task = bar.add_task(f"Cells ({len(kept)} kept)", total=len(work), completed=len(kept))
        failures = launcher.run(
            [(cell, path) for path, cell in work.items()],
            folder / "submitit",
            lambda: bar.update(task, completed=sum(path.exists() for path in work)),
        )
    records = [
        _record(cell, path, failures.get(path))
        for cell, path in zip(grid.cells, paths, strict=True)
    ]
    about = grid.definition
    return Table(
        about.name,
        about.title,
        about.column_title,
        about.plot,
        about.measure,
        listed(grid.shared),
        records,
    )


def _record(cell: Cell, path: Path, failure: str | None) -> Record:
    model, (first_word, *others) = cell.config.model, cell.row.split(" ")
    is_unnamed = first_word == "custom" and all("=" in word for word in others)
    return Record(
        row=" ".join([model.name, *others]) if is_unnamed else cell.row,
        column=cell.column,
        model=model.name,
        settings=listed(cell.settings),
        num_layers=model.num_layers,
        seeds=cell.seeds,
        score=stored_score(path),
        error=failure,
    )
