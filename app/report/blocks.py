"""What a report is made of. A job lays its result out once, and every view renders that."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from app.geometry.graph import Array, Graph
from app.stored import unstored


class Kind(StrEnum):
    """Of a finding, from the most serious to the least."""

    VIOLATION = "violation"  # a model breaks what it declares
    WARNING = "warning"  # any other fault
    BLIND_SPOT = "blind spot"  # a difference that a model cannot see
    NOTE = "note"  # how something was measured


class State(StrEnum):
    """Of a cell. Its value is the colour that shows it."""

    GOOD, WEAK, BAD, NEUTRAL, FAILED = "#b8e0c2", "#fbd49a", "#f2a3a3", "#ececec", "#c9b6e4"


@dataclass(frozen=True)
class Structure:
    label: str
    graph: Graph
    marked: Sequence[int] = ()  # the atoms to ring
    centre: Array | None = None  # of the part to show, if the structure is too large or endless


@dataclass(frozen=True)
class Structures:
    """Structures side by side. Only a view that can draw them calls `make`."""

    caption: str
    make: Callable[[], Sequence[Structure]]
    rings: str = "Rings mark the atoms whose surroundings first differ."


@dataclass(frozen=True)
class Figure:
    """Only a view that can show it calls `draw`, which returns a Matplotlib figure."""

    caption: str
    draw: Callable[[], Any]


@dataclass(frozen=True)
class Finding:
    key: str
    kind: Kind
    text: str
    structures: Sequence[Structures] = unstored(())


@dataclass(frozen=True)
class Findings:
    """Shown from the most serious kind to the least."""

    findings: Sequence[Finding]

    def in_order(self) -> list[Finding]:
        return sorted(self.findings, key=lambda finding: list(Kind).index(finding.kind))


@dataclass(frozen=True)
class Cell:
    text: str
    state: State | None = None

    def __str__(self) -> str:
        return self.text


Row = Sequence[str | Cell]


@dataclass(frozen=True)
class Text:
    lines: Sequence[str]


@dataclass(frozen=True)
class Facts:
    rows: Sequence[tuple[str, str | Cell]]  # each is a name and a value


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Row]
    title: str = ""
    rule_after: int = 0  # this many rows are a reference for the others


Block = Text | Findings | Facts | Table | Figure | Structures


@dataclass(frozen=True)
class Report:
    title: str
    answer: Sequence[str]  # the sentences that a reader should see first
    blocks: Sequence[Block]


def notes(texts: Iterable[str]) -> list[Finding]:
    return [Finding(Kind.NOTE, Kind.NOTE, text) for text in texts]


def judged(text: str, is_ok: bool | None) -> Cell:
    """A cell that is good, bad, or neither."""
    return Cell(text, {True: State.GOOD, False: State.BAD, None: None}[is_ok])
