"""Everything that a table leaves in its folder, besides `table.json`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from app.report.figures import save
from app.report.table_figure import difference_figure, table_figure
from app.report.table_layout import Layout
from app.report.table_text import comma_separated, latex, markdown


def write_table_files(table: Mapping[str, Any], layout: Layout, folder: Path) -> None:
    texts = {"csv": comma_separated(table), "md": markdown(layout), "tex": latex(layout)}
    for ending, text in texts.items():
        (folder / f"table.{ending}").write_text(text, encoding="utf-8")
    figures = {"table": table_figure(layout)}
    if table["plot"] == "difference":
        figures["difference"] = difference_figure(table)
    for name, figure in figures.items():
        for ending in ("png", "pdf"):
            save(figure, folder / f"{name}.{ending}")
