"""Look for two structures that a model confuses, though its own bound tells them apart.

  gwl search model=mace
  gwl search model=custom model.target=my_net.py:MyNet seed=1 budget=120
  gwl search model=mace start=ethane.xyz cutoff=1.7     the moves that it cannot see

budget is in seconds (60), and output=FOLDER takes the files.
"""

from argparse import ArgumentParser, Namespace
from dataclasses import dataclass

from app.cli.arguments import add_overrides, model_command, output_folders
from app.cli.console import show
from app.config.options import refuse_training_keys, refuse_unused
from app.config.overrides import parse_overrides


@dataclass
class Options:
    start: str | None = None
    cutoff: float | None = None
    budget: float = 60
    output: str | None = None


def add_arguments(parser: ArgumentParser) -> None:
    add_overrides(parser, "model")
    parser.add_argument("--json", action="store_true", help="print search.json and nothing else")


def main(arguments: Namespace) -> int:
    options, config, settings, build = model_command(
        Options, parse_overrides(arguments.overrides), "The search"
    )
    refuse_training_keys(settings, "the search trains nothing")
    of_data = [key for key in settings if key.partition(".")[0] == "data"]
    refuse_unused(of_data, "the search makes its own pairs, or begins at start=FILE")

    import torch

    from app.experiments.search.run import Request, require_room, run_search, write_search
    from app.report.progress import progress_bar
    from app.report.search import search_lines

    torch.set_num_threads(1)  # the graphs are too small to share out
    request = Request(options.start, options.cutoff, options.budget)
    parent, claim = output_folders(options.output, config.training.logs / "searches")
    require_room(parent, request)
    subject, bar = build(), progress_bar(False)
    task = bar.add_task("Starting", total=options.budget)

    def advance(seconds: float, stage: str) -> None:
        bar.start()  # only now, so that a refusal is one line
        bar.update(task, completed=seconds, description=f"{stage}; seconds")

    try:
        result, pair = run_search(subject, request, advance)
    finally:
        if bar.live.is_started:
            bar.stop()
    folder = claim()
    write_search(folder, result, pair)
    lines = [*search_lines(result), f"Saved in {folder}"]
    if pair is not None:
        lines.append(
            f"To train on it, add data=file data.paths={folder / 'pair.json'} to gwl train."
        )
    elif (folder / "pair.json").exists():
        lines.append("The pair files there are from an earlier search.")
    show(result, lines, arguments.json)
    return 0
