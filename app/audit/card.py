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
Fact = tuple[str, str | Cell]


@dataclass(frozen=True)
class Section(Generic[Value]):
    """`measure` takes the subject and the card so far, and returns the value and its findings.

    `facts` are the rows that stand beside those of other cards, and `blocks` are the details.
    """

    key: str  # of its value in audit.json
    value_type: Any  # as which a saved value is loaded
    measure: Callable[[Any, "Card"], tuple[Value, Sequence[Finding]]]
    facts: Callable[[Value], Sequence[Fact]] | None = None
    blocks: Callable[[Value], Sequence[Block]] | None = None
    revises: Callable[[Any, Value], Any] | None = None  # the subject, for the sections after it


@dataclass(frozen=True)
class Card(Result):
    """`values` starts with what was audited, and gains an entry for each section."""

    file_name = "audit.json"

    sections: Sequence[Section]
    values: dict[str, Any]
    findings: list[Finding] = field(default_factory=list)

    def __getitem__(self, key: str) -> Any:
        return self.values[key]

    def measured(self, subject: Any) -> Self:
        for done, section in enumerate(self.sections):
            progress.stage(f"Measuring {section.key.replace('_', ' ')}", len(self.sections), done)
            self.values[section.key], findings = section.measure(subject, self)
            self.findings.extend(findings)
            if section.revises:
                subject = section.revises(subject, self[section.key])
        return self

    def as_dict(self) -> Json:
        findings = [finding for finding in self.findings if finding.kind != Kind.NOTE]
        texts = {f"{kind}s": self.texts(kind) for kind in (Kind.VIOLATION, Kind.WARNING, Kind.NOTE)}
        return self.values | {"findings": findings} | texts

    def report(self) -> Report:
        facts = [row for one in self.sections if one.facts for row in one.facts(self[one.key])]
        details = [
            part for one in self.sections if one.blocks for part in one.blocks(self[one.key])
        ]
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
        from app.report.figures import save

        folder = writable_folder(Path(folder).expanduser())
        remove_earlier_audit(folder)
        super().save(folder)
        save(self.picture(), folder / "audit.png")
        write_text(folder / "audit.txt", self.as_text(details=True) + "\n")

    @abstractmethod
    def curves(self) -> Figure: ...

    def picture(self) -> Any:
        from app.report.figures import figure_of

        return figure_of(self.curves().make())
