"""`gwl audit` on potentials, and on saved cards."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from app.cli.arguments import output_folders
from app.cli.console import print_json, show
from app.config.calculator import calculator_config
from app.config.options import option_keys, refuse_unused, take_options
from app.config.overrides import Settings
from app.errors import InputError, require_choice
from app.storage import Json, plain_data, require_known_format, write_json


@dataclass
class Options:
    calculator: list[str] = field(default_factory=list)
    results: list[str] = field(default_factory=list)
    energy_key: str | None = None
    forces_key: str | None = None
    reference: str | None = None
    elements: list[str] | None = None
    layers: int | None = None
    cutoff: float | None = None
    output: str | None = None


def audit_potentials(overrides: Settings, as_json: bool) -> int:
    from app.experiments.audit_folder import remove_earlier_audit
    from app.experiments.potential.run import audit_potential, write_findings
    from app.report.figures import save
    from app.report.potential import potential_lines
    from app.report.potential_figure import potential_figure
    from app.report.progress import status_line

    options, settings = take_options(Options, overrides)
    subjects, reference = _subjects(options, settings)
    _, claim = output_folders(options.output, Path("lightning_logs/audits"))
    cards, folder = [], None
    for number, subject in enumerate(subjects):
        with status_line() as announce:
            asked = options.elements, options.layers, options.cutoff
            card, potential = audit_potential(subject, reference, *asked, announce)
        if folder is None:
            remove_earlier_audit(folder := claim())
        own = folder if len(subjects) == 1 else folder / str(number)
        own.mkdir(exist_ok=True)
        cards.append(plain_data(card))
        write_findings(own, card, potential)
        write_json(own / "audit.json", card)
        save(potential_figure(cards[-1:]), own / "audit.png")
        if not as_json:
            print("\n".join([*potential_lines(cards[-1]), "", f"Saved in {own}", ""]), flush=True)
    if len(cards) > 1:
        _show(cards, folder, as_json)
    elif as_json:
        print_json(cards[0])
    return int(any(card["violations"] for card in cards))


@dataclass
class CardOptions:
    cards: list[str] = field(default_factory=list)
    output: str | None = None


def compare_cards(overrides: Settings, as_json: bool) -> int:
    from app.report.cards import is_of_a_potential

    options, others = take_options(CardOptions, overrides)
    refuse_unused(others, "saved cards are only printed")
    cards = [_saved_card(Path(path).expanduser()) for path in options.cards]
    if len({is_of_a_potential(card) for card in cards}) != 1:
        raise InputError("Name cards of networks, or cards of potentials.")
    if not is_of_a_potential(cards[0]):
        refuse_unused(["output"] * bool(options.output), "only potentials get a joint picture")
    _show(cards, output_folders(options.output, Path())[0] if options.output else None, as_json)
    return 0


def _subjects(options: Options, settings: Settings) -> tuple[list[Any], Any]:
    from app.experiments.potential.run import Results, is_results_file

    below = {
        group: {key: one for key, one in settings.items() if key.startswith(f"{group}.")}
        for group in ("calculator", "reference")
    }
    for key in settings.keys() - {*below["calculator"], *below["reference"]}:
        require_choice("key for a potential", key, option_keys(Options))
    if len(options.calculator) != 1:
        refuse_unused(below["calculator"], "it needs exactly one calculator")
    columns = options.energy_key, options.forces_key
    if not options.results and any(columns):
        raise InputError("energy_key and forces_key would have no effect without results=FILE.")
    reference: Any = options.reference and Results(options.reference)
    if options.reference and not is_results_file(options.reference):
        reference = calculator_config(options.reference, below["reference"], "reference")
    else:
        refuse_unused(below["reference"], "it needs a calculator as the reference")
    calculators = [calculator_config(one, below["calculator"]) for one in options.calculator]
    return [*calculators, *(Results(path, *columns) for path in options.results)], reference


def _saved_card(path: Path) -> Json:
    path = path / "audit.json" if path.is_dir() else path
    try:
        card = json.loads(path.read_bytes())
    except ValueError:
        card = None
    if not isinstance(card, dict) or not {"model", "symmetry", "violations"} <= card.keys():
        raise InputError(f"{path} is not an audit.json.")
    require_known_format(card, str(path))
    from app.report.cards import side_by_side
    from app.report.potential_figure import potential_figure

    try:
        side_by_side([card])
        if card.get("kind") == "potential":
            potential_figure([card])
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        fault = f"lacks the key {error}" if isinstance(error, KeyError) else "is damaged"
        raise InputError(f"{path} {fault}. Run its audit again.") from error
    return card


def _show(cards: list[Json], folder: Path | None, as_json: bool) -> None:
    from app.report.cards import side_by_side
    from app.report.figures import save
    from app.report.potential_figure import potential_figure

    lines = side_by_side(cards)
    if folder is not None:
        save(potential_figure(cards), folder / "cards.png")
        lines.append(f"\nSaved {folder / 'cards.png'}")
    show({"cards": cards}, lines, as_json)
