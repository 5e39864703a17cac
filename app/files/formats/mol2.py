"""Tripos Mol2, a frame a molecule. An atom's SYBYL type, such as `C.ar`, gives its element."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from app.errors import InputError
from app.files.formats.elements import NUMBERS
from app.files.formats.numbers import frame_from_rows, table
from app.files.frame import Frame, Unparsed
from app.files.precision import tolerance_for
from app.files.source import SourceFile, write_records

# The columns of an atom's line.
NAME = 1
POSITION = slice(2, 5)
TYPE = 5
CHARGE = 8

DECIMALS = 4  # of its coordinates; any further ones are padding
NO_ATOMS = ("LP", "DU")  # lone pairs and dummies
CHARGE_ROUNDING = 0.05  # e; partial charges that add up to a whole number this closely give it

write = write_records


def read(source: SourceFile) -> Iterator[Unparsed]:
    """Yield each molecule."""
    for text in records(source):
        yield Unparsed(_frame, (text,), len(text))


def records(source: SourceFile) -> Iterator[str]:
    """Yield the text of each molecule, with the comments above it, such as its docking scores."""
    lines: list[str] = []
    comments: list[str] = []
    for line in source.lines():
        if line.strip().upper() == "@<TRIPOS>MOLECULE" and lines:
            yield "".join(lines)
            lines = []
        is_leading_blank = not lines and not line.strip()
        if line.startswith("#") or is_leading_blank:
            comments.append(line)
        else:
            lines += comments
            lines.append(line.rstrip("\n") + "\n")
            comments = []
    if lines:
        yield "".join(lines + comments)


def _frame(text: str) -> Frame:
    sections = _sections(text)
    header = sections.get("MOLECULE", [])
    atoms = sections.get("ATOM", [])
    first_words = [row[0] for row in header[:2]]  # the count follows a title, which may be blank
    if not atoms or str(len(atoms)) not in first_words or any(len(row) <= TYPE for row in atoms):
        raise InputError("its atoms are not as many as it states, or lack columns")
    atoms = [row for row in atoms if row[TYPE].upper().partition(".")[0] not in NO_ATOMS]

    properties: dict[str, object] = {"title": " ".join(header[0])}
    arrays = {
        "atomtypes": np.array([row[NAME] for row in atoms]),
        "sybyl_types": np.array([row[TYPE] for row in atoms]),
    }
    if atoms and all(len(row) > CHARGE for row in atoms):
        charges = table([[row[CHARGE]] for row in atoms], 1, "the charges").ravel()
        arrays["partial_charges"] = charges
        total = float(charges.sum())
        if abs(total - round(total, 0)) < CHARGE_ROUNDING:
            properties["charge"] = round(total)

    z = [_element(row[TYPE]) for row in atoms]
    frame = frame_from_rows(z, [row[POSITION] for row in atoms], [], properties, arrays)
    return replace(frame, tolerance=max(frame.tolerance, tolerance_for(DECIMALS)))


def _sections(text: str) -> dict[str, list[list[str]]]:
    """The words of each line that is not blank, by the name of its section."""
    without_comments = re.sub(r"(?m)^#.*", "", text)
    parts = re.split(r"(?mi)^\s*@<TRIPOS>(\w+)", without_comments)  # names and bodies in turn
    sections = {}
    for name, body in zip(parts[1::2], parts[2::2], strict=True):
        sections[name.upper()] = [line.split() for line in body.split("\n") if line.strip()]
    return sections


def _element(atom_type: str) -> int:
    """GAFF's types are in lower case, and its `ca` and `os` are no metals."""
    symbol, dot, _ = atom_type.partition(".")
    is_gaff = not dot and symbol.islower() and len(symbol) > 1 and symbol not in ("cl", "br")
    if is_gaff or symbol.upper() not in NUMBERS:
        raise InputError(
            f"{atom_type!r} is no SYBYL atom type; convert it, as with antechamber -at sybyl"
        )
    return NUMBERS[symbol.upper()]
