"""Measure a model's symmetries, reach and expressive power, with the oracle as the judge.

  gwl audit model=tfn
  gwl audit model=custom model.target=my_net.py:MyNet train=true

Further keys: pairs=[FILE,…] or data=… to add your own pairs, and output=FOLDER.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from app.cli.arguments import add_overrides
from app.errors import InputError, require_choice


def add_arguments(parser: ArgumentParser) -> None:
    add_overrides(parser, "model")
    parser.add_argument("--json", action="store_true", help="print audit.json and nothing else")


def main(arguments: Namespace) -> int:
    from app.config import build_config, catalogue, listed, parse_overrides

    settings = parse_overrides(arguments.overrides)
    if "model" not in settings:
        raise InputError(
            f"Name a model, as in model=tfn. Choose from: {', '.join(catalogue('model'))}."
        )
    paths, output = settings.pop("pairs", []), settings.pop("output", None)
    train = settings.pop("train", False)
    require_choice("value of train:", train, (True, False))
    config = build_config(settings, other_keys=("pairs", "train", "output"))

    import torch

    from app.experiments.audit.card import report_card, user_pairs
    from app.models.loading import make_pair
    from app.report.audit_figure import card_figure
    from app.report.audit_text import card_lines
    from app.report.figures import save
    from app.report.progress import status_line
    from app.storage import new_version_folder, to_json, writable_folder, write_json

    torch.set_num_threads(1)  # the graphs are too small to share out
    pairs = user_pairs(listed(paths))
    if any(key.partition(".")[0] == "data" for key in settings):
        pair = make_pair(config["data"])
        pairs[pair.name] = pair
    parent = writable_folder(Path(str(output or "lightning_logs/audits")).expanduser())
    with status_line() as announce:
        card = report_card(config, pairs, train, announce)
    folder = parent if output else new_version_folder(parent)
    write_json(folder / "audit.json", card)
    save(card_figure(card), folder / "audit.png")
    *body, summary = card_lines(card)
    print(
        to_json(card) if arguments.json else "\n".join([*body, f"Saved in {folder}", "", summary])
    )
    return int(bool(card["violations"]))
