"""A table for the terminal, CSV, Markdown and LaTeX. The user's labels stay text in each."""

import csv
import io
import re
from typing import TYPE_CHECKING, Any

from app.report.table_layout import Layout
from app.report.wording import aligned

if TYPE_CHECKING:
    from app.experiments.table.results import Table

CSV_FIELDS = [
    "row",
    "column",
    "model",
    "num_layers",
    "seeds",
    "solved",
    "accuracy",
    "accuracy_std",
    "distinguishable",
    "outcome",
    "can_represent",
    "difference",
    "error",
]
SUITE_FIELDS = [*CSV_FIELDS[:5], "pairs", "allowed", "separated", "skipped", "error"]
LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # at the start of a row, these two would belong to the line break before
    "*": "{*}",
    "±": r"$\pm$",
    "≥": r"$\geq$",
    "\n": " ",
}


def _rows(layout: Layout) -> list[list[str]]:
    body = layout.oracle_rows + layout.model_rows
    return [layout.header, *([label, *map(str, entries)] for label, entries in body)]


def terminal(layout: Layout) -> str:
    lines = aligned(_rows(layout))
    rule, split = "─" * max(map(len, lines)), 1 + len(layout.oracle_rows)
    return "\n".join(
        [layout.title, "", lines[0], rule, *lines[1:split], rule, *lines[split:], "", *layout.notes]
    )


def markdown(layout: Layout) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|$&~#])", r"\\\1", text.replace("\n", " "))

    lines = [f"| {' | '.join(map(escaped, row))} |" for row in _rows(layout)]
    lines.insert(1, "|---" * len(layout.header) + "|")
    return (
        "\n\n".join([f"**{escaped(layout.title)}**", "\n".join(lines), *map(escaped, layout.notes)])
        + "\n"
    )


def latex(layout: Layout) -> str:
    def escaped(text: str) -> str:
        return text.translate(str.maketrans(LATEX))

    header, *body = (" & ".join(map(escaped, row)) + r" \\" for row in _rows(layout))
    split = len(layout.oracle_rows)
    lines = [
        r"% Needs \usepackage{booktabs}",
        r"\begin{table}",
        r"\centering\footnotesize",
        rf"\caption{{{escaped(layout.title)}. {escaped(' '.join(layout.notes))}}}",
        rf"\begin{{tabular}}{{l{'c' * (len(layout.header) - 1)}}}",
        *(r"\toprule", header, r"\midrule", *body[:split], r"\midrule", *body[split:]),
        *(r"\bottomrule", r"\end{tabular}", r"\end{table}"),
    ]
    return "\n".join(lines) + "\n"


def comma_separated(table: "Table") -> str:
    """One line a cell. An apostrophe keeps a spreadsheet from running a label as a formula."""

    def inert(value: Any) -> Any:
        return (
            f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value
        )

    text = io.StringIO()
    cells = [cell.as_dict() for cell in table.cells]
    fields = CSV_FIELDS if table.measure == "accuracy" else SUITE_FIELDS
    rows = ([inert(cell.get(field)) for field in fields] for cell in cells)
    csv.writer(text, lineterminator="\n").writerows([fields, *rows])
    return text.getvalue()
