"""A table's results as rows of text, which the terminal, the exports and the figure all show."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING

from app.oracle.bound import AT, BEATS, BELOW, IMPOSSIBLE
from app.report.wording import GROUP_NAMES, TEST_NAMES, diagnosis, some_of

if TYPE_CHECKING:
    from app.experiments.table.results import Record, Score, Table

ORACLE, FAILED, EMPTY = "oracle", "failed", "empty"
MARKS = {AT: "", IMPOSSIBLE: "", BELOW: " *", BEATS: " !"}

Scored = tuple["Record", "Score"]


@dataclass(frozen=True)
class Entry:
    text: str
    kind: str  # an outcome, or one of the kinds above
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.text} {self.detail}".strip()


@dataclass(frozen=True)
class Layout:
    title: str
    header: list[str]
    oracle_rows: list[tuple[str, list[Entry]]]
    model_rows: list[tuple[str, list[Entry]]]
    notes: list[str]


def lay_out(table: "Table") -> Layout:
    rows = dict.fromkeys(cell.row for cell in table.cells)
    columns = dict.fromkeys(cell.column for cell in table.cells)
    at = {(cell.row, cell.column): cell for cell in table.cells}
    scores = {(cell.row, cell.column): score for cell, score in table.scored()}
    by_column = [[one for one in table.scored() if one[0].column == name] for name in columns]
    return Layout(
        table.title,
        [table.column_title, *columns],
        _oracle_rows(by_column),
        [(row, [_entry(at.get((row, column)), scores) for column in columns]) for row in rows],
        _notes(table),
    )


def _entry(cell: "Record | None", scores: dict[tuple[str, str], "Score"]) -> Entry:
    if cell is None:
        return Entry("", EMPTY)
    if (score := scores.get((cell.row, cell.column))) is None:
        return Entry("failed", FAILED)
    accuracy = f"{100 * score.accuracy:.0f} ± {100 * score.accuracy_std:.0f}"
    return Entry(accuracy, score.outcome, f"({score.solved}/{cell.seeds}){MARKS[score.outcome]}")


def _oracle_rows(by_column: Sequence[Sequence[Scored]]) -> list[tuple[str, list[Entry]]]:
    rulings = [score.oracle for cells in by_column for _, score in cells]
    if rulings and all(ruling.lowest_order for ruling in rulings):
        orders = [{f"L ≥ {score.oracle.lowest_order}" for _, score in cells} for cells in by_column]
        return [("Oracle: tensor order", [_agreed(texts) for texts in orders])]
    used = {
        (ruling.group, test)
        for ruling in rulings
        for test in {ruling.test, "igwl", "gwl"} & ruling.verdicts.keys()
    }
    rows = []
    for group, test in product(GROUP_NAMES, TEST_NAMES):
        if (group, test) not in used:
            continue
        label = f"Oracle: {TEST_NAMES[test]}" + (f", {GROUP_NAMES[group]}" if group != "O3" else "")
        answers = [
            {
                _allowed(cell, score, test)
                for cell, score in cells
                if score.oracle.group == group and test in score.oracle.verdicts
            }
            for cells in by_column
        ]
        rows.append((label, [_agreed(texts) for texts in answers]))
    return rows


def _allowed(cell: "Record", score: "Score", test: str) -> str:
    # The directional test's first iteration is the edges' embedding, which is no layer.
    hops = cell.num_layers + 1 if test == "directional" else cell.num_layers
    iteration = score.oracle.verdicts.get(test)
    return "100" if iteration is not None and iteration <= hops else "50"


def _agreed(texts: set[str]) -> Entry:
    return Entry(" or ".join(sorted(texts)), ORACLE)


def _notes(table: "Table") -> list[str]:
    notes = ["Accuracy in %, mean ± std (seeds solved). Oracle rows go one hop a layer."]
    further = [cell.row for cell, score in table.scored() if score.oracle.hops > cell.num_layers]
    if rows := ", ".join(dict.fromkeys(further)):
        notes.append(f"{rows}: more hops than layers, and judged at those hops.")
    if shared := " ".join(f"{key}={value}" for key, value in table.shared.items()):
        notes.append(f"Settings: {shared}")
    scored = table.scored()
    for note in dict.fromkeys(note for _, score in scored for note in score.notes):
        cells = [f"{cell.row} at {cell.column}" for cell, score in scored if note in score.notes]
        notes.append(note if len(cells) == len(scored) else f"{some_of(cells, 8)}: {note}")
    return notes + failures(table) + _off_the_bound(table)


def failures(table: "Table") -> list[str]:
    return [f"{c.row} at {c.column} failed: {c.error}" for c in table.cells if c.error]


def _off_the_bound(table: "Table") -> list[str]:
    columns: dict[str, dict[str, list[str]]] = {}  # by reason, then by row
    for cell, score in table.scored():
        if score.outcome in (BELOW, BEATS):
            below = f"* Below its bound, {diagnosis(score.can_represent)}"
            if score.cause and score.can_represent:
                below += "; likely for want of precision, so try trainer.precision=64-true"
            reason = below if score.outcome == BELOW else "! Beats its bound, which is a bug"
            columns.setdefault(reason, {}).setdefault(cell.row, []).append(cell.column)
    lines = []
    for reason, rows in columns.items():
        places = "; ".join(f"{row} at {', '.join(labels)}" for row, labels in rows.items())
        lines.append(f"{reason}: {places}.")
    return lines
