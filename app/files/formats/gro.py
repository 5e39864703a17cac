"""GROMACS' `.gro`. ASE reads each frame, but would take the ions NA and CL for N and C."""

import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import gemmi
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
# In capitals these are elements, though a name that begins with C, F or S is mostly that element.
TWO_LETTERS = ("FE", "SI", "CU", "SE")
VIRTUAL = re.compile(r"MW\d?|M[CN]\w?\d|LP\w*|EPW?\d?")

write = write_records


def read(source: Source) -> Iterator[Unparsed]:
    return (Unparsed(_frame, (text,), len(text)) for text in records(source))


def records(source: Source) -> Iterator[str]:
    lines = (line.rstrip("\n") for line in source.lines() if line.strip())
    for first in lines:
        second = next(lines, "")
        if first.strip().isdecimal() and not second.strip().isdecimal():  # the title was blank
            title, count, rows = "", first, [second]
        else:
            title, count, rows = first, second, []
        if not count.strip().isdecimal():
            raise InputError(f"expected the number of atoms, found {count.strip()[:60]!r}")
        size = int(count.strip()[:18])
        require_size(size)
        rows += islice(lines, size + 1 - len(rows))
        if len(rows) <= size:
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
    sizes = Counter(row[:10] for row in rows)  # of the residues, by their number and name
    atoms.numbers = [
        _element(row[10:15].strip(), row[5:10].strip(), sizes[row[:10]] == 1) for row in rows
    ]
    atoms.pbc &= atoms.cell.lengths() > 0
    atoms.info |= {"title": title.strip()} if title.strip() else {}
    return replace(from_atoms(atoms), tolerance=TOLERANCE)


def _element(name: str, residue: str, is_alone: bool) -> int:
    """CA is a carbon, and NA a nitrogen of heme, unless it is an ion.

    Args:
        name: The atom's.
        residue: Its residue's name.
        is_alone: Whether it is the only atom of that residue.
    """
    letters = re.sub(r"^\d*([A-Za-z]*).*", r"\1", name)
    if residue.upper().rstrip("+-23") == letters.upper():
        return atomic_number(IONS.get(letters.upper(), letters.title()))
    # A coarse model of a protein has one CA for each residue.
    if is_alone and name.rstrip("+-") in NUMBERS and name != "CA" and not _is_known(residue):
        return NUMBERS[letters]
    is_symbol = letters[1:2].islower() or letters[:2] in ("CL", "BR") or letters in TWO_LETTERS
    is_symbol |= letters[:1] not in "HCNOSPF"
    return NUMBERS.get(letters[:2].upper() if is_symbol else "") or atomic_number(letters[:1])


def _is_known(residue: str) -> bool:
    """Whether it is an amino acid, a nucleotide or a common ligand."""
    known = gemmi.find_tabulated_residue(residue[:3])
    return known is not None and known.found()
