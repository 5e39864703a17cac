"""VASP's POSCAR and CONTCAR, through ASE."""

import io
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, takewhile

from ase.data import chemical_symbols
from ase.io.vasp import read_vasp

from app.errors import InputError
from app.files.formats.elements import atomic_number
from app.files.formats.through_ase import count_precise_rows, explained, from_text
from app.files.formats.typed import NUMBER
from app.files.frame import Unparsed, parsed
from app.files.source import Source
from app.geometry.graph import require_size


def read(source: Source) -> Iterator[Unparsed]:
    lines = filter(str.strip, source.lines())
    header = list(islice(lines, 8))
    if len(header) > 4 and _is_numbers(header[1].split(), 3) and not _is_vector(header[4]):
        header.insert(0, "\n")  # the title was blank
    if len(header) < 8:
        raise InputError("the file is empty or truncated")
    is_unnamed = _is_numbers(header[5].split()[:1], 1)  # VASP 4 leaves the elements to the title
    if is_unnamed:
        header.insert(5, " ".join(source.hints.elements or _in_the_title(header)) + "\n")
    counts = [int(word[:18]) for word in takewhile(str.isdecimal, header[6].split())]
    require_size(sum(counts))
    names = [name.split("/")[0].split("_")[0] for name in header[5].split()[: len(counts)]]
    if len(names) < len(counts):
        raise InputError(f"there are {len(counts)} atom counts for {len(names)} elements")
    header[5] = " ".join(chemical_symbols[atomic_number(name.title())] for name in names) + "\n"
    is_selective = header[7].lstrip()[0] in "sS"
    rows = islice(lines, max(0, 8 + is_selective + sum(counts) - len(header)))
    text = "".join([*header, *rows])
    velocities = list(takewhile(_is_vector, islice(lines, sum(counts))))
    block = "\n" + "".join(velocities) if len(velocities) == sum(counts) else ""
    with explained("a POSCAR"):
        atoms = read_vasp(io.StringIO(text + block))
    atoms.info |= {"title": header[0].strip()} if header[0].strip() else {}
    frame = from_text(atoms, count_precise_rows(text))
    yield parsed(replace(frame, hints=["elements"] if is_unnamed else []))


def _in_the_title(header: list[str]) -> list[str]:
    """ASE would also pick elements out of any words there."""
    kinds = len(list(takewhile(str.isdecimal, header[5].split())))
    names = header[0].split()[:kinds]
    if len(names) < kinds or not set(names) <= set(chemical_symbols[1:]):
        raise InputError("the file does not name its elements; do that, as in --elements Sr,Ti,O")
    return names


def _is_vector(line: str) -> bool:
    return _is_numbers(line.split()[:3], 3)


def _is_numbers(words: list[str], count: int) -> bool:
    return len(words) == count and all(map(NUMBER.fullmatch, words))
