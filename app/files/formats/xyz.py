"""XYZ and extended XYZ, also as QM9, CREST, xtb, i-PI and LAMMPS write it.

ASE's reader stops without a word at a blank line, drops a lattice after an empty value, and
rejects atomic numbers and labels.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice

import numpy as np

from app.errors import InputError
from app.files.formats import xyz_dialects
from app.files.formats.elements import atomic_number, named_types
from app.files.formats.xyz_comment import QM9, as_floats, parse_comment, words_of
from app.files.frame import Frame, Unparsed
from app.files.hints import Hints
from app.files.precision import decimals_written, lattice_step, tolerance_for, with_lattice
from app.files.source import Source
from app.geometry.graph import Array, Graph, require_size

PLAIN = "species:S:1:pos:R:3"
QM9_TRAILER = ("frequencies", "smiles", "inchi")  # a line each, after the atoms

Layout = dict[str, tuple[str, int, int]]  # by name: the type, the first column and the width
Block = tuple[str, str, list[str]]  # a frame's comment line, its atoms' lines, and any trailer


def read(source: Source) -> Iterator[Unparsed]:
    for number, block in enumerate(blocks(source)):
        if not number:
            xyz_dialects.require_positions(source.plain_name, block[0])
        yield Unparsed(parse, (*block, source.hints), len(block[0]) + len(block[1]))


def blocks(source: Source) -> Iterator[Block]:
    lines = source.lines()
    filled = filter(str.strip, lines)
    line = next(filled, None)
    while line is not None:
        if not line.strip().isdecimal():
            raise InputError(f"expected the number of atoms, found {line.strip()[:60]!r}")
        size = int(line.strip()[:18])
        require_size(size)
        comment = next(lines, "")
        rows = list(islice(filled, size))
        if len(rows) < size:
            raise InputError(
                f"the file ends after {len(rows)} of {size} atoms; it is truncated or lacks "
                "the comment line after the count"
            )
        trailer: list[str] = []
        room = len(QM9_TRAILER) if QM9.match(comment.lstrip()) else 0
        while (line := next(filled, None)) and len(trailer) < room and not line.strip().isdecimal():
            trailer.append(" ".join(line.split()))
        yield comment, "".join(rows), trailer


@dataclass(frozen=True)
class Columns(Mapping):
    """The further per-atom arrays, each converted when it is asked for."""

    layout: Layout
    atom_lines: str

    def __getitem__(self, name: str) -> Array:
        kind, start, width = self.layout[name]
        words = _words(_rows(self.atom_lines), start, width)
        values = _numbers(words, f"a value of {name}") if kind in "RI" else np.array(words)
        values = values.astype(int) if kind == "I" else values
        return values.reshape(-1, width) if width > 1 else values

    def __contains__(self, name: object) -> bool:
        return name in self.layout

    def __iter__(self) -> Iterator[str]:
        return iter(self.layout)

    def __len__(self) -> int:
        return len(self.layout)


def parse(comment: str, atom_lines: str, trailer: list[str], hints: Hints) -> Frame:
    properties = parse_comment(comment)
    is_extended = "properties" in properties or "lattice" in properties
    element, x, width, others = _layout(str(properties.pop("properties", PLAIN)))
    rows = _rows(atom_lines)
    for row in rows:
        if len(row) < width:
            raise InputError(f"expected {width} columns in the atom line {' '.join(row)[:60]!r}")
    if len(rows[0]) == width + 1 and all(row[0].isdecimal() and row[1].isdecimal() for row in rows):
        raise InputError("two columns of whole numbers come first; either may be the element")
    if width == 4 and "=" not in comment and "energy" in properties and min(map(len, rows)) == 7:
        others = {"forces": ("R", 4, 3)}  # as MD17 has them
    coordinates = _words(rows, x, 3)
    pos = _numbers(coordinates, "a coordinate").reshape(-1, 3)
    box, step = _box(properties.pop("lattice", None), properties.pop("pbc", None))
    names = [row[element] for row in rows]
    are_types = xyz_dialects.are_types(names, comment, hints)
    z = named_types(list(map(int, names)), hints) if are_types else list(map(atomic_number, names))
    graph = Graph.from_arrays(z, pos, lattice=() if box is None else box[0][box[1]])
    tolerance = with_lattice(tolerance_for(decimals_written(coordinates)), pos, graph.lattice, step)
    text = f"{len(rows)}\n{comment}{atom_lines.rstrip()}\n"
    frame = Frame(graph, tolerance, properties, Columns(others, atom_lines), box=box, text=text)
    if are_types:
        frame = replace(frame, hints=["elements"], text=None)
    if trailer:
        charges = Columns({"mulliken_charges": ("R", 4, 1)} if len(rows[0]) > 4 else {}, atom_lines)
        properties |= dict(zip(QM9_TRAILER, trailer, strict=False))
        frame = replace(frame, arrays=charges, text=None)
    frame = xyz_dialects.in_its_units(frame, comment, is_extended, hints)
    if frame.text is None and not (is_extended or trailer):
        frame = replace(frame, properties={**frame.properties, "comment": comment.strip()})
    return frame


def _rows(atom_lines: str) -> list[list[str]]:
    return [line.split() for line in atom_lines.rstrip("\n").split("\n")]


def _words(rows: list[list[str]], start: int, width: int) -> list[str]:
    return [word for row in rows for word in row[start : start + width]]


def _numbers(words: list[str], what: str) -> Array:
    """Also rewrites `words` as Python writes numbers, if they are not."""
    try:
        return np.array(words, dtype=float)
    except ValueError as error:
        words[:] = as_floats(words)
        try:
            return np.array(words, dtype=float)
        except ValueError:
            raise InputError(f"{what} is not a number ({error})") from error


@cache
def _layout(text: str) -> tuple[int, int, int, Layout]:
    """The columns of the element and of x, how many there are in all, and the other arrays."""
    parts, width = text.strip("\"',;").split(":"), 0
    kinds, sizes = [kind.upper() for kind in parts[1::3]], parts[2::3]
    if len(parts) % 3 or not set(kinds) <= set("SIRL") or not all(map(str.isdecimal, sizes)):
        raise InputError(f"cannot read Properties={text}")
    layout: Layout = {}
    for name, kind, size in zip(parts[::3], kinds, map(int, sizes), strict=True):
        layout[name.lower() if name.lower() in ("species", "z", "pos") else name] = (
            kind,
            width,
            size,
        )
        width += size
    species, numbers, pos = (layout.pop(name, None) for name in ("species", "z", "pos"))
    if pos is None or pos[2] != 3 or (element := species or numbers) is None:
        raise InputError(f"Properties={text} needs pos:R:3, and species or Z")
    return element[1], pos[1], width, layout


def _box(lattice: object, pbc: object) -> tuple[tuple[Array, Array] | None, float]:
    """The cell with its periodic directions, and the last digit to which it is rounded."""
    if lattice is None and pbc is None:
        return None, 0.0
    periodic = _flags("T" if pbc is None else str(pbc))
    if lattice is None:
        if periodic.any():
            raise InputError("pbc is set, but there is no Lattice")
        return None, 0.0
    words = words_of(str(lattice))
    if len(words) not in (3, 9):
        raise InputError(f"the Lattice needs 9 numbers in quotes or brackets, not {lattice!s:.60}")
    numbers = _numbers(words, "a value of the Lattice")
    cell = np.diag(numbers) if len(numbers) == 3 else numbers.reshape(3, 3)
    decimals = {len(word.partition(".")[2]) for word in words}
    return (cell, periodic), lattice_step(
        cell, padded_to=decimals_written(words) * (len(decimals) == 1)
    )


@cache
def _flags(pbc: str) -> Array:
    words = words_of(pbc.upper())
    if len(words) not in (1, 3) or not set(words) <= {"T", "TRUE", "1", "F", "FALSE", "0"}:
        raise InputError(f'pbc must look like "T T F", not {pbc!r}')
    return np.resize([word[0] in "T1" for word in words], 3)
