"""A CSV file with a column of CIFs, as MP-20, Carbon-24 and Perov-5 are published."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path

from app.errors import InputError
from app.files.formats.cif import crystal
from app.files.frame import Frame, Unparsed
from app.files.precision import DEFAULT_TOLERANCE
from app.files.source import MAX_UNPACKED, Source, write_records

# Computed crystals have six decimals or more, in the cell and in the sites.
PRECISE = re.compile(r"_cell_length_a\s+\d+\.\d{6}"), re.compile(r"([ \t]+-?\d\.\d{6,}){3}\s")
Record = tuple[list[str], list[str]]  # the header and a row


def read(source: Source) -> Iterator[Unparsed]:
    return (Unparsed(_frame, record, sum(map(len, record[1]))) for record in records(source))


def records(source: Source) -> Iterator[Record]:
    csv.field_size_limit(MAX_UNPACKED)
    lines = source.lines()
    first = next(filter(str.strip, lines), "")
    rows = csv.reader(chain([first], lines), delimiter=max(",;\t", key=first.count), strict=True)
    try:
        header = next(rows)
        if "cif" not in (name.strip().lower() for name in header):
            raise InputError(f"its first line names no column cif: {first.strip()[:80]!r}")
        for row in (row for row in rows if "".join(row).strip()):
            if len(row) != len(header):
                raise InputError(f"the row has {len(row)} fields, and the header {len(header)}")
            yield header, row
    except csv.Error as error:
        raise InputError(f"the CSV is broken or truncated ({error})") from error


def write(path: Path, kept: Iterable[Record]) -> None:
    text, columns = io.StringIO(), None
    writer = csv.writer(text, lineterminator="\n")
    for header, row in kept:
        if columns not in (None, header):
            raise InputError(f"Cannot write {path}: the files have different columns.")
        writer.writerows([row] if columns else [header, row])
        columns = header
    write_records(path, [text.getvalue()])


def _frame(header: list[str], row: list[str]) -> Frame:
    cells = {name.strip(): text for name, text in zip(header, row, strict=True)}
    cif = next(text for name, text in cells.items() if name.lower() == "cif")
    frame = crystal(cif)
    if all(pattern.search(cif) for pattern in PRECISE):
        frame = replace(frame, tolerance=DEFAULT_TOLERANCE)
    labels = {
        name: _value(text.strip())
        for name, text in cells.items()
        if name and text.strip() and not name.lower().startswith("cif")
    }
    return replace(frame, properties={**frame.properties, **labels})


def _value(text: str) -> object:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text.replace("−", "-"))
    return text
