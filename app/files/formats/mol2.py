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
from app.files.source import Source, write_records

NO_ATOMS = ("LP", "DU")  # lone pairs and dummies

write = write_records


def read(source: Source) -> Iterator[Unparsed]:
    return (Unparsed(_frame, (text,), len(text)) for text in records(source))


def records(source: Source) -> Iterator[str]:
    """A docking program's scores stand in comments above their molecule."""
    lines: list[str] = []
    comments: list[str] = []
    for line in source.lines():
        if line.strip().upper() == "@<TRIPOS>MOLECULE" and lines:
            yield "".join(lines)
            lines = []
        if line.startswith("#") or not (lines or line.strip()):
            comments.append(line)
        else:
            lines += [*comments, line.rstrip("\n") + "\n"]
            comments = []
    if lines:
        yield "".join(lines + comments)


def _frame(text: str) -> Frame:
    parts = re.split(r"(?mi)^\s*@<TRIPOS>(\w+)", re.sub(r"(?m)^#.*", "", text))
    sections = {
        name.upper(): list(filter(None, map(str.split, body.split("\n"))))
        for name, body in zip(parts[1::2], parts[2::2], strict=True)
    }
    header, atoms = sections.get("MOLECULE", []), sections.get("ATOM", [])
    if str(len(atoms)) not in (row[0] for row in header[:2]) or min(map(len, atoms), default=0) < 6:
        raise InputError("its atoms are not as many as it states, or lack columns")
    atoms = [row for row in atoms if row[5].upper().partition(".")[0] not in NO_ATOMS]
    arrays = {"atomtypes": np.array([row[1] for row in atoms])}
    arrays["sybyl_types"] = np.array([row[5] for row in atoms])
    properties: dict[str, object] = {"title": " ".join(header[0])}
    if atoms and min(map(len, atoms)) > 8:
        arrays["partial_charges"] = table([row[8:9] for row in atoms], 1, "the charges").ravel()
        total = float(arrays["partial_charges"].sum())
        properties |= {"charge": round(total)} if abs(total - round(total, 0)) < 0.05 else {}
    z = [_element(row[5]) for row in atoms]
    frame = frame_from_rows(z, [row[2:5] for row in atoms], [], properties, arrays)
    return replace(frame, tolerance=max(frame.tolerance, tolerance_for(4)))


def _element(kind: str) -> int:
    """GAFF's types are in lower case, and its `ca` and `os` are no metals."""
    symbol, dot, _ = kind.partition(".")
    is_gaff = not dot and kind.islower() and len(kind) > 1 and kind not in ("cl", "br")
    if is_gaff or symbol.upper() not in NUMBERS:
        raise InputError(
            f"{kind!r} is no SYBYL atom type; convert it, as with antechamber -at sybyl"
        )
    return NUMBERS[symbol.upper()]
