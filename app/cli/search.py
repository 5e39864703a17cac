"""Look for two structures that a model confuses, though its own bound tells them apart.

  gwl search model=mace
  gwl search model=custom model.target=my_net.py:MyNet seed=1 budget=120
  gwl search model=mace start=ethane.xyz cutoff=1.7     the moves that it cannot see

budget is in seconds (60), output=FOLDER takes the files, and html=FILE a page with 3D views.
"""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from app.cli.arguments import add_overrides, configured, named_model
from app.cli.console import show
from app.config.overrides import by_key, under
from app.config.schema import Arguments, logs_folder
from app.config.scoring import refuse_training_keys
from app.errors import refuse_unused
from app.report.result import page_file
from app.stored import new_version_folder, writable_folder


def add_arguments(parser: ArgumentParser) -> None:
    add_overrides(parser, "model")
    parser.add_argument("--json", action="store_true", help="print search.json and nothing else")


def main(arguments: Namespace) -> int:
    words = by_key(arguments.overrides)
    refuse_training_keys(words, "the search trains nothing")
    refuse_unused(under(words, "data"), "the search makes its own pairs, or begins at start=FILE")
    return configured(partial(_search, arguments.json), "search", words)


def _search(
    as_json: bool,
    ckpt_path: str | None,
    seed: int,
    start: str | None,
    cutoff: float | None,
    budget: float,
    output: str | None,
    html: str | None,
    trainer: Arguments,
    model: Arguments | None = None,
) -> int:
    network, bound = named_model(model, ckpt_path)
    folder = logs_folder(trainer) / "searches"
    if output:
        folder = Path(output).expanduser()
    folder = writable_folder(folder)
    page = None
    if html:
        page = page_file(html)  # a bad name is refused before the search

    import torch

    from app.search.run import search

    torch.set_num_threads(1)  # the graphs are too small to share out
    result = search(
        network, start=start, cutoff=cutoff, seed=seed, budget=budget, output=output, bound=bound
    )
    if not output:
        folder = new_version_folder(folder)
        result.save(folder)
    if page:
        result.write_html(page)
    closing = [f"Saved in {folder}"]
    if result["found"]:
        closing.append(
            f"To train on it, add data=file data.paths={folder / 'pair.json'} to gwl train."
        )
    elif (folder / "pair.json").exists():
        closing.append("The pair files there are from an earlier search.")
    return show(result, as_json, *closing)
