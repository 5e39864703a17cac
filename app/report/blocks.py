"""What a report is made of. A job lays its result out once, and every view renders that."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from app.geometry.graph import Array, Graph
from app.stored import unstored

# A violation breaks what a model declares, and a warning is any other fault. A blind spot is a
# difference that a model cannot see. A note says how something was measured.
VIOLATION, WARNING, BLIND_SPOT, NOTE = KINDS = ("violation", "warning", "blind spot", "note")
GOOD, WEAK, BAD, NEUTRAL, FAILED = "good", "weak", "bad", "neutral", "failed"  # states of a cell
FILLS = {GOOD: "#b8e0c2", WEAK: "#fbd49a", BAD: "#f2a3a3", NEUTRAL: "#ececec", FAILED: "#c9b6e4"}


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
    kind: str  # one of KINDS
    text: str
    structures: Sequence[Structures] = unstored(())


@dataclass(frozen=True)
class Findings:
    """Shown from the most serious kind to the least."""

    findings: Sequence[Finding]

    def in_order(self) -> list[Finding]:
        return sorted(self.findings, key=lambda finding: KINDS.index(finding.kind))


@dataclass(frozen=True)
class Cell:
    text: str
    state: str | None = None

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
    return [Finding(NOTE, NOTE, text) for text in texts]


def judged(text: str, is_ok: bool | None) -> Cell:
    """A cell that is good, bad, or neither."""
    return Cell(text, {True: GOOD, False: BAD, None: None}[is_ok])
