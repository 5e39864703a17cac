"""Everything that a table leaves in its folder."""

from pathlib import Path
from typing import TYPE_CHECKING

from app.report.figures import save
from app.report.leaderboard import leaderboard_figure
from app.report.table_figure import difference_figure, table_figure
from app.report.table_layout import Layout
from app.report.table_text import comma_separated, latex, markdown
from app.storage import write_json, write_text

if TYPE_CHECKING:
    from app.experiments.table.results import Table


def write_table_files(table: "Table", layout: Layout, folder: Path) -> None:
    write_json(folder / "table.json", table)
    texts = {"csv": comma_separated(table), "md": markdown(layout), "tex": latex(layout)}
    for ending, text in texts.items():
        write_text(folder / f"table.{ending}", text)
    figures = {
        "table": table_figure(layout) if table.measure == "accuracy" else leaderboard_figure(table)
    }
    if table.plot == "difference":
        figures["difference"] = difference_figure(table)
    for name, figure in figures.items():
        for ending in ("png", "pdf"):
            save(figure, folder / f"{name}.{ending}")
