"""A table as a report, and as the files that it leaves in its folder."""

from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from types import ModuleType
from typing import Any

from app.report.blocks import Block, Figure, Finding, Findings, Kind, Report, Text
from app.report.export import comma_separated, latex, markdown
from app.report.figures import figure_of, save
from app.report.result import Result
from app.stored import unstored, writable_folder, write_text
from app.tables import accuracy, errors, leaderboard
from app.tables.definition import ACCURACY, ERROR, SEPARATION
from app.tables.figures import difference_plots, table_figure
from app.tables.result import Table

PLACE = "row column model num_layers seeds"
CSV_FIELDS = {
    accuracy: f"{PLACE} solved accuracy accuracy_std distinguishable outcome "
    "can_represent difference error",
    leaderboard: f"{PLACE} pairs allowed separated skipped error version cutoff",
    errors: f"{PLACE} energy_rmse energy_rmse_std forces_rmse energy_baseline floor "
    "floor_in_practice error",
}


@dataclass(frozen=True)
class TableResult(Table, Result):
    file_name = "table.json"

    kept: int = unstored(0)  # cells that an earlier run had finished

    @property
    def view(self) -> ModuleType:
        """The module that lays out this kind of table."""
        return {ACCURACY: accuracy, SEPARATION: leaderboard, ERROR: errors}[self.measure]

    @cached_property
    def findings(self) -> list[Finding]:  # type: ignore[override]
        failed = [
            f"{one.row} at {one.column} failed: {one.error}" for one in self.cells if one.error
        ]
        return [
            *(Finding("failed", Kind.WARNING, text) for text in failed),
            *self.view.findings(self),
        ]

    def report(self) -> Report:
        blocks: list[Block] = [self.view.grid(self), Text(self.view.remarks(self))]
        blocks += [Findings(self.findings), *self._curves().values()]
        blocks += [accuracy.pair_of(*first) for first in self.scored()[:1]]
        return Report(self.title, [self.view.answer(self)], blocks)

    def save(self, folder: str | Path) -> None:
        folder, report = writable_folder(Path(folder).expanduser()), self.report()
        super().save(folder)
        fields = CSV_FIELDS[self.view].split()
        rows = [fields, *(map(cell.as_dict().get, fields) for cell in self.cells)]
        texts = {"csv": comma_separated(rows), "md": markdown(report), "tex": latex(report)}
        for ending, text in texts.items():
            write_text(folder / f"table.{ending}", text)
        drawings = {name: self._drawn(figure) for name, figure in self._curves().items()}
        if self.view is accuracy:
            drawings["table"] = table_figure(self)
        for name, drawing in drawings.items():
            for ending in ("png", "pdf"):
                save(drawing, folder / f"{name}.{ending}")

    def _drawn(self, figure: Figure) -> Any:
        plots = figure.make()
        return figure_of(plots, self.title, columns=len(plots))

    def _curves(self) -> dict[str, Figure]:
        """By the names of their files."""
        if self.view is not accuracy:
            return {"table": Figure("The same as bars.", partial(self.view.plots, self))}
        caption = "How the difference of the two outputs fades."
        return {"difference": Figure(caption, partial(difference_plots, self))} if self.plot else {}
