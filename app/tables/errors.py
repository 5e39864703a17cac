"""A table of test errors after fitting energies, under the floors that the oracle sets."""

from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure

from app.oracle.hierarchy import TESTS
from app.report import blocks
from app.report.blocks import Cell, Finding, Kind, Row, State
from app.report.figures import plain
from app.report.wording import counted, in_mev, some_of
from app.tables.result import FitScore, Record, Table

AT_ITS_FLOOR = 0.5  # the share of an error, from which the bound explains it


def answer(table: Table) -> str:
    if not (cells := table.fitted()):
        return "All cells failed."
    best, score = min(cells, key=lambda one: one[1].energy_rmse)
    held = sum(_is_held_back(score) for _, score in cells)
    return (
        f"{best.row} at {best.column} fits best, to {in_mev(score.energy_rmse)} meV a frame. The "
        f"bound explains most of the error in {held} of {counted(len(table.cells), 'cell')}."
    )


def grid(table: Table) -> blocks.Table:
    columns = dict.fromkeys(cell.column for cell in table.cells)
    above: dict[str, dict[str, set[str]]] = {}
    for cell, score in table.fitted():
        floor = f"Oracle: floor of {TESTS[score.bound.key].name}"
        for name, value in (
            ("Reference energies", score.energy_baseline),
            (floor, score.floor_in_practice),
        ):
            above.setdefault(name, {}).setdefault(cell.column, set()).add(in_mev(value))
    rows: list[Row] = [
        [name, *(" or ".join(sorted(own.get(column, ()))) for column in columns)]
        for name, own in above.items()
    ]
    at = {(cell.row, cell.column): _cell(cell) for cell in table.cells}
    for row in dict.fromkeys(cell.row for cell in table.cells):
        rows.append([row, *(at.get((row, column), "") for column in columns)])
    return blocks.Table([table.column_title, *columns], rows, table.title, len(above))


def remarks(table: Table) -> list[str]:
    lines = [
        "RMSE of the energy on the test frames in meV a frame, mean ± std over the seeds.",
        "A floor includes the twists that its test sees only through noise.",
    ]
    if shared := " ".join(f"{key}={value}" for key, value in table.shared.items()):
        lines.append(f"Settings: {shared}")
    return lines + list(dict.fromkeys(note for _, score in table.fitted() for note in score.notes))


def findings(table: Table) -> Iterator[Finding]:
    cells = [(f"{cell.row} at {cell.column}", score) for cell, score in table.fitted()]
    if below := [
        name for name, score in cells if min(score.energy_rmses) < 0.99 * score.floor - 1e-3
    ]:
        text = f"Below the exact floor of its bound, which is a bug: {some_of(below)}."
        yield Finding("bound", Kind.VIOLATION, text)


def figure(table: Table) -> Figure:
    rows = list(dict.fromkeys(cell.row for cell in table.cells))
    columns = dict.fromkeys(cell.column for cell in table.cells)
    drawn = Figure((1.6 + 3.2 * len(columns), 1.5 + 0.36 * len(rows)), layout="constrained")
    panels = drawn.subplots(1, len(columns), sharex=True, sharey=True, squeeze=False)[0]
    for axes, column in zip(panels, columns, strict=True):
        own = {rows.index(c.row): score for c, score in table.fitted() if c.column == column}
        errors, spreads, floors = (
            1000 * np.array([getattr(score, key) for score in own.values()])
            for key in ("energy_rmse", "energy_rmse_std", "floor_in_practice")
        )
        fills = [_state(score) for score in own.values()]
        bars = axes.barh(list(own), errors, xerr=spreads, color=fills, ecolor="0.5")
        backing = {"color": "white", "pad": 0.5}  # over the dotted line
        axes.bar_label(
            bars, [in_mev(one / 1000) for one in errors], padding=4, fontsize=9, bbox=backing
        )
        axes.plot(floors, list(own), "k|", markersize=16, label="the oracle's floor", clip_on=False)
        for score in list(own.values())[:1]:
            axes.axvline(1000 * score.energy_baseline, color="0.5", ls=":", label="no network")
        axes.set_yticks(range(len(rows)), map(plain, rows))
        axes.set(ylim=(len(rows) - 0.5, -0.5), xlabel="energy RMSE, meV a frame")
        axes.set_title(plain(f"{table.column_title} {column}"), fontsize=10)
        axes.margins(x=0.15)
        axes.spines[["top", "right"]].set_visible(False)
    drawn.suptitle(plain(table.title), fontsize=11)
    legend = panels[0].get_legend_handles_labels()
    drawn.legend(*legend, loc="outside lower center", ncols=2, frameon=False)
    return drawn


def _is_held_back(score: FitScore) -> bool:
    return score.floor_in_practice > AT_ITS_FLOOR * score.energy_rmse


def _state(score: FitScore) -> State:
    has_learned = score.energy_rmse < 0.5 * score.energy_baseline
    return State.WEAK if _is_held_back(score) else State.GOOD if has_learned else State.NEUTRAL


def _cell(cell: Record) -> Cell:
    if not isinstance(score := cell.score, FitScore):
        return Cell("failed", State.FAILED)
    return Cell(f"{in_mev(score.energy_rmse)} ± {in_mev(score.energy_rmse_std)}", _state(score))
