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
from typing import NamedTuple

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

Subject = resolve.Calculator | resolve.LabelledFile


class SavedAudit(NamedTuple):
    result: Result
    folder: Path | None  # in which it was saved
    page: Path | None  # the file for its page, which is still to be written


def add_arguments(parser: ArgumentParser) -> None:
    add_overrides(parser, "model", "calculator")
    parser.add_argument("--json", action="store_true", help="print audit.json and nothing else")
    parser.add_argument("--all", action="store_true", help="also print every measurement")


def main(arguments: Namespace) -> int:
    words = by_key(arguments.overrides)
    if arguments.all and arguments.json:
        raise InputError("--all would have no effect: --json has every measurement.")
    result, folder, page = _run(words)
    if page:
        result.write_html(page)

    closing = []
    if folder:
        closing.append(f"Saved in {folder}")
    if not arguments.all:
        if isinstance(result, Card):
            closing.append("Every measurement is in audit.txt there, and --all prints them.")
        else:
            closing.append("--all also prints the checks that all of them pass.")
    exit_code = show(result, arguments.json, *closing, details=arguments.all)
    if "cards" in words:  # showing saved cards judges nothing
        return 0
    return exit_code


def _run(words: Words) -> SavedAudit:
    """The keys on the command line say which of the three kinds of audit is meant."""
    if "cards" in words:
        return configured(_show_cards, "audit_cards", words)
    if "calculator" in words or "results" in words:
        calculator_words = under(words, "calculator", "reference")
        other_words = {key: word for key, word in words.items() if key not in calculator_words}
        job = partial(_audit_potentials, calculator_words)
        return configured(job, "audit_potential", other_words)
    if words.get("data", "").endswith(("=labelled", "=torsion")):
        raise InputError(
            "A network is audited on pairs. To audit it on energies, fit it with train.py, and "
            "run gwl audit calculator=PATH.ckpt."
        )
    return configured(partial(_audit_network, words), "audit", words)


def _audit_network(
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
) -> SavedAudit:
    """All but `words` are the keys of `conf/command/audit.yaml`."""
    network, bound = named_model(model, ckpt_path)
    training = Training(Recipe.read(recipe), trainer, seed)
    refuse_what_a_score_ignores(training, words, "the audit")
    if not train:
        refuse_training_keys(words, "the audit trains only with train=true")

    import torch  # only now, so that a mistake above is reported at once

    from app.audit.network.run import audit_network
    from app.families.building import make_pair
    from app.families.files import file_pairs

    torch.set_num_threads(1)  # the graphs are too small to share out
    more_pairs = file_pairs(pairs or [])
    subject = resolve.network(network, bound, {}, seed)
    if under(words, "data"):
        data_config = DataConfig.read(data)
        subject.model.require_same_cutoff(data_config)
        pair = make_pair(data_config)
        more_pairs[pair.name] = pair

    folder = _checked_folder(output, training.logs)
    page = _checked_page(html)
    if train:
        card = audit_network(subject, more_pairs, training)
    else:
        card = audit_network(subject, more_pairs, None)
    if not output:
        folder = new_version_folder(folder)
    card.save(folder)
    return SavedAudit(card, folder, page)


def _audit_potentials(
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
) -> SavedAudit:
    """`words` are those under `calculator` and `reference`, each both a name and a section.

    The rest are the keys of `conf/command/audit_potential.yaml`.
    """
    from app.audit.potential.run import audit_potential
    from app.audit.run import as_reference
    from app.audit.side_by_side import SideBySide

    names = {}  # calculator=NAME and reference=NAME
    overrides = {}  # calculator.KEY=VALUE and reference.KEY=VALUE
    for key, word in words.items():
        if "." in key:
            overrides[key] = f"++{word.lstrip('+')}"
        else:
            names[key] = value(word)
    settings = resolved(compose({}, overrides))
    calculators = names.get("calculator") or []
    if len(calculators) != 1:
        refuse_unused(under(overrides, "calculator"), "it needs exactly one calculator")
    if not results and (energy_key or forces_key):
        raise InputError("energy_key and forces_key would have no effect without results=FILE.")

    subjects: list[Subject] = []
    for calculator in calculators:
        subjects.append(resolve.Calculator(calculator, settings.get("calculator", {})))
    for path in results or []:
        subjects.append(resolve.LabelledFile(path, energy_key, forces_key))
    if not subjects:
        raise InputError("Name a calculator, or a file of results.")
    reference = as_reference(names.get("reference"), **settings.get("reference", {}))
    folder = _checked_folder(output, Path("lightning_logs"))
    page = _checked_page(html)

    cards = []
    for number, subject in enumerate(subjects):
        card = audit_potential(subject, reference, elements, layers, cutoff, structures)
        cards.append(card)
        if number == 0:  # only now is there something to put in the folder
            if not output:
                folder = new_version_folder(folder)
            remove_earlier_audit(folder)
        if len(subjects) == 1:
            card.save(folder)
            return SavedAudit(card, folder, page)
        card.save(folder / str(number))  # at once, as the next may fail
    side_by_side = SideBySide([plain_data(card) for card in cards])
    side_by_side.save(folder)
    return SavedAudit(side_by_side, folder, page)


def _show_cards(cards: list[str], output: str | None, html: str | None) -> SavedAudit:
    """The arguments are the keys of `conf/command/audit_cards.yaml`."""
    from app.audit.side_by_side import SideBySide, saved_card

    side_by_side = SideBySide([saved_card(Path(path).expanduser()) for path in cards or []])
    folder = None
    if output:
        if not side_by_side.has_picture:
            raise InputError("output would have no effect: only potentials get a joint picture.")
        side_by_side.save(output)
        folder = Path(output)
    return SavedAudit(side_by_side, folder, _checked_page(html))


def _checked_folder(output: str | None, logs: Path) -> Path:
    """Made before the work begins, and before the page is checked, which may lie in it."""
    if output:
        return writable_folder(Path(output).expanduser())
    return writable_folder(logs / "audits")


def _checked_page(html: str | None) -> Path | None:
    if not html:
        return None
    return page_file(html)
