"""Measure the symmetries, reach and blind spots of a network or of an interatomic potential.

  gwl audit model=tfn
  gwl audit model=custom model.target=my_net.py:MyNet train=true
  gwl audit ckpt_path=lightning_logs/version_0/checkpoints/last.ckpt
Further keys: pairs=[FILE,…] or data=… to add your own pairs.

  gwl audit calculator=sevennet reference=xtb layers=5 cutoff=5
  gwl audit calculator=package.module:Calculator +calculator.KEY=VALUE elements=H,C,O
  gwl audit calculator=chgnet,sevennet structures=my_crystals.xyz
  gwl audit results=labelled.extxyz energy_key=MACE_energy forces_key=MACE_forces
  gwl audit cards=first/audit.json,second/audit.json      side by side

Each takes output=FOLDER for its files, and html=FILE for a page with 3D views.
"""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path
from typing import Any

from app.audit.card import Card
from app.audit.folder import remove_earlier_audit
from app.cli.arguments import add_overrides, configured, named_model
from app.cli.console import show
from app.config.composer import compose, resolved
from app.config.overrides import Words, by_key, under, value
from app.config.schema import Arguments, DataConfig, Recipe, Training
from app.config.scoring import refuse_training_keys, refuse_what_a_score_ignores
from app.errors import InputError, refuse_unused
from app.report.result import Result, page_file
from app.stored import new_version_folder, plain_data, writable_folder
from app.subjects import resolve

Outcome = tuple[Result, Path | None, Path | None]  # with its folder, and the file for its page


def add_arguments(parser: ArgumentParser) -> None:
    add_overrides(parser, "model", "calculator")
    parser.add_argument("--json", action="store_true", help="print audit.json and nothing else")
    parser.add_argument("--all", action="store_true", help="also print every measurement")


def main(arguments: Namespace) -> int:
    words = by_key(arguments.overrides)
    if arguments.all and arguments.json:
        raise InputError("--all would have no effect: --json has every measurement.")
    if "cards" in words:
        result, folder, page = configured(_cards, "audit_cards", words)
    elif words.keys() & {"calculator", "results"}:
        own = under(words, "calculator", "reference")
        others = {key: word for key, word in words.items() if key not in own}
        result, folder, page = configured(partial(_potentials, own), "audit_potential", others)
    elif words.get("data", "").endswith(("=labelled", "=torsion")):
        raise InputError(
            "A network is audited on pairs. To audit it on energies, fit it with train.py, and "
            "run gwl audit calculator=PATH.ckpt."
        )
    else:
        result, folder, page = configured(partial(_network, words), "audit", words)
    if page:
        result.write_html(page)
    closing = [f"Saved in {folder}"] if folder else []
    if isinstance(result, Card) and not arguments.all:
        closing.append("Every measurement is in audit.txt there, and --all prints them.")
    elif not arguments.all:
        closing.append("--all also prints the checks that all of them pass.")
    code = show(result, arguments.json, *closing, details=arguments.all)
    return 0 if "cards" in words else code


def _network(
    words: Words,
    data: Arguments,
    recipe: Arguments,
    trainer: Arguments,
    ckpt_path: str | None,
    seed: int,
    pairs: list[str] | None,
    train: bool,
    output: str | None,
    html: str | None,
    model: Arguments | None = None,
) -> Outcome:
    network, bound = named_model(model, ckpt_path)
    training = Training(Recipe.read(recipe), trainer, seed)
    refuse_what_a_score_ignores(training, words, "the audit")
    if not train:
        refuse_training_keys(words, "the audit trains only with train=true")
    import torch

    from app.audit.network.run import audit_network
    from app.families.building import make_pair
    from app.families.files import file_pairs

    torch.set_num_threads(1)  # the graphs are too small to share out
    more_pairs, subject = file_pairs(pairs or []), resolve.network(network, bound, {}, seed)
    if under(words, "data"):
        subject.model.require_same_cutoff(config := DataConfig.read(data))
        pair = make_pair(config)
        more_pairs[pair.name] = pair
    folder, page = _places(output, training.logs, html)
    card = audit_network(subject, more_pairs, training if train else None)
    card.save(folder := folder if output else new_version_folder(folder))
    return card, folder, page


def _potentials(
    words: Words,
    results: list[str] | None,
    energy_key: str | None,
    forces_key: str | None,
    elements: list[str] | None,
    structures: list[str] | None,
    layers: int | None,
    cutoff: float | None,
    output: str | None,
    html: str | None,
) -> Outcome:
    """`words` are those of `calculator` and `reference`, which are names and sections at once."""
    from app.audit.potential.run import audit_potential
    from app.audit.run import as_reference
    from app.audit.side_by_side import SideBySide

    names = {key: value(word) for key, word in words.items() if "." not in key}
    keys = {key: f"++{word.lstrip('+')}" for key, word in words.items() if "." in key}
    sections, calculators = resolved(compose({}, keys)), names.get("calculator") or []
    if len(calculators) != 1:
        refuse_unused(under(keys, "calculator"), "it needs exactly one calculator")
    if not results and (energy_key or forces_key):
        raise InputError("energy_key and forces_key would have no effect without results=FILE.")
    subjects: list[Any] = [
        resolve.Calculator(one, sections.get("calculator", {})) for one in calculators
    ]
    subjects += [resolve.LabelledFile(path, energy_key, forces_key) for path in results or []]
    if not subjects:
        raise InputError("Name a calculator, or a file of results.")
    reference = as_reference(names.get("reference"), **sections.get("reference", {}))
    (folder, page), cards = _places(output, Path("lightning_logs"), html), []
    for number, subject in enumerate(subjects):  # each is saved at once, as the next may fail
        cards.append(audit_potential(subject, reference, elements, layers, cutoff, structures))
        if number == 0:
            remove_earlier_audit(folder := folder if output else new_version_folder(folder))
        cards[-1].save(folder if len(subjects) == 1 else folder / str(number))
    if len(cards) == 1:
        return cards[0], folder, page
    together = SideBySide(list(map(plain_data, cards)))
    together.save(folder)
    return together, folder, page


def _cards(cards: list[str], output: str | None, html: str | None) -> Outcome:
    from app.audit.side_by_side import SideBySide, saved_card

    together = SideBySide([saved_card(Path(path).expanduser()) for path in cards or []])
    if output and not together.has_picture:
        raise InputError("output would have no effect: only potentials get a joint picture.")
    if output:
        together.save(output)
    return together, Path(output) if output else None, page_file(html) if html else None


def _places(output: str | None, logs: Path, html: str | None) -> tuple[Path, Path | None]:
    """Both are checked before the work begins. The page may lie in the new folder."""
    folder = writable_folder(Path(output).expanduser() if output else logs / "audits")
    return folder, page_file(html) if html else None
