"""A report as text for the terminal."""

import textwrap
from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size

from app.report.blocks import Block, Facts, Findings, Kind, Report, Row, Table, Text

MARKS = dict(zip(Kind, ("FAULT", "WARNING", "BLIND", "Note:"), strict=True))


def as_text(report: Report, width: int | None = None) -> str:
    """Sentences are wrapped at `width` if that is given. Tables never are."""
    parts = [_lines(block, width) for block in (Text(report.answer), *report.blocks)]
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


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
    return []  # a terminal shows no figures or structures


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
