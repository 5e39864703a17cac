"""A report as text for the terminal."""

import textwrap
from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size

from app.report.blocks import Block, Facts, Findings, Kind, Report, Row, Table, Text, unfolded
from app.report.terms import terms_in

MARKS = dict(zip(Kind, ("FAULT", "WARNING", "BLIND", "Note:"), strict=True))


def as_text(report: Report, width: int | None = None, details: bool = False) -> str:
    """The report, and then a line on each term that its sentences use.

    Args:
        report: What to print.
        width: Sentences are wrapped at this many columns. Tables never are.
        details: Whether to print what is shown only on request.
    """
    blocks = [Text(report.answer), *(unfolded(report.blocks) if details else report.blocks)]
    parts = [_lines(block, width) for block in [*blocks, _glossary(blocks)]]
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


def _glossary(blocks: Sequence[Block]) -> Facts:
    """A table is left out, as it may name every test, and says itself what each one sees."""
    lines = [
        line for block in blocks if not isinstance(block, Table) for line in _lines(block, None)
    ]
    terms = terms_in("\n".join(lines))
    return Facts([(f"  {term.name}", term.meaning) for term in terms if not term.is_common])


def _lines(block: Block, width: int | None) -> list[str]:
    match block:
        case Text(lines):
            return [_wrapped("", line, width) for line in lines]
        case Findings():
            return [_wrapped(f"{MARKS[one.kind]:<9}", one.text, width) for one in block.in_order()]
        case Facts(rows):
            longest = max((len(name) for name, _ in rows), default=0)
            return [
                _wrapped(f"{name}:".ljust(longest + 2), str(text), width) for name, text in rows
            ]
        case Table(header, rows, title, rule_after) if rows:
            lines = _aligned([header, *rows])
            rule = "─" * max(map(cell_len, lines))
            if rule_after:
                lines.insert(1 + rule_after, rule)
            return [*title.splitlines(), lines[0], rule, *lines[1:]]
    return []  # a terminal shows no figures, structures, listings or folded details


def _wrapped(head: str, text: str, width: int | None) -> str:
    lines = text.splitlines()
    if width is not None:
        wrapper = textwrap.TextWrapper(max(30, width - len(head)), break_long_words=False)
        lines = [part for line in lines for part in wrapper.wrap(line)]
    return head + ("\n" + " " * len(head)).join(lines)


def _aligned(rows: Sequence[Row]) -> list[str]:
    texts = [list(map(str, row)) for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*texts, strict=True)]
    return ["   ".join(map(set_cell_size, row, widths)).rstrip() for row in texts]
