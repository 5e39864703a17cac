"""Several cards beside each other. They are read as JSON, so saved ones serve like new ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from app.audit.card import Fact, Section
from app.audit.potential.figure import potential_plots
from app.audit.potential.findings import ProbeFinding
from app.audit.potential.probes import all_probes
from app.audit.potential.run import CURVES
from app.audit.potential.sections import SECTIONS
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

KEYS_OF_EVERY_CARD = ("model", "summary", "symmetry", "violations", "warnings")
KEYS_OF_A_POTENTIAL = ("elements", "reference", "findings", "bound", "dimers", "reach", "pairs")


@dataclass(frozen=True)
class SideBySide(Result):
    """A table with a column for each card. `cards` holds the content of each `audit.json`."""

    cards: list[Json]

    def __post_init__(self) -> None:
        if len({_is_of_a_potential(card) for card in self.cards}) != 1:
            raise InputError("Name cards of networks, or cards of potentials.")

    @property
    def has_picture(self) -> bool:
        return _is_of_a_potential(self.cards[0])

    @property
    def findings(self) -> list[Finding]:  # type: ignore[override]
        findings = []
        for card in self.cards:
            for finding in _findings(card):
                findings.append(replace(finding, text=f"{card['model']}: {finding.text}"))
        return findings

    def report(self) -> Report:
        header = ["", *(card["model"] for card in self.cards)]
        passed = []
        to_look_at = []
        for row in [*self._rows_of_arguments(), *self._rows_of_facts()]:
            if all(_is_good(cell) for cell in row[1:]):
                passed.append(row)
            else:
                to_look_at.append(row)

        blocks: list[Block] = [Table(header, to_look_at), Findings(self.findings)]
        if self.has_picture:
            blocks.append(Figure(CURVES, partial(potential_plots, self.cards)))
        blocks.append(Details("The checks that all of them pass", [Table(header, passed)]))
        answer = [card["summary"].replace("\n", " ") for card in self.cards]
        return Report("Audits side by side", answer, blocks)

    def save(self, folder: str | Path) -> None:
        """Write the potentials' curves into `folder`, as `cards.png`."""
        picture = figure_of(potential_plots(self.cards))
        save(picture, writable_folder(Path(folder).expanduser()) / "cards.png")

    def _rows_of_arguments(self) -> list[list[str | Cell]]:
        """A row for each argument that all models have, with different values."""
        by_card = [card.get("arguments", {}) for card in self.cards]
        rows: list[list[str | Cell]] = []
        for key in by_card[0]:
            values = [arguments[key] for arguments in by_card if key in arguments]
            if len(values) == len(by_card) and any(value != values[0] for value in values):
                rows.append([key, *map(str, values)])
        return rows

    def _rows_of_facts(self) -> list[list[str | Cell]]:
        """A row for each fact that any card has."""
        rows: dict[str, list[str | Cell]] = {}
        for column, card in enumerate(self.cards, start=1):
            for name, value in _facts(card, card["model"]):
                if name not in rows:
                    rows[name] = [name, *["-"] * len(self.cards)]
                rows[name][column] = value
        return list(rows.values())


def saved_card(path: Path) -> Json:
    """Read and check a card, from an `audit.json` or from its folder."""
    if path.is_dir():
        path = path / "audit.json"
    card = read_json(path)
    required = list(KEYS_OF_EVERY_CARD)
    if _is_of_a_potential(card):
        required += KEYS_OF_A_POTENTIAL
    for key in required:
        if key not in card:
            raise InputError(f"{path} lacks the key {key!r}, so it is no whole audit.json.")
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
    facts: list[Fact] = []
    for section in sections:
        if section.key not in card:
            continue
        value = loaded(section.value_type, card, section.key, source)
        if section.facts:
            facts += section.facts(value)
    return facts


def _findings(card: Json) -> list[Finding]:
    remarks = notes(card.get("notes", []))
    if "findings" not in card:  # a network's, of an earlier release
        faults = []
        for kind in (Kind.VIOLATION, Kind.WARNING):
            faults += [Finding(kind, kind, text) for text in card[f"{kind}s"]]
        return faults + remarks
    findings = loaded(list[ProbeFinding], card, "findings", card["model"])
    if not _is_of_a_potential(card):
        return findings + remarks
    probes = all_probes(Species.of(card["elements"]))
    bound = loaded(Bound | None, card, "bound", card["model"])
    return [finding.with_structures(probes, bound) for finding in findings] + remarks
