"""A CSV file with a column of CIFs, as MP-20, Carbon-24 and Perov-5 are published."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from app.errors import InputError
from app.files.formats.cif import crystal
from app.files.formats.typed import as_typed
from app.files.frame import Frame, Unparsed
from app.files.precision import DEFAULT_TOLERANCE
from app.files.source import MAX_UNPACKED, SourceFile, write_records

# Computed crystals have six decimals or more, in the cell and in the sites.
PRECISE_CELL = re.compile(r"_cell_length_a\s+\d+\.\d{6}")
PRECISE_SITE = re.compile(r"([ \t]+-?\d\.\d{6,}){3}\s")
LINES_ABOVE = 10  # the header, at most
DECIMAL_COMMA = re.compile(r"[+-]?\d*,\d+([eE][+-]?\d+)?")
MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


class CsvRow(NamedTuple):
    """The cells of one row, with the header and the delimiter of its file."""

    header: list[str]
    cells: list[str]
    delimiter: str


def read(source: SourceFile) -> Iterator[Unparsed]:
    """Yield a frame for each row. The other columns are its labels."""
    for row in records(source):
        size = sum(len(cell) for cell in row.cells)
        yield Unparsed(_frame, (row,), size)


def records(source: SourceFile) -> Iterator[CsvRow]:
    """Yield each row below the header that is not empty."""
    csv.field_size_limit(MAX_UNPACKED)
    lines = source.lines()
    header_line = _header_line(lines)
    delimiter = _delimiter(header_line)
    rows = csv.reader(chain([header_line], lines), delimiter=delimiter, strict=True)
    try:
        header = next(rows)
        for cells in rows:
            if not "".join(cells).strip():
                continue
            if len(cells) != len(header):
                raise InputError(f"the row has {len(cells)} fields, and the header {len(header)}")
            yield CsvRow(header, cells, delimiter)
    except csv.Error as error:
        raise InputError(f"the CSV is broken or truncated ({error})") from error


def write(path: Path, kept: Iterable[CsvRow]) -> None:
    """Write these rows below their header."""
    write_records(path, _lines(path, kept))


def _header_line(lines: Iterator[str]) -> str:
    """Read up to the header. A spreadsheet may put a title, comments or `sep=;` above it."""
    first_line = ""
    for line in islice(filter(str.strip, lines), LINES_ABOVE + 1):
        names = next(csv.reader([line.replace("\0", "")], delimiter=_delimiter(line)))
        if "cif" in (name.strip().lower() for name in names):
            return line
        first_line = first_line or line.strip()
    raise InputError(f"it names no column cif; its first line is {first_line[:80]!r}")


def _delimiter(line: str) -> str:
    """The comma, the semicolon or the tab, whichever the line has most often."""
    return max(",;\t", key=line.count)


def _lines(path: Path, kept: Iterable[CsvRow]) -> Iterator[str]:
    first = None
    for row in kept:
        if first is None:
            first = row
            yield _line(row.header, row.delimiter)
        if row.header != first.header or row.delimiter != first.delimiter:
            raise InputError(f"Cannot write {path}: the files differ in columns or delimiters.")
        yield _line(row.cells, row.delimiter)


def _line(cells: list[str], delimiter: str) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerow(cells)
    return text.getvalue()


def _frame(row: CsvRow) -> Frame:
    names = [name.strip() for name in row.header]
    cif_column = [name.lower() for name in names].index("cif")
    cif = row.cells[cif_column]
    frame = crystal(cif)
    if PRECISE_CELL.search(cif) and PRECISE_SITE.search(cif):
        frame = replace(frame, tolerance=DEFAULT_TOLERANCE)

    properties = dict(frame.properties)
    for column, name in enumerate(names):
        text = row.cells[column].strip()
        if not text or "_atom_site" in text:  # the CIF, or another of the same crystal
            continue
        key = name or "row_id"  # pandas leaves its index unnamed
        if name in names[:column]:
            key = f"{key}_{column}"
        properties[key] = _value(key, text, row.delimiter)
    return replace(frame, properties=properties)


def _value(key: str, text: str, delimiter: str) -> object:
    """A table with semicolons has decimal commas. In any other, 1,234 is left as text.

    >>> _value("gap", "1,234", ";"), _value("gap", "1,234", ","), _value("gap", "−1,25", ",")
    (1.234, '1,234', -1.25)
    """
    number = text.replace("−", "-")
    is_ambiguous = delimiter != ";" and MAYBE_THOUSANDS.fullmatch(number)
    if DECIMAL_COMMA.fullmatch(number) and not is_ambiguous:
        number = number.replace(",", ".")
    value = as_typed(key, number)
    if isinstance(value, str):
        return text
    return value
