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
from app.files.source import Source

UNITS = re.compile(r"\bunits\s*=\s*(\w+)")  # in the title that `write_data` gives
# An element's symbol as a type's label, or as the comment on its mass.
NAMED = {"Atom Type Labels": r"(\d+)\s+(\w+)", "Masses": r"(\d+)\s+\S+\s*#\s*(\w+)\s*$"}


def read(source: Source) -> Iterator[Unparsed]:
    hints, text = source.hints, "".join(source.lines())
    style = next(iter(UNITS.findall(text.lstrip().partition("\n")[0])), None)
    with explained("a LAMMPS data file"):
        atoms = read_lammps_data(io.StringIO(text), units=style_for_ase(style, hints))
    types, stated = atoms.arrays["type"].tolist(), _stated_elements(text)
    if not hints.elements and stated.keys() >= set(types):
        atoms.numbers = [stated[one] for one in types]
    elif not hints.elements and "masses" in atoms.arrays:
        atoms.numbers = elements_of_masses(atoms.get_masses())
    else:
        atoms.numbers = named_types(types, hints)
    frame = from_text(atoms, count_precise_rows(text))
    frame = replace(frame, hints=["elements"] if hints.elements else [])
    yield parsed(frame if style in STYLES else in_the_users_unit(frame, hints.units))


def _stated_elements(text: str) -> dict[int, int]:
    stated = {}
    for section, row in NAMED.items():
        for rows in re.findall(rf"(?m)^\s*{section}.*\n((?:[ \t]*(?:\d.*)?\n)*)", text):
            for number, name in re.findall(rf"(?m)^\s*{row}", rows):
                if name in atomic_numbers:
                    stated[int(number)] = atomic_numbers[name]
    return stated
