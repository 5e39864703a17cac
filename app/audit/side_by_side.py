"""Several cards beside each other. They are read as JSON, so saved ones serve like new ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from app.audit.card import Fact, Section
from app.audit.potential.bench import ProbeFinding
from app.audit.potential.figure import potential_plots
from app.audit.potential.probes import all_probes
from app.audit.potential.run import CURVES, SECTIONS
from app.audit.potential.species import Species
from app.errors import InputError
from app.oracle.bound import Bound
from app.report.blocks import (
    Block,
    Cell,
    Details,
    Figure,
    Finding,
    Findings,
    Kind,
    Report,
    State,
    Table,
    notes,
)
from app.report.figures import figure_of, save
from app.report.result import Result
from app.stored import Json, loaded, read_json, writable_folder

OF_EVERY_CARD = ("model", "summary", "symmetry", "violations", "warnings")


@dataclass(frozen=True)
class SideBySide(Result):
    cards: list[Json]

    def __post_init__(self) -> None:
        if len({_is_of_a_potential(card) for card in self.cards}) != 1:
            raise InputError("Name cards of networks, or cards of potentials.")

    @property
    def has_picture(self) -> bool:
        return _is_of_a_potential(self.cards[0])

    @property
    def findings(self) -> list[Finding]:  # type: ignore[override]
        return [
            replace(finding, text=f"{card['model']}: {finding.text}")
            for card in self.cards
            for finding in _findings(card)
        ]

    def report(self) -> Report:
        arguments = [card.get("arguments", {}) for card in self.cards]
        shared = [key for key in arguments[0] if all(key in own for own in arguments)]
        varied = [key for key in shared if any(own[key] != arguments[0][key] for own in arguments)]
        facts = [dict(_facts(card, card["model"])) for card in self.cards]
        names = dict.fromkeys(name for own in facts for name in own)
        rows = [[key, *(str(own[key]) for own in arguments)] for key in varied]
        table = [*rows, *([name, *(own.get(name, "-") for own in facts)] for name in names)]
        header = ["", *(card["model"] for card in self.cards)]
        passed = [row for row in table if all(map(_is_good, row[1:]))]
        blocks: list[Block] = [Table(header, [row for row in table if row not in passed])]
        blocks.append(Findings(self.findings))
        if self.has_picture:
            blocks.append(Figure(CURVES, partial(potential_plots, self.cards)))
        blocks.append(Details("The checks that all of them pass", [Table(header, passed)]))
        answer = [card["summary"].replace("\n", " ") for card in self.cards]
        return Report("Audits side by side", answer, blocks)

    def save(self, folder: str | Path) -> None:
        save(
            figure_of(potential_plots(self.cards)),
            writable_folder(Path(folder).expanduser()) / "cards.png",
        )


def saved_card(path: Path) -> Json:
    """From an `audit.json`, or from its folder."""
    path = path / "audit.json" if path.is_dir() else path
    card, required = read_json(path), list(OF_EVERY_CARD)
    if _is_of_a_potential(card):
        required += ["elements", "reference", "findings", "bound", "dimers", "reach", "pairs"]
    if missing := [key for key in required if key not in card]:
        raise InputError(f"{path} lacks the key {missing[0]!r}, so it is no whole audit.json.")
    _facts(card, str(path))  # which checks every value
    return card


def _is_good(cell: str | Cell) -> bool:
    return isinstance(cell, Cell) and cell.state == State.GOOD


def _is_of_a_potential(card: Json) -> bool:
    return card.get("kind") == "potential"


def _facts(card: Json, source: str) -> list[Fact]:
    """A card of an earlier release lacks the sections that came later."""
    sections: Sequence[Section] = SECTIONS
    if not _is_of_a_potential(card):
        from app.audit.network.run import sections as of_a_network  # torch is slow to import

        sections = of_a_network({}, None)
    saved = [section for section in sections if section.key in card]
    values = [(one, loaded(one.value_type, card, one.key, source)) for one in saved]
    return [row for one, value in values if one.facts for row in one.facts(value)]


def _findings(card: Json) -> list[Finding]:
    remarks = notes(card.get("notes", []))
    if "findings" not in card:  # a network's, of an earlier release
        kinds = Kind.VIOLATION, Kind.WARNING
        return [Finding(kind, kind, text) for kind in kinds for text in card[f"{kind}s"]] + remarks
    found = loaded(list[ProbeFinding], card, "findings", card["model"])
    if not _is_of_a_potential(card):
        return found + remarks
    probes = all_probes(Species.of(card["elements"]))
    bound = loaded(Bound | None, card, "bound", card["model"])
    return [finding.with_structures(probes, bound) for finding in found] + remarks
