"""Measure a model's symmetries, reach and expressive power, with the oracle as the judge.

  gwl audit model=tfn
  gwl audit model=custom model.target=my_net.py:MyNet train=true

Further keys: pairs=[FILE,…] or data=… to add your own pairs, and output=FOLDER.
"""

from argparse import ArgumentParser, Namespace
from dataclasses import dataclass, field

from app.cli.arguments import add_overrides, model_command, output_folders
from app.config.options import (
    refuse_training_keys,
)


@dataclass
class Options:
    pairs: list[str] = field(default_factory=list)
    train: bool = False
    output: str | None = None


def add_arguments(parser: ArgumentParser) -> None:
    add_overrides(parser, "model")
    parser.add_argument("--json", action="store_true", help="print audit.json and nothing else")


def main(arguments: Namespace) -> int:
    options, config, settings = model_command(Options, arguments.overrides, "The audit")
    if not options.train:
        refuse_training_keys(settings, "the audit trains only with train=true")

    import torch

    from app.experiments.audit.api import user_pairs
    from app.experiments.audit.card import report_card
    from app.families.building import make_pair
    from app.report.audit_figure import card_figure
    from app.report.audit_text import card_lines
    from app.report.figures import save
    from app.report.progress import status_line
    from app.storage import to_json, write_json
    from app.subjects.network import NetworkSubject

    torch.set_num_threads(1)  # the graphs are too small to share out
    pairs = user_pairs(options.pairs)
    if any(key.partition(".")[0] == "data" for key in settings):
        pair = make_pair(config.data)
        pairs[pair.name] = pair
    _, claim = output_folders(options.output, config.training.logs / "audits")
    subject = NetworkSubject(config.model, seed=config.training.seed)
    with status_line() as announce:
        card = report_card(subject, pairs, config.training if options.train else None, announce)
    folder = claim()
    write_json(folder / "audit.json", card)
    save(card_figure(card), folder / "audit.png")
    *body, summary = card_lines(card)
    lines = [*body, f"Saved in {folder}", "", summary]
    print(to_json(card) if arguments.json else "\n".join(lines))
    return int(bool(card.violations))
