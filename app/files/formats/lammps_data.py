"""LAMMPS data files, through ASE, which would take any mass for the nearest element's."""

import io
import re
from collections.abc import Iterator
from dataclasses import replace

from ase.data import atomic_numbers
from ase.io.lammpsdata import read_lammps_data

from app.files.conversion import in_the_users_unit
from app.files.formats.elements import elements_of_masses, named_types
from app.files.formats.lammps import STYLES, style_for_ase
from app.files.formats.through_ase import count_precise_rows, explained, from_text
from app.files.frame import Unparsed, parsed
from app.files.source import SourceFile

UNITS = re.compile(r"\bunits\s*=\s*(\w+)")  # in the title that `write_data` gives
# By section, a row with a type's number and its element: as its label, or as a comment on its mass.
NAMED_TYPE = {"Atom Type Labels": r"(\d+)\s+(\w+)", "Masses": r"(\d+)\s+\S+\s*#\s*(\w+)\s*$"}
SECTION_BODY = r"((?:[ \t]*(?:\d.*)?\n)*)"  # lines that are blank or begin with a number


def read(source: SourceFile) -> Iterator[Unparsed]:
    """Yield the file's one frame."""
    hints = source.hints
    text = "".join(source.lines())
    style = _stated_style(text)
    with explained("a LAMMPS data file"):
        atoms = read_lammps_data(io.StringIO(text), units=style_for_ase(style, hints))

    types = atoms.arrays["type"].tolist()
    stated = _stated_elements(text)
    if not hints.elements and all(atom_type in stated for atom_type in types):
        atoms.numbers = [stated[atom_type] for atom_type in types]
    elif not hints.elements and "masses" in atoms.arrays:
        atoms.numbers = elements_of_masses(atoms.get_masses())
    else:
        atoms.numbers = named_types(types, hints)

    frame = from_text(atoms, count_precise_rows(text))
    if hints.elements:
        frame = replace(frame, hints=["elements"])
    if style not in STYLES:
        frame = in_the_users_unit(frame, hints.units)
    yield parsed(frame)


def _stated_style(text: str) -> str | None:
    title = text.lstrip().partition("\n")[0]
    stated = UNITS.search(title)
    if stated is None:
        return None
    return stated[1]


def _stated_elements(text: str) -> dict[int, int]:
    """The atomic number of each type that the file names."""
    stated = {}
    for section, row in NAMED_TYPE.items():
        for body in re.findall(rf"(?m)^\s*{section}.*\n{SECTION_BODY}", text):
            for atom_type, symbol in re.findall(rf"(?m)^\s*{row}", body):
                if symbol in atomic_numbers:
                    stated[int(atom_type)] = atomic_numbers[symbol]
    return stated
