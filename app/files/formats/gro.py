"""GROMACS' `.gro`. ASE reads each frame, but would take the ions NA and CL for N and C."""

import io
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from ase.io.gromacs import read_gromacs

from app.errors import InputError
from app.files.formats.elements import NUMBERS, atomic_number
from app.files.formats.through_ase import explained
from app.files.frame import Frame, Unparsed
from app.files.in_memory import from_atoms
from app.files.source import Source, write_records
from app.geometry.graph import require_size

TOLERANCE = 0.03  # Å; it has three decimals of a nanometre
COLUMNS = re.compile(r".{20}(?:[ \d-]{4}\.\d{3}){3}(?!\d)")
IONS = {"SOD": "Na", "POT": "K", "CLA": "Cl", "CAL": "Ca", "LIT": "Li", "CES": "Cs"}  # CHARMM's
VIRTUAL = re.compile(r"MW\d?|M[CN]\w?\d|LP\w*|EPW?\d?")

write = write_records


def read(source: Source) -> Iterator[Unparsed]:
    return (Unparsed(_frame, (text,), len(text)) for text in records(source))


def records(source: Source) -> Iterator[str]:
    lines = (line.rstrip("\n") for line in source.lines() if line.strip())
    for first in lines:
        title, count = ("", first) if first.strip().isdecimal() else (first, next(lines, ""))
        if not count.strip().isdecimal():
            raise InputError(f"expected the number of atoms, found {count.strip()[:60]!r}")
        require_size(size := int(count.strip()[:18]))
        if len(rows := list(islice(lines, size + 1))) <= size:
            raise InputError("the file ends before the frame's box; it is truncated")
        yield "\n".join([title, count, *rows, ""])


def _frame(text: str) -> Frame:
    title, _, *rows, box, _ = text.split("\n")
    for row in (row for row in rows if not COLUMNS.match(row)):
        raise InputError(f"the columns of {row[:44]!r} are shifted, or have more than 3 decimals")
    if re.search(r"[^\s\d.eE+-]", box) or len(box.split()) not in (3, 9):
        raise InputError(f"expected the box, found {box.strip()[:60]!r}")
    rows = [row for row in rows if not VIRTUAL.fullmatch(row[10:15].strip())]
    with explained("a GRO frame"):
        atoms = read_gromacs(io.StringIO("\n".join([title, "", *rows, box])))
    atoms.numbers = [_element(row[10:15].strip(), row[5:10].strip()) for row in rows]
    atoms.pbc &= atoms.cell.lengths() > 0
    atoms.info |= {"title": title.strip()} if title.strip() else {}
    return replace(from_atoms(atoms), tolerance=TOLERANCE)


def _element(name: str, residue: str) -> int:
    """CA is a carbon, unless it is a residue of its own."""
    letters = re.sub(r"^\d*([A-Za-z]*).*", r"\1", name)
    if residue.upper().rstrip("+-23") == letters.upper():
        return atomic_number(IONS.get(letters.upper(), letters.title()))
    is_symbol = (
        letters[1:2].islower() or letters[:2] in ("CL", "BR") or letters[:1] not in "HCNOSPF"
    )
    is_symbol |= letters in ("FE", "SI", "CU")
    return NUMBERS.get(letters[:2].upper() if is_symbol else "") or atomic_number(letters[:1])
