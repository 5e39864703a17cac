"""VASP's POSCAR and CONTCAR. Their header is put into its usual form, and ASE reads the result."""

import io
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, takewhile

from ase.data import chemical_symbols
from ase.io.vasp import read_vasp

from app.errors import InputError
from app.files.formats.elements import atomic_number
from app.files.formats.through_ase import count_precise_rows, explained, from_text
from app.files.formats.typed import NUMBER, as_count
from app.files.frame import Unparsed, parsed
from app.files.source import SourceFile
from app.geometry.graph import require_size

# The lines of the header. A scale and the three cell vectors follow the title.
TITLE = 0
ELEMENTS = 5
COUNTS = 6
MODE = 7  # "Direct" or "Cartesian", unless "Selective dynamics" stands before that
HEADER_LINES = 8


def read(source: SourceFile) -> Iterator[Unparsed]:
    """Yield the file's one frame."""
    lines = filter(str.strip, source.lines())
    header = list(islice(lines, HEADER_LINES))
    if _had_a_blank_title(header):
        header.insert(TITLE, "\n")
    if len(header) < HEADER_LINES:
        raise InputError("the file is empty or truncated")

    used_hints = []
    if _are_numbers(header[ELEMENTS].split()[:1], 1):  # VASP 4 leaves the elements to the title
        names = source.hints.elements or _elements_in_the_title(header)
        header.insert(ELEMENTS, " ".join(names) + "\n")
        used_hints.append("elements")
    counts = _counts(header[COUNTS])
    size = sum(counts)
    require_size(size)
    header[ELEMENTS] = _plain_symbols(header[ELEMENTS], len(counts))

    line_count = HEADER_LINES + size
    if header[MODE].lstrip()[0] in "sS":
        line_count += 1
    rows = islice(lines, max(0, line_count - len(header)))
    text = "".join([*header, *rows])
    with explained("a POSCAR"):
        atoms = read_vasp(io.StringIO(text + _velocities(lines, size)))
    if header[TITLE].strip():
        atoms.info["title"] = header[TITLE].strip()
    frame = from_text(atoms, count_precise_rows(text))
    yield parsed(replace(frame, hints=used_hints))


def _had_a_blank_title(header: list[str]) -> bool:
    """Blank lines are dropped, so the cell vectors then come one line early."""
    return len(header) > 4 and _are_numbers(header[1].split(), 3) and not _is_vector(header[4])


def _counts(line: str) -> list[int]:
    return [as_count(word) for word in takewhile(str.isdecimal, line.split())]


def _elements_in_the_title(header: list[str]) -> list[str]:
    """The title must begin with them. ASE would also pick elements out of any words there."""
    types = len(_counts(header[ELEMENTS]))
    names = header[TITLE].split()[:types]
    if len(names) < types or not set(names) <= set(chemical_symbols[1:]):
        raise InputError("the file does not name its elements; do that, as in --elements Sr,Ti,O")
    return names


def _plain_symbols(line: str, types: int) -> str:
    """The line of elements, with `Fe` for the name of a potential such as `Fe_pv/a1b2`."""
    names = line.split()[:types]
    if len(names) < types:
        raise InputError(f"there are {types} atom counts for {len(names)} elements")
    symbols = []
    for name in names:
        element = name.split("/")[0].split("_")[0]
        symbols.append(chemical_symbols[atomic_number(element.title())])
    return " ".join(symbols) + "\n"


def _velocities(lines: Iterator[str], atoms: int) -> str:
    """The block of velocities that may follow the positions, if it is whole."""
    rows = list(takewhile(_is_vector, islice(lines, atoms)))
    if len(rows) < atoms:
        return ""
    return "\n" + "".join(rows)


def _is_vector(line: str) -> bool:
    return _are_numbers(line.split()[:3], 3)


def _are_numbers(words: list[str], count: int) -> bool:
    return len(words) == count and all(NUMBER.fullmatch(word) for word in words)
