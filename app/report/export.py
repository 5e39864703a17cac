"""A report's table as Markdown, LaTeX and CSV. The user's labels stay text in each."""

import csv
import io
import re
from collections.abc import Iterable
from typing import Any

from app.report.blocks import Findings, Report, Table, Text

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


def markdown(report: Report) -> str:
    def escaped(text: object) -> str:
        return re.sub(r"([\\`*_\[\]<>|$&~#])", r"\\\1", str(text).replace("\n", " "))

    table, remarks = _table_and_remarks(report)
    lines = [f"| {' | '.join(map(escaped, row))} |" for row in (table.header, *table.rows)]
    lines.insert(1, "|---" * len(table.header) + "|")
    parts = [f"**{escaped(table.title)}**", "\n".join(lines), *map(escaped, remarks)]
    return "\n\n".join(parts) + "\n"


def latex(report: Report) -> str:
    def escaped(text: object) -> str:
        return str(text).translate(str.maketrans(LATEX))

    table, remarks = _table_and_remarks(report)
    header, *body = (" & ".join(map(escaped, row)) + r" \\" for row in (table.header, *table.rows))
    body.insert(table.rule_after, r"\midrule")
    lines = [
        r"% Needs \usepackage{booktabs}",
        r"\begin{table}",
        r"\centering\footnotesize",
        rf"\caption{{{escaped(table.title)}. {escaped(' '.join(remarks))}}}",
        rf"\begin{{tabular}}{{l{'c' * (len(table.header) - 1)}}}",
        *(r"\toprule", header, r"\midrule", *body),
        *(r"\bottomrule", r"\end{tabular}", r"\end{table}"),
    ]
    return "\n".join(lines) + "\n"


def comma_separated(rows: Iterable[Iterable[Any]]) -> str:
    """An apostrophe keeps a spreadsheet from running a label as a formula."""

    def inert(value: Any) -> Any:
        is_formula = isinstance(value, str) and value.startswith(tuple("=+-@\t\r"))
        return f"'{value}" if is_formula else value

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(inert, row) for row in rows)
    return text.getvalue()


def _table_and_remarks(report: Report) -> tuple[Table, list[str]]:
    [table] = (block for block in report.blocks if isinstance(block, Table))
    texts = [line for block in report.blocks if isinstance(block, Text) for line in block.lines]
    found = [block.findings for block in report.blocks if isinstance(block, Findings)]
    return table, [*texts, *(finding.text for findings in found for finding in findings)]
