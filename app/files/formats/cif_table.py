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
from app.files.source import MAX_UNPACKED, Source, write_records

# Computed crystals have six decimals or more, in the cell and in the sites.
PRECISE = re.compile(r"_cell_length_a\s+\d+\.\d{6}"), re.compile(r"([ \t]+-?\d\.\d{6,}){3}\s")
LINES_ABOVE = 10  # the header, at most
DECIMAL_COMMA = re.compile(r"[+-]?\d*,\d+([eE][+-]?\d+)?")
MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


class Record(NamedTuple):
    header: list[str]
    row: list[str]
    delimiter: str


def read(source: Source) -> Iterator[Unparsed]:
    return (Unparsed(_frame, record, sum(map(len, record.row))) for record in records(source))


def records(source: Source) -> Iterator[Record]:
    csv.field_size_limit(MAX_UNPACKED)
    lines = source.lines()
    first = _header_line(lines)
    delimiter = _delimiter(first)
    rows = csv.reader(chain([first], lines), delimiter=delimiter, strict=True)
    try:
        header = next(rows)
        for row in (row for row in rows if "".join(row).strip()):
            if len(row) != len(header):
                raise InputError(f"the row has {len(row)} fields, and the header {len(header)}")
            yield Record(header, row, delimiter)
    except csv.Error as error:
        raise InputError(f"the CSV is broken or truncated ({error})") from error


def _header_line(lines: Iterator[str]) -> str:
    """A spreadsheet may put a title, comments or `sep=;` above it."""
    passed = []
    for line in islice(filter(str.strip, lines), LINES_ABOVE + 1):
        names = next(csv.reader([line.replace("\0", "")], delimiter=_delimiter(line)))
        if "cif" in (name.strip().lower() for name in names):
            return line
        passed.append(line.strip())
    raise InputError(f"it names no column cif; its first line is {''.join(passed[:1])[:80]!r}")


def _delimiter(line: str) -> str:
    return max(",;\t", key=line.count)


def write(path: Path, kept: Iterable[Record]) -> None:
    write_records(path, _lines(path, kept))


def _lines(path: Path, kept: Iterable[Record]) -> Iterator[str]:
    first = None
    for record in kept:
        if first is None:
            first = record
            yield _line(record.header, record.delimiter)
        if (record.header, record.delimiter) != (first.header, first.delimiter):
            raise InputError(f"Cannot write {path}: the files differ in columns or delimiters.")
        yield _line(record.row, record.delimiter)


def _line(cells: list[str], delimiter: str) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerow(cells)
    return text.getvalue()


def _frame(header: list[str], row: list[str], delimiter: str) -> Frame:
    names = [name.strip() for name in header]
    cif = row[[name.lower() for name in names].index("cif")]
    frame = crystal(cif)
    if all(pattern.search(cif) for pattern in PRECISE):
        frame = replace(frame, tolerance=DEFAULT_TOLERANCE)
    labels: dict[str, object] = {}
    for place, (name, text) in enumerate(zip(names, map(str.strip, row), strict=True)):
        if not text or "_atom_site" in text:  # the CIF, or another of the same crystal
            continue
        key = name or "row_id"  # pandas leaves its index unnamed
        if name in names[:place]:
            key = f"{key}_{place}"
        labels[key] = _value(key, text, delimiter)
    return replace(frame, properties={**frame.properties, **labels})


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
    return text if isinstance(value, str) else value
