"""Run a whole experiment, and write it as JSON, CSV, Markdown, LaTeX and a figure.

  gwl table depth                          a built-in table, or the path of your own
  gwl table depth seeds=3 model=tfn,mace   narrowed; also rows=, columns=, or a key that it varies
  gwl table depth model=custom model.target=my_net.py:MyNet

Further keys: extras=true, output=FOLDER, html=FILE, jobs=N, launcher=slurm, submitit.KEY=VALUE.
"""

import signal
from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path
from typing import Any

from app.cli.arguments import add_overrides, configured
from app.cli.console import show
from app.config.catalogue import catalogue
from app.config.overrides import Words, by_key, under, value
from app.config.schema import KEYS
from app.errors import Interrupted
from app.report.result import page_file
from app.stored import writable_folder
from app.tables.definition import read_definition
from app.tables.destination import destination
from app.tables.grid import Selection, make_grid
from app.tables.launchers import Launcher
from app.tables.run import run_table


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="a table's name or YAML file")
    add_overrides(parser, "table", "model", "recipe")


def main(arguments: Namespace) -> int:
    words = by_key(arguments.overrides)
    of_cells = under(words, "submitit", *KEYS, *filter(catalogue, words))
    of_the_table = {key: word for key, word in words.items() if key not in of_cells}
    return configured(partial(_table, arguments.name, words, of_cells), "table", of_the_table)


def _table(
    name: str,
    words: Words,
    of_cells: Words,
    seeds: int | None,
    rows: list[str] | None,
    columns: list[str] | None,
    extras: bool,
    output: str | None,
    html: str | None,
    jobs: int | None,
    launcher: str,
) -> int:
    submitit_options = {}
    for key in under(words, "submitit"):
        submitit_options[key.removeprefix("submitit.")] = _as_typed(of_cells.pop(key))
    workers = Launcher(launcher, jobs, submitit_options)
    grid = make_grid(read_definition(name), Selection(seeds, rows, columns, extras), of_cells)
    default = grid.cells[0].config.training.logs / "tables" / grid.definition.name
    folder = writable_folder(Path(output or default).expanduser())
    page = None
    if html:
        page = page_file(html)  # a bad name is refused before the cells run

    usual_handler = signal.signal(signal.SIGTERM, _stop)
    try:
        table = run_table(grid, workers, folder)
    finally:
        signal.signal(signal.SIGTERM, usual_handler)

    without_effect = under(words, "output", "html", "jobs", "launcher", "submitit")
    changes = [word for key, word in words.items() if key not in without_effect]
    folder = destination(table, folder, changes, is_chosen=bool(output))
    table.save(folder)
    if page:
        table.write_html(page)

    closing = []
    if table.kept:
        closing.append(f"Kept {table.kept} of {len(table.cells)} cells from an earlier run.")
    closing.append(f"Saved in {folder}")
    exit_code = show(table, False, *closing)
    if exit_code == 0 and any(cell.error for cell in table.cells):
        return 2
    return exit_code


def _as_typed(word: str) -> Any:
    """To SLURM, the account 007 is no number, and the partitions a,b are no list."""
    typed = word.partition("=")[2]
    parsed = value(word)
    if isinstance(parsed, list) and not typed.startswith("["):
        return typed
    if type(parsed) in (int, float) and str(parsed) != typed:
        return typed
    return parsed


def _stop(number: int, _: Any) -> None:
    raise Interrupted("The same command goes on from the finished cells.", number)
