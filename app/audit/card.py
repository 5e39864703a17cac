"""A report card: sections that each measure one thing, and the loop that runs them."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

from app.audit.folder import remove_earlier_audit
from app.report import progress
from app.report.blocks import Block, Cell, Details, Facts, Figure, Finding, Findings, Kind, Report
from app.report.result import Result
from app.stored import Json, writable_folder, write_text

Value = TypeVar("Value")
Fact = tuple[str, str | Cell]  # a row of the card: its name, and its text


@dataclass(frozen=True)
class Section(Generic[Value]):
    """One measurement of an audit, and how it is shown.

    Attributes:
        key: Under which its value stands in the card, and in `audit.json`.
        value_type: The type as which a saved value is loaded.
        measure: Takes the subject and the card so far, and returns the value and its findings.
        facts: From the value to its rows, which stand beside those of other cards.
        blocks: From the value to its tables of details.
        revises: From the subject and the value to the subject for the sections after this one.
    """

    key: str
    value_type: Any
    measure: Callable[[Any, "Card"], tuple[Value, Sequence[Finding]]]
    facts: Callable[[Value], Sequence[Fact]] | None = None
    blocks: Callable[[Value], Sequence[Block]] | None = None
    revises: Callable[[Any, Value], Any] | None = None


@dataclass(frozen=True)
class Card(Result):
    """The result of an audit. `card[key]` is the value of the section with that key.

    Attributes:
        sections: In the order in which they run.
        values: It starts with what was audited, and gains an entry for each section.
        findings: Those of all sections so far.
    """

    file_name = "audit.json"

    sections: Sequence[Section]
    values: dict[str, Any]
    findings: list[Finding] = field(default_factory=list)

    def __getitem__(self, key: str) -> Any:
        return self.values[key]

    def measured(self, subject: Any) -> Self:
        """Run every section on the network or the potential, and return the filled card."""
        for done, section in enumerate(self.sections):
            progress.stage(f"Measuring {section.key.replace('_', ' ')}", len(self.sections), done)
            value, findings = section.measure(subject, self)
            self.values[section.key] = value
            self.findings.extend(findings)
            if section.revises:
                subject = section.revises(subject, value)
        return self

    def as_dict(self) -> Json:
        """The content of `audit.json`."""
        return self.values | {
            "findings": [finding for finding in self.findings if finding.kind != Kind.NOTE],
            "violations": self.texts(Kind.VIOLATION),
            "warnings": self.texts(Kind.WARNING),
            "notes": self.texts(Kind.NOTE),
        }

    def report(self) -> Report:
        facts: list[Fact] = []
        details: list[Block] = []
        for section in self.sections:
            value = self[section.key]
            if section.facts:
                facts += section.facts(value)
            if section.blocks:
                details += section.blocks(value)
        measurements = Details("Every measurement", [Facts(facts), *details])
        blocks: list[Block] = [Findings(self.findings), self.curves(), measurements]
        answer = [self.first_step(), *self["summary"].splitlines()]
        return Report(f"Audit of {self['model']}", answer, blocks)

    def first_step(self) -> str:
        """What the reader should do, by the most serious kind of finding."""
        model = self["model"]
        if self.texts(Kind.VIOLATION):
            return f"Do not rely on {model} until its faults are repaired."
        if self.texts(Kind.WARNING):
            return f"Before you use {model}, check whether the warnings below concern your work."
        if self.texts(Kind.BLIND_SPOT):
            return f"Use {model} only where its blind spots do not matter."
        return f"There is nothing to repair in {model}: the audit found no fault."

    def save(self, folder: str | Path) -> None:
        """Write the card into `folder` as JSON, text and a picture, in place of an earlier one."""
        from app.report.figures import save

        folder = writable_folder(Path(folder).expanduser())
        remove_earlier_audit(folder)
        super().save(folder)
        save(self.picture(), folder / "audit.png")
        write_text(folder / "audit.txt", self.as_text(details=True) + "\n")

    @abstractmethod
    def curves(self) -> Figure:
        """The card's plots, as a block of its report."""

    def picture(self) -> Any:
        """The matplotlib figure for `audit.png`."""
        from app.report.figures import figure_of

        return figure_of(self.curves().make())
