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
from app.tables.result import CellRecord, Score, ScoredTable

MARKS = {AT: "", IMPOSSIBLE: "", BELOW: " *", BEATS: " !"}
STATES = {AT: State.GOOD, IMPOSSIBLE: State.NEUTRAL, BELOW: State.WEAK, BEATS: State.BAD}
COUNTED = {AT: "solved", IMPOSSIBLE: "impossible", BELOW: "below the bound", BEATS: "beyond it"}

Scored = tuple[CellRecord, Score]


def answer(table: ScoredTable) -> str:
    """The report's first sentence."""
    outcomes = [score.outcome for _, score in table.scored()]
    counts = []
    for outcome, words in COUNTED.items():
        if outcome in outcomes:
            counts.append(f"{outcomes.count(outcome)} {words}")
    agreeing = outcomes.count(AT) + outcomes.count(IMPOSSIBLE)
    share = f"{agreeing} of {counted(len(table.cells), 'cell')}"
    return f"Training agrees with the oracle in {share}: {listed(counts) or 'all failed'}."


def grid(table: ScoredTable) -> blocks.Table:
    """The oracle's rows, and under them a row for each model."""
    columns = table.column_labels()
    by_column: dict[str, list[Scored]] = {column: [] for column in columns}
    for cell, score in table.scored():
        by_column[cell.column].append((cell, score))
    oracle_rows = _oracle_rows(list(by_column.values()))

    shown = {(cell.row, cell.column): _cell(cell) for cell in table.cells}
    model_rows: list[Row] = []
    for row in table.row_labels():
        cells = [shown.get((row, column), "") for column in columns]
        model_rows.append([row, *cells])
    header = [table.column_title, *columns]
    return blocks.Table(header, oracle_rows + model_rows, table.title, len(oracle_rows))


def remarks(table: ScoredTable) -> list[str]:
    """The lines under the grid."""
    scored = table.scored()
    lines = ["Accuracy in %, mean ± std (seeds solved). Oracle rows go one hop a layer."]
    far_sighted = [cell.row for cell, score in scored if score.oracle.hops > cell.num_layers]
    if far_sighted:
        rows = ", ".join(dict.fromkeys(far_sighted))
        lines.append(f"{rows}: more hops than layers, and judged at those hops.")
    lines += table.remarks_on_settings()

    places_by_note: dict[str, list[str]] = {}
    for cell, score in scored:
        for note in dict.fromkeys(score.notes):
            places_by_note.setdefault(note, []).append(cell.place)
    for note, places in places_by_note.items():
        if len(places) == len(scored):
            lines.append(note)
        else:
            lines.append(f"{some_of(places, 8)}: {note}")
    return lines


def findings(table: ScoredTable) -> Iterator[Finding]:
    """A finding for each reason why cells disagree with the oracle."""
    by_reason: dict[str, list[Scored]] = {}
    for cell, score in table.scored():
        if score.outcome in (BELOW, BEATS):
            by_reason.setdefault(_reason(score), []).append((cell, score))
    for reason, cells in by_reason.items():
        first_cell, first_score = cells[0]
        kind = Kind.WARNING
        if first_score.outcome == BEATS:
            kind = Kind.VIOLATION
        text = f"{reason}: {_places(cells)}."
        yield Finding(first_score.outcome, kind, text, [pair_of(first_cell, first_score)])


def pair_of(cell: CellRecord, score: Score) -> blocks.Structures:
    """The cell's pair, for a page to show in 3D."""
    pair = make_pair(cell.data)
    return difference(f"The pair of {cell.place}: {pair.name}.", pair, score.oracle)


def _reason(score: Score) -> str:
    if score.outcome == BEATS:
        return "! Beats its bound, which is a bug"
    reason = f"* Below its bound, {diagnosis(score.can_represent)}"
    if score.cause and score.can_represent:
        reason += "; likely for want of precision, so try trainer.precision=64-true"
    return reason


def _places(cells: Sequence[Scored]) -> str:
    columns_by_row: dict[str, list[str]] = {}
    for cell, _ in cells:
        columns_by_row.setdefault(cell.row, []).append(cell.column)
    return "; ".join(f"{row} at {', '.join(columns)}" for row, columns in columns_by_row.items())


def _cell(cell: CellRecord) -> Cell:
    score = cell.score
    if not isinstance(score, Score):
        return Cell("failed", State.FAILED)
    accuracy = f"{100 * score.accuracy:.0f} ± {100 * score.accuracy_std:.0f}"
    text = f"{accuracy} ({score.solved}/{cell.seeds}){MARKS[score.outcome]}"
    return Cell(text, STATES[score.outcome])


def _oracle_rows(by_column: Sequence[Sequence[Scored]]) -> list[Row]:
    rulings: list[Ruling] = []
    for cells in by_column:
        rulings += [score.oracle for _, score in cells]

    if rulings and all(ruling.lowest_order for ruling in rulings):  # orientations of one structure
        return [["Oracle: tensor order", *map(_order_of_readout, by_column)]]

    rows: list[Row] = []
    if any(_needs_tensors(ruling) for ruling in rulings):
        rows.append(["Oracle: tensor order", *map(_order_of_messages, by_column)])

    # IGWL and GWL always have a row, and so does each model's own test.
    shown_tests = set()
    for ruling in rulings:
        for test in (ruling.key, "igwl", "gwl"):
            if test in ruling.verdicts:
                shown_tests.add((ruling.group, test))
    for group, test in product(GROUP_NAMES, in_order(test for _, test in shown_tests)):
        if (group, test) not in shown_tests:
            continue
        label = f"Oracle: {TESTS[test].name}"
        if group != "O3":
            label += f", {GROUP_NAMES[group]}"
        accuracies = [_accuracy_of_test(cells, group, test) for cells in by_column]
        rows.append([label, *accuracies])
    return rows


def _needs_tensors(ruling: Ruling) -> bool:
    return any(need["order"] > 1 for need in ruling.needs)


def _order_of_readout(cells: Sequence[Scored]) -> str:
    return _alternatives({f"L ≥ {score.oracle.lowest_order}" for _, score in cells})


def _order_of_messages(cells: Sequence[Scored]) -> str:
    texts = set()
    for _, score in cells:
        ruling = score.oracle
        orders = [need["order"] for need in ruling.needs if need["layers"] <= ruling.hops]
        if orders:
            texts.add(f"L ≥ {orders[0]}")
    return _alternatives(texts)


def _accuracy_of_test(cells: Sequence[Scored], group: str, test: str) -> str:
    """In %: 100 where the test separates a column's pair with as many layers, and else chance."""
    accuracies = set()
    for cell, score in cells:
        if score.oracle.group != group or test not in score.oracle.verdicts:
            continue
        iteration = score.oracle.verdicts[test]
        if iteration is not None and iteration <= TESTS[test].hops_for(cell.num_layers):
            accuracies.add("100")
        else:
            accuracies.add("50")
    return _alternatives(accuracies)


def _alternatives(texts: set[str]) -> str:
    """The cells of a column may differ in their pair or their depth."""
    return " or ".join(sorted(texts))
