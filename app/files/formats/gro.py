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
from app.files.formats.typed import as_count
from app.files.frame import Frame, Unparsed
from app.files.in_memory import from_atoms
from app.files.source import SourceFile, write_records
from app.geometry.graph import require_size

TOLERANCE = 0.03  # Å; it has three decimals of a nanometre
# The columns of an atom's line.
RESIDUE = slice(0, 10)  # its number and its name
RESIDUE_NAME = slice(5, 10)
ATOM_NAME = slice(10, 15)
ATOM_LINE = re.compile(r".{20}(?:[ \d-]{4}\.\d{3}){3}(?!\d)")

IONS = {"SOD": "Na", "POT": "K", "CLA": "Cl", "CAL": "Ca", "LIT": "Li", "CES": "Cs"}  # CHARMM's
# In capitals these are elements, though a name that begins with C, F or S is mostly that element.
TWO_LETTERS = ("FE", "SI", "CU", "SE")
VIRTUAL_SITE = re.compile(r"MW\d?|M[CN]\w?\d|LP\w*|EPW?\d?")

write = write_records


def read(source: SourceFile) -> Iterator[Unparsed]:
    """Yield each frame, without its virtual sites."""
    for text in records(source):
        yield Unparsed(_frame, (text,), len(text))


def records(source: SourceFile) -> Iterator[str]:
    """Yield the text of each frame: a title, the number of atoms, a line for each, and the box."""
    lines = (line.rstrip("\n") for line in source.lines() if line.strip())
    for title in lines:
        count = next(lines, "")
        rows = []
        if title.strip().isdecimal() and not count.strip().isdecimal():  # the title was blank
            rows.append(count)
            count = title
            title = ""
        if not count.strip().isdecimal():
            raise InputError(f"expected the number of atoms, found {count.strip()[:60]!r}")
        size = as_count(count.strip())
        require_size(size)
        rows += islice(lines, size + 1 - len(rows))
        if len(rows) <= size:
            raise InputError("the file ends before the frame's box; it is truncated")
        yield "\n".join([title, count, *rows, ""])


def _frame(text: str) -> Frame:
    title, _, *rows, box, _ = text.split("\n")
    for row in rows:
        if not ATOM_LINE.match(row):
            raise InputError(
                f"the columns of {row[:44]!r} are shifted, or have more than 3 decimals"
            )
    if re.search(r"[^\s\d.eE+-]", box) or len(box.split()) not in (3, 9):
        raise InputError(f"expected the box, found {box.strip()[:60]!r}")
    rows = [row for row in rows if not VIRTUAL_SITE.fullmatch(row[ATOM_NAME].strip())]
    with explained("a GRO frame"):
        atoms = read_gromacs(io.StringIO("\n".join([title, "", *rows, box])))

    residue_sizes = Counter(row[RESIDUE] for row in rows)
    z = []
    for row in rows:
        is_alone = residue_sizes[row[RESIDUE]] == 1
        z.append(_element(row[ATOM_NAME].strip(), row[RESIDUE_NAME].strip(), is_alone))
    atoms.numbers = z
    atoms.pbc &= atoms.cell.lengths() > 0
    if title.strip():
        atoms.info["title"] = title.strip()
    return replace(from_atoms(atoms), tolerance=TOLERANCE)


def _element(name: str, residue: str, is_alone: bool) -> int:
    """CA is a carbon, and NA a nitrogen of heme, unless it is an ion.

    Args:
        name: The atom's.
        residue: Its residue's name.
        is_alone: Whether it is the only atom of that residue.
    """
    letters = re.sub(r"^\d*([A-Za-z]*).*", r"\1", name)
    is_ion = residue.upper().rstrip("+-23") == letters.upper()
    if is_ion:
        return atomic_number(IONS.get(letters.upper(), letters.title()))
    # A coarse model of a protein has one CA for each residue.
    if is_alone and name.rstrip("+-") in NUMBERS and name != "CA" and not _is_known(residue):
        return NUMBERS[letters]
    if _has_a_symbol_of_two_letters(letters) and letters[:2].upper() in NUMBERS:
        return NUMBERS[letters[:2].upper()]
    return atomic_number(letters[:1])


def _has_a_symbol_of_two_letters(letters: str) -> bool:
    if letters[1:2].islower() or letters[:2] in ("CL", "BR") or letters in TWO_LETTERS:
        return True
    return letters[:1] not in "HCNOSPF"


def _is_known(residue: str) -> bool:
    """Whether it is an amino acid, a nucleotide or a common ligand."""
    known = gemmi.find_tabulated_residue(residue[:3])
    return known is not None and known.found()
