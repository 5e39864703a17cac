"""What a report is made of. A job lays its result out once, and every view renders that."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from app.geometry.graph import Array, Graph
from app.report.plots import Plot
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
class Arrows:
    """An arrow on each atom.

    Attributes:
        meaning: For the key, such as "forces".
        vectors: `[atoms, 3]`. NaN draws none.
        unit: Of the vectors, which are then scaled to fit. Without one they are steps in Å.
    """

    meaning: str
    vectors: Array
    unit: str = ""


@dataclass(frozen=True)
class Structure:
    """One structure as it is to be drawn, with x to the right and y up.

    Attributes:
        label: Stands below it.
        graph: Its atoms and its cell.
        marked: The atoms to ring.
        centre: `[3]`, the point that lies on the centres of the structures beside it. Of a
            structure that is too large or endless, the part around it is shown.
        arrows: Up to two kinds.
    """

    label: str
    graph: Graph
    marked: Sequence[int] = ()
    centre: Array | None = None
    arrows: Sequence[Arrows] = ()


@dataclass(frozen=True)
class Structures:
    """Structures side by side. Only a view that can draw them calls `make`.

    Attributes:
        caption: Stands above them.
        make: Returns them.
        rings: What the rings mark, for the key.
        differ: Whether they are two whose difference must be in sight.
    """

    caption: str
    make: Callable[[], Sequence[Structure]]
    rings: str = "the atoms whose surroundings first differ"
    differ: bool = False


@dataclass(frozen=True)
class Gallery:
    """The frames behind the points of a plot or the rows of a list, which a click shows.

    Attributes:
        frames: Their numbers, the worst first. A page holds as many as it has room for.
        show: Takes one of those numbers.
    """

    frames: Sequence[int]
    show: Callable[[int], Structures]


@dataclass(frozen=True)
class Figure:
    """Plots side by side. Only a view that can draw them calls `make`."""

    caption: str
    make: Callable[[], Sequence[Plot]]
    gallery: Gallery | None = None


@dataclass(frozen=True)
class Listing:
    """A list of any length, to sort and to save. Only a page shows it, and calls `make`.

    Attributes:
        title: What its rows are.
        file_name: Of the CSV file.
        header: The names of the columns.
        make: Returns the rows. Numbers stay numbers, so that they sort as such.
        frames: For each row, its frame in the gallery.
        gallery: What a click on a row shows.
    """

    title: str
    file_name: str
    header: Sequence[str]
    make: Callable[[], Sequence[Sequence[str | float]]]
    frames: Sequence[int] = ()
    gallery: Gallery | None = None


@dataclass(frozen=True)
class Finding:
    key: str
    kind: Kind
    text: str
    structures: Sequence[Structures] = unstored(())
    # Plots and tables, which a page shows above the structures. They are not stored either.
    evidence: Sequence["Block"] = field(default=(), repr=False, compare=False, kw_only=True)


@dataclass(frozen=True)
class ListedFinding(Finding):
    """Its text names the first few cases, and its listing has them all."""

    listing: Listing | None = unstored()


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


@dataclass(frozen=True)
class Details:
    """What is shown only on request: a page folds it, and the terminal leaves it out."""

    title: str
    blocks: Sequence["Block"]


Block = Text | Findings | Facts | Table | Figure | Structures | Listing | Details


@dataclass(frozen=True)
class Report:
    title: str
    answer: Sequence[str]  # the sentences that a reader should see first
    blocks: Sequence[Block]


def unfolded(blocks: Sequence[Block]) -> list[Block]:
    """With what each `Details` holds in its place."""
    flat: list[Block] = []
    for block in blocks:
        flat += block.blocks if isinstance(block, Details) else [block]
    return flat


def notes(texts: Iterable[str]) -> list[Finding]:
    return [Finding(Kind.NOTE, Kind.NOTE, text) for text in texts]


def judged(text: str, is_ok: bool | None) -> Cell:
    """A cell that is good, bad, or neither."""
    return Cell(text, {True: State.GOOD, False: State.BAD, None: None}[is_ok])
