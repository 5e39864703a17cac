"""A table's results as rows of text, which the terminal, the exports and the figure all show."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from app.oracle.bound import AT, BEATS, BELOW, IMPOSSIBLE
from app.report.wording import GROUP_NAMES, TEST_NAMES, diagnosis

ORACLE, FAILED, EMPTY = "oracle", "failed", "empty"
MARKS = {AT: "", IMPOSSIBLE: "", BELOW: " *", BEATS: " !"}

Cell = Mapping[str, Any]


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


def lay_out(table: Mapping[str, Any]) -> Layout:
    cells = table["cells"]
    rows, columns = (list(dict.fromkeys(cell[key] for cell in cells)) for key in ("row", "column"))
    at = {(cell["row"], cell["column"]): cell for cell in cells}
    by_column = [
        [c for c in cells if c["column"] == column and not c["error"]] for column in columns
    ]
    return Layout(
        table["title"],
        [table["column_title"], *columns],
        _oracle_rows(by_column),
        [(row, [_entry(at.get((row, column))) for column in columns]) for row in rows],
        _notes(table),
    )


def _entry(cell: Cell | None) -> Entry:
    if cell is None:
        return Entry("", EMPTY)
    if cell["error"]:
        return Entry("failed", FAILED)
    accuracy = f"{100 * cell['accuracy']:.0f} ± {100 * cell['accuracy_std']:.0f}"
    return Entry(
        accuracy, cell["outcome"], f"({cell['solved']}/{cell['seeds']}){MARKS[cell['outcome']]}"
    )


def _oracle_rows(by_column: Sequence[Sequence[Cell]]) -> list[tuple[str, list[Entry]]]:
    rulings = [cell["oracle"] for cells in by_column for cell in cells]
    if rulings and all(ruling["lowest_order"] for ruling in rulings):
        orders = [
            {f"L ≥ {cell['oracle']['lowest_order']}" for cell in cells} for cells in by_column
        ]
        return [("Oracle: tensor order", [_agreed(texts) for texts in orders])]
    used = {(r["group"], test) for r in rulings for test in (r["test"], "igwl", "gwl")}
    rows = []
    for group, test in [(g, t) for g in GROUP_NAMES for t in TEST_NAMES if (g, t) in used]:
        label = f"Oracle: {TEST_NAMES[test]}" + (f", {GROUP_NAMES[group]}" if group != "O3" else "")
        answers = [
            {_allowed(c, test) for c in cells if c["oracle"]["group"] == group}
            for cells in by_column
        ]
        rows.append((label, [_agreed(texts) for texts in answers]))
    return rows


def _allowed(cell: Cell, test: str) -> str:
    # The directional test's first iteration is the edges' embedding, which is no layer.
    iteration, depth = cell["oracle"]["verdicts"].get(test), cell["num_layers"]
    return "100" if iteration is not None and iteration <= depth + (test == "directional") else "50"


def _agreed(texts: set[str]) -> Entry:
    return Entry(" or ".join(sorted(texts)), ORACLE)


def _notes(table: Mapping[str, Any]) -> list[str]:
    shared = " ".join(f"{key}={value}" for key, value in table["shared"].items())
    notes = ["Accuracy in %, mean ± std (seeds solved). Oracle rows go one hop a layer."]
    done = [cell for cell in table["cells"] if not cell["error"]]
    if further := {c["row"]: None for c in done if c["oracle"]["hops"] > c["num_layers"]}:
        notes.append(f"{', '.join(further)}: more hops than layers, and judged at those hops.")
    notes += [f"Settings: {shared}"] if shared else []
    short: dict[str, dict[str, list[str]]] = {}
    for cell in table["cells"]:
        if cell["error"]:
            notes.append(f"{cell['row']} at {cell['column']} failed: {cell['error']}")
        elif cell["outcome"] in (BELOW, BEATS):
            below = f"* Below its bound, {diagnosis(cell['can_represent'])}"
            reason = below if cell["outcome"] == BELOW else "! Beats its bound, which is a bug"
            short.setdefault(reason, {}).setdefault(cell["row"], []).append(cell["column"])
    for reason, rows in short.items():
        notes.append(
            f"{reason}: {'; '.join(f'{row} at ' + ', '.join(at) for row, at in rows.items())}."
        )
    return notes
