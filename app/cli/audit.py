"""Measure the symmetries, reach and blind spots of a network or of an interatomic potential.

  gwl audit model=tfn
  gwl audit model=custom model.target=my_net.py:MyNet train=true
  gwl audit ckpt_path=lightning_logs/version_0/checkpoints/last.ckpt
Further keys: pairs=[FILE,…] or data=… to add your own pairs, and output=FOLDER.

  gwl audit calculator=sevennet reference=xtb layers=5 cutoff=5
  gwl audit calculator=package.module:Calculator +calculator.KEY=VALUE elements=H,C,O
  gwl audit results=labelled.extxyz energy_key=MACE_energy forces_key=MACE_forces
  gwl audit cards=first/audit.json,second/audit.json      side by side
"""

from argparse import ArgumentParser, Namespace
from dataclasses import dataclass, field
from pathlib import Path

from app.cli.arguments import add_overrides, model_command, output_folders
from app.cli.audit_potential import audit_potentials, compare_cards
from app.cli.console import show
from app.config.options import (
    refuse_training_keys,
)
from app.config.overrides import Settings, parse_overrides, quoted


@dataclass
class Options:
    pairs: list[str] = field(default_factory=list)
    train: bool = False
    output: str | None = None


def add_arguments(parser: ArgumentParser) -> None:
    add_overrides(parser, "model", "calculator")
    parser.add_argument("--json", action="store_true", help="print audit.json and nothing else")


def main(arguments: Namespace) -> int:
    paths = [word for word in arguments.overrides if "=" not in word and Path(word).exists()]
    cards = [f"cards=[{','.join(map(quoted, paths))}]"] if paths else []
    overrides = parse_overrides(
        [*(word for word in arguments.overrides if word not in paths), *cards]
    )
    if "cards" in overrides:
        return compare_cards(overrides, arguments.json)
    if overrides.keys() & {"calculator", "results"}:
        return audit_potentials(overrides, arguments.json)
    return _audit_network(overrides, arguments.json)


def _audit_network(overrides: Settings, as_json: bool) -> int:
    options, config, settings, build = model_command(Options, overrides, "The audit")
    if not options.train:
        refuse_training_keys(settings, "the audit trains only with train=true")

    import torch

    from app.experiments.audit.api import user_pairs
    from app.experiments.audit.card import report_card
    from app.experiments.audit_folder import remove_earlier_audit
    from app.families.building import make_pair
    from app.report.audit_figure import card_figure
    from app.report.audit_text import card_lines
    from app.report.figures import save
    from app.report.progress import status_line
    from app.storage import write_json

    torch.set_num_threads(1)  # the graphs are too small to share out
    pairs = user_pairs(options.pairs)
    if any(key.partition(".")[0] == "data" for key in settings):
        pair = make_pair(config.data)
        pairs[pair.name] = pair
    _, claim = output_folders(options.output, config.training.logs / "audits")
    subject = build()
    with status_line() as announce:
        card = report_card(subject, pairs, config.training if options.train else None, announce)
    remove_earlier_audit(folder := claim())
    write_json(folder / "audit.json", card)
    save(card_figure(card), folder / "audit.png")
    *body, summary = card_lines(card)
    lines = [*body, f"Saved in {folder}", "", summary]
    show(card, lines, as_json)
    return int(bool(card.violations))
