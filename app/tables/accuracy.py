"""A table of accuracies after training, under the oracle's rows."""

from collections.abc import Iterator, Sequence
from itertools import product

from app.families.building import make_pair
from app.oracle.bound import AT, BEATS, BELOW, IMPOSSIBLE, Ruling
from app.oracle.hierarchy import TESTS, in_order
from app.report import blocks
from app.report.blocks import Cell, Finding, Kind, Row, State
from app.report.structures import difference
from app.report.wording import GROUP_NAMES, counted, diagnosis, listed, some_of
from app.tables.result import Record, Score, Table

MARKS = {AT: "", IMPOSSIBLE: "", BELOW: " *", BEATS: " !"}
STATES = {AT: State.GOOD, IMPOSSIBLE: State.NEUTRAL, BELOW: State.WEAK, BEATS: State.BAD}
COUNTED = {AT: "solved", IMPOSSIBLE: "impossible", BELOW: "below the bound", BEATS: "beyond it"}

Scored = tuple[Record, Score]


def answer(table: Table) -> str:
    outcomes = [score.outcome for _, score in table.scored()]
    counts = [f"{outcomes.count(one)} {words}" for one, words in COUNTED.items() if one in outcomes]
    agreeing, total = outcomes.count(AT) + outcomes.count(IMPOSSIBLE), len(table.cells)
    share = f"{agreeing} of {counted(total, 'cell')}"
    return f"Training agrees with the oracle in {share}: {listed(counts) or 'all failed'}."


def grid(table: Table) -> blocks.Table:
    rows = dict.fromkeys(cell.row for cell in table.cells)
    columns = dict.fromkeys(cell.column for cell in table.cells)
    at = {(cell.row, cell.column): _cell(cell) for cell in table.cells}
    by_column = [[one for one in table.scored() if one[0].column == name] for name in columns]
    oracle = _oracle_rows(by_column)
    models: list[Row] = [[row, *(at.get((row, column), "") for column in columns)] for row in rows]
    return blocks.Table([table.column_title, *columns], oracle + models, table.title, len(oracle))


def remarks(table: Table) -> list[str]:
    lines = ["Accuracy in %, mean ± std (seeds solved). Oracle rows go one hop a layer."]
    further = [cell.row for cell, score in table.scored() if score.oracle.hops > cell.num_layers]
    if rows := ", ".join(dict.fromkeys(further)):
        lines.append(f"{rows}: more hops than layers, and judged at those hops.")
    if shared := " ".join(f"{key}={value}" for key, value in table.shared.items()):
        lines.append(f"Settings: {shared}")
    scored = table.scored()
    for note in dict.fromkeys(note for _, score in scored for note in score.notes):
        cells = [f"{cell.row} at {cell.column}" for cell, score in scored if note in score.notes]
        lines.append(note if len(cells) == len(scored) else f"{some_of(cells, 8)}: {note}")
    return lines


def findings(table: Table) -> Iterator[Finding]:
    by_reason: dict[str, list[Scored]] = {}
    for cell, score in table.scored():
        reason = f"* Below its bound, {diagnosis(score.can_represent)}"
        if score.cause and score.can_represent:
            reason += "; likely for want of precision, so try trainer.precision=64-true"
        if score.outcome in (BELOW, BEATS):
            reason = reason if score.outcome == BELOW else "! Beats its bound, which is a bug"
            by_reason.setdefault(reason, []).append((cell, score))
    for reason, cells in by_reason.items():
        columns = {one.row: [c.column for c, _ in cells if c.row == one.row] for one, _ in cells}
        places = "; ".join(f"{row} at {', '.join(labels)}" for row, labels in columns.items())
        kind = Kind.VIOLATION if (outcome := cells[0][1].outcome) == BEATS else Kind.WARNING
        yield Finding(outcome, kind, f"{reason}: {places}.", [pair_of(*cells[0])])


def pair_of(cell: Record, score: Score) -> blocks.Structures:
    pair = make_pair(cell.data)
    return difference(f"The pair of {cell.row} at {cell.column}: {pair.name}.", pair, score.oracle)


def _cell(cell: Record) -> Cell:
    if not isinstance(score := cell.score, Score):
        return Cell("failed", State.FAILED)
    accuracy = f"{100 * score.accuracy:.0f} ± {100 * score.accuracy_std:.0f}"
    text = f"{accuracy} ({score.solved}/{cell.seeds}){MARKS[score.outcome]}"
    return Cell(text, STATES[score.outcome])


def _oracle_rows(by_column: Sequence[Sequence[Scored]]) -> list[Row]:
    rulings = [score.oracle for cells in by_column for _, score in cells]
    if rulings and all(ruling.lowest_order for ruling in rulings):
        orders = [{f"L ≥ {score.oracle.lowest_order}" for _, score in cells} for cells in by_column]
        return [["Oracle: tensor order", *map(_agreed, orders)]]
    used = {
        (ruling.group, test)
        for ruling in rulings
        for test in {ruling.key, "igwl", "gwl"} & ruling.verdicts.keys()
    }
    rows: list[Row] = []
    if any(need["order"] > 1 for ruling in rulings for need in ruling.needs):
        least = [{_least_order(score.oracle) for _, score in cells} for cells in by_column]
        rows.append(["Oracle: tensor order", *(_agreed(texts - {""}) for texts in least)])
    for group, test in product(GROUP_NAMES, in_order(test for _, test in used)):
        if (group, test) not in used:
            continue
        label = f"Oracle: {TESTS[test].name}" + (f", {GROUP_NAMES[group]}" if group != "O3" else "")
        answers = [
            {
                _allowed(cell, score, test)
                for cell, score in cells
                if score.oracle.group == group and test in score.oracle.verdicts
            }
            for cells in by_column
        ]
        rows.append([label, *map(_agreed, answers)])
    return rows


def _least_order(ruling: Ruling) -> str:
    orders = [need["order"] for need in ruling.needs if need["layers"] <= ruling.hops]
    return f"L ≥ {orders[0]}" if orders else ""


def _allowed(cell: Record, score: Score, test: str) -> str:
    hops, iteration = TESTS[test].hops_for(cell.num_layers), score.oracle.verdicts.get(test)
    return "100" if iteration is not None and iteration <= hops else "50"


def _agreed(texts: set[str]) -> str:
    return " or ".join(sorted(texts))
