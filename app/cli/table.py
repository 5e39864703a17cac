"""Run a whole experiment, and write it as JSON, CSV, Markdown, LaTeX and a figure.

  gwl table depth                          a built-in table, or the path of your own
  gwl table depth seeds=3 model=tfn,mace   narrowed; also rows=, columns=, or a key that it varies
  gwl table depth model=custom model.target=my_net.py:MyNet

Further keys: extras=true, output=FOLDER, jobs=N, launcher=slurm, submitit.KEY=VALUE.
"""

from argparse import ArgumentParser, Namespace

from app.cli.arguments import add_overrides


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="a table's name or YAML file")
    add_overrides(parser, "table", "model", "recipe")


def main(arguments: Namespace) -> int:
    from app.experiments.table.run import run_table
    from app.oracle.bound import BEATS
    from app.report.table_files import write_table_files
    from app.report.table_layout import lay_out
    from app.report.table_text import terminal

    table, folder = run_table(arguments.name, arguments.overrides)
    layout = lay_out(table)
    print(terminal(layout))
    write_table_files(table, layout, folder)
    print(f"Saved in {folder}")
    if any(cell.get("outcome") == BEATS for cell in table["cells"]):
        return 1
    return 2 if any(cell["error"] for cell in table["cells"]) else 0
