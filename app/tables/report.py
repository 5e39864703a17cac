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
from app.tables.result import ScoredTable

# The columns of table.csv, for each kind of table.
PLACE = "row column model num_layers seeds"
CSV_FIELDS = {
    accuracy: f"{PLACE} solved accuracy accuracy_std distinguishable outcome "
    "can_represent difference error",
    leaderboard: f"{PLACE} pairs allowed separated skipped error version cutoff",
    errors: f"{PLACE} energy_rmse energy_rmse_std forces_rmse energy_baseline floor "
    "floor_in_practice error",
}


@dataclass(frozen=True)
class TableResult(ScoredTable, Result):
    """A table, with its report and its files."""

    file_name = "table.json"

    kept: int = unstored(0)  # cells that an earlier run had finished

    @property
    def view(self) -> ModuleType:
        """The module that lays out this kind of table."""
        return {ACCURACY: accuracy, SEPARATION: leaderboard, ERROR: errors}[self.measure]

    @cached_property
    def findings(self) -> list[Finding]:  # type: ignore[override]
        failures = []
        for cell in self.cells:
            if cell.error:
                failures.append(
                    Finding("failed", Kind.WARNING, f"{cell.place} failed: {cell.error}")
                )
        return [*failures, *self.view.findings(self)]

    def report(self) -> Report:
        blocks: list[Block] = [
            self.view.grid(self),
            Text(self.view.remarks(self)),
            Findings(self.findings),
            *self._curves().values(),
        ]
        scored = self.scored()
        if scored:
            cell, score = scored[0]
            blocks.append(accuracy.pair_of(cell, score))
        return Report(self.title, [self.view.answer(self)], blocks)

    def save(self, folder: str | Path) -> None:
        """Write the table into `folder` as JSON, CSV, Markdown and LaTeX, and as PNG and PDF."""
        folder = writable_folder(Path(folder).expanduser())
        report = self.report()
        super().save(folder)
        write_text(folder / "table.csv", self._as_csv())
        write_text(folder / "table.md", markdown(report))
        write_text(folder / "table.tex", latex(report))

        drawings = {name: self._drawn(figure) for name, figure in self._curves().items()}
        if self.view is accuracy:
            drawings["table"] = table_figure(self)
        for name, drawing in drawings.items():
            for ending in ("png", "pdf"):
                save(drawing, folder / f"{name}.{ending}")

    def _as_csv(self) -> str:
        fields = CSV_FIELDS[self.view].split()
        rows: list[list[Any]] = [fields]
        for cell in self.cells:
            values = cell.as_dict()
            rows.append([values.get(field) for field in fields])
        return comma_separated(rows)

    def _drawn(self, figure: Figure) -> Any:
        plots = figure.make()
        return figure_of(plots, self.title, columns=len(plots))

    def _curves(self) -> dict[str, Figure]:
        """The table's plots, by the names of their files."""
        if self.view is not accuracy:
            return {"table": Figure("The same as bars.", partial(self.view.plots, self))}
        if not self.plot:
            return {}
        caption = "How the difference of the two outputs fades."
        return {"difference": Figure(caption, partial(difference_plots, self))}
