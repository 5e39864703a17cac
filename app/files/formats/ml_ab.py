"""`ML_AB` and `ML_ABN`, the training sets of VASP's own force fields."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from app.errors import InputError
from app.files.formats.elements import atomic_number
from app.files.formats.numbers import frame_from_rows, in_voigt_order, table
from app.files.frame import BYTES_AN_ATOM, Frame, Unparsed
from app.files.source import SourceFile
from app.files.units import VASP_UNITS
from app.geometry.graph import require_size

# Our name for each section, by the start of its heading. Every configuration has these.
REQUIRED = {
    "atom types and atom numbers": "atoms",
    "primitive lattice vectors": "cell",
    "atomic positions": "positions",
    "total energy": "energy",
    "forces": "forces",
    "xx yy zz": "normal",
    "xy yz zx": "shear",
}
SECTIONS = {"the number of configurations": "count", "system name": "title", **REQUIRED}
RULES = ("*****", "=====", "-----")

Sections = dict[str, list[list[str]]]  # the words of each line, by the section's name


def read(source: SourceFile) -> Iterator[Unparsed]:
    """Yield each configuration. A file that has not as many as it states is refused."""
    parts = _parts(source)
    header = next(parts)
    count = 0
    for sections in parts:
        yield Unparsed(_frame, (sections,), BYTES_AN_ATOM * len(sections.get("positions", ())))
        count += 1
    if count > 0 and header.get("count") != [[str(count)]]:
        raise InputError(f"it has {count} configurations, and its header states another number")


def _parts(source: SourceFile) -> Iterator[Sections]:
    """The header, and then each configuration. A heading stands above a rule of dashes."""
    sections: Sections = {}
    rows: list[list[str]] = []  # of the section that is being read
    for line in source.lines():
        words = line.split()
        if not words:
            continue
        if " ".join(words[:2]).lower().startswith("configuration num"):
            yield sections
            sections = {}
            rows = []
        elif words[0].startswith("-----") and rows and _is_heading(rows[-1]):
            name = _section_name(rows.pop())
            rows = []
            sections[name] = rows
        elif not words[0].startswith(RULES):
            rows.append(words)
    yield sections


def _is_heading(words: list[str]) -> bool:
    return words[0][0].isalpha()


def _section_name(heading: list[str]) -> str:
    """Empty for a section that is not read."""
    text = " ".join(heading).lower()
    for start, name in SECTIONS.items():
        if text.startswith(start):
            return name
    return ""


def _frame(sections: Sections) -> Frame:
    for heading, name in REQUIRED.items():
        if not sections.get(name):
            raise InputError(f"it lacks the section {heading!r}; the file may be truncated")
    types = sections["atoms"]  # each an element and its number of atoms
    counts = table([row[1:] for row in types], 1, "the atom numbers").ravel().astype(int)
    require_size(counts.sum())
    elements = [atomic_number(row[0].title()) for row in types]
    z = np.repeat(elements, counts)

    energy = float(table(sections["energy"], 1, "the energy")[0, 0])
    stress = table(sections["normal"] + sections["shear"], 3, "the stress")
    title = " ".join(chain(*sections.get("title", ())))
    properties = {"title": title, "energy": energy, "stress": in_voigt_order(stress)}
    arrays = {"forces": table(sections["forces"], 3, "the forces")}
    frame = frame_from_rows(z, sections["positions"], sections["cell"], properties, arrays)
    return replace(frame, units=VASP_UNITS)
