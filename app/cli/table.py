"""Run a whole experiment, and write it as JSON, CSV, Markdown, LaTeX and a figure.

  gwl table depth                          a built-in table, or the path of your own
  gwl table depth seeds=3 model=tfn,mace   narrowed; also rows=, columns=, or a key that it varies
  gwl table depth model=custom model.target=my_net.py:MyNet

Further keys: extras=true, output=FOLDER, jobs=N, launcher=slurm, submitit.KEY=VALUE.
"""

import signal
from argparse import ArgumentParser, Namespace
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from app.cli.arguments import add_overrides
from app.config.composer import Composer
from app.config.options import option_keys, take_options
from app.config.overrides import Setting, parse_overrides
from app.errors import Interrupted
from app.experiments.table.definition import ACCURACY, read_definition
from app.experiments.table.destination import destination
from app.experiments.table.grid import Selection, make_grid
from app.experiments.table.launchers import Launcher
from app.experiments.table.run import run_table
from app.storage import writable_folder


@dataclass
class Options:
    """Where a table runs and is written. None of these changes its results."""

    output: str | None = None
    jobs: int | None = None
    launcher: str = "joblib"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="a table's name or YAML file")
    add_overrides(parser, "table", "model", "recipe")


def main(arguments: Namespace) -> int:
    options, changes = take_options(Options, parse_overrides(arguments.overrides))
    for_submitit = {
        key.removeprefix("submitit."): _as_typed(changes.pop(key))
        for key in list(changes)
        if key.startswith("submitit.")
    }
    launcher = Launcher(options.launcher, options.jobs, for_submitit)
    selection, overrides = take_options(Selection, changes)
    composer = Composer(other_keys=option_keys(Selection) + option_keys(Options))
    grid = make_grid(read_definition(arguments.name), selection, overrides, composer)
    default = grid.cells[0].config.training.logs / "tables" / grid.definition.name
    folder = Path(options.output or default).expanduser()
    usual_handler = signal.signal(signal.SIGTERM, _stop)
    try:
        table = run_table(grid, launcher, folder)
    finally:
        signal.signal(signal.SIGTERM, usual_handler)

    from app.report.leaderboard import lay_out_leaderboard
    from app.report.table_files import write_table_files
    from app.report.table_layout import lay_out
    from app.report.table_text import terminal

    typed = [f"{setting.prefix}{key}={setting.typed}" for key, setting in changes.items()]
    folder = writable_folder(destination(table, folder, typed, is_chosen=bool(options.output)))
    layout = lay_out(table) if table.measure == ACCURACY else lay_out_leaderboard(table)
    write_table_files(table, layout, folder)
    print(f"{terminal(layout)}\nSaved in {folder}")
    if table.beats_a_bound:
        return 1
    return 2 if any(cell.error for cell in table.cells) else 0


def _as_typed(setting: Setting) -> Any:
    """To SLURM, the account 007 is no number, and the partitions a,b are no list."""
    value = setting.value
    if setting.is_sweep or (type(value) in (int, float) and str(value) != setting.typed):
        return setting.typed
    return value


def _stop(number: int, _: Any) -> None:
    raise Interrupted("The same command goes on from the finished cells.", number)
