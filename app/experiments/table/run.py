"""A whole table: run the cells that have no result yet, and gather all."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from app.config import parse_overrides, require_known_keys
from app.errors import InputError
from app.experiments.table.cells import record, result_path, stored_result
from app.experiments.table.grid import load_grid
from app.experiments.table.launchers import Launcher
from app.report.progress import progress_bar
from app.storage import writable_folder, write_json

OWN_KEYS = ("seeds", "rows", "columns", "extras", "output", "jobs", "launcher")


def run_table(name: str, overrides: Sequence[str]) -> tuple[dict[str, Any], Path]:
    """The content of `table.json`, and its folder."""
    settings = parse_overrides(overrides)
    require_known_keys(settings, OWN_KEYS)
    if settings.get("trainer.devices", 1) != 1:
        raise InputError("A cell trains on one device. Use jobs=N to run several cells at once.")
    options = {
        k.removeprefix("submitit."): settings.pop(k)
        for k in list(settings)
        if k.startswith("submitit.")
    }
    launcher = Launcher(settings.pop("launcher", "joblib"), settings.pop("jobs", None), options)
    output = settings.pop("output", None)
    grid = load_grid(name, settings)
    folder = (
        Path(str(output)).expanduser() if output else Path("lightning_logs", "tables", grid.name)
    )
    store = writable_folder(folder / "cells").resolve()
    paths = [result_path(cell, store) for cell in grid.cells]

    work = {path: cell for cell, path in zip(grid.cells, paths, strict=True)}
    kept = {path for path in work if stored_result(path)}
    for damaged in work.keys() - kept:
        damaged.unlink(missing_ok=True)
    with progress_bar(transient=False) as bar:
        task = bar.add_task(f"Cells ({len(kept)} kept)", total=len(work), completed=len(kept))
        failures = launcher.run(
            [(cell, path) for path, cell in work.items()],
            folder / "submitit",
            lambda: bar.update(task, completed=sum(path.exists() for path in work)),
        )
    cells = [
        record(c, stored_result(p), failures.get(p)) for c, p in zip(grid.cells, paths, strict=True)
    ]
    table = {"name": grid.name, **grid.heading, "cells": cells}
    write_json(folder / "table.json", table)
    return table, folder
