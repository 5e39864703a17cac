"""XYZ and extended XYZ, also as QM9, CREST, xtb, i-PI and LAMMPS write it.

A frame has the number of its atoms, a comment line, and a line for each atom. ASE's reader stops
without a word at a blank line, drops a lattice after an empty value, and rejects atomic numbers
and labels.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from app.errors import InputError
from app.files.formats import xyz_dialects
from app.files.formats.elements import atomic_number, named_types
from app.files.formats.typed import as_count
from app.files.formats.xyz_columns import (
    AtomColumns,
    ColumnSpan,
    as_numbers,
    layout_of,
    split_lines,
    words_in_columns,
)
from app.files.formats.xyz_comment import QM9, parse_comment, words_of
from app.files.frame import Frame, Unparsed
from app.files.hints import Hints
from app.files.precision import decimals_written, lattice_step, tolerance_for, with_lattice
from app.files.source import SourceFile
from app.geometry.graph import Array, Graph, require_size

PLAIN = "species:S:1:pos:R:3"
PLAIN_WIDTH = 4  # columns
# What these sets have after the coordinates, though no comment line says so.
MD17_COLUMNS = {"forces": ColumnSpan("R", start=4, width=3)}
QM9_COLUMNS = {"mulliken_charges": ColumnSpan("R", start=4, width=1)}
QM9_TRAILER = ("frequencies", "smiles", "inchi")  # a line each, after the atoms
FLAGS = {"T": True, "TRUE": True, "1": True, "F": False, "FALSE": False, "0": False}


class XyzBlock(NamedTuple):
    """The text of one frame: its comment line, its atoms' lines, and QM9's lines after those."""

    comment: str
    atom_lines: str
    trailer: list[str]


def read(source: SourceFile) -> Iterator[Unparsed]:
    """Yield each frame."""
    for number, block in enumerate(blocks(source)):
        if number == 0:
            xyz_dialects.require_positions(source.plain_name, block.comment)
        yield Unparsed(parse, (*block, source.hints), len(block.comment) + len(block.atom_lines))


def blocks(source: SourceFile) -> Iterator[XyzBlock]:
    """Cut a file into its frames. Blank lines are passed over, except as a comment line."""
    lines = source.lines()
    filled_lines = filter(str.strip, lines)  # both draw on the same file
    line = next(filled_lines, None)
    while line is not None:
        count = line.strip()
        if not count.isdecimal():
            raise InputError(f"expected the number of atoms, found {count[:60]!r}")
        size = as_count(count)
        require_size(size)
        comment = next(lines, "")
        rows = list(islice(filled_lines, size))
        if len(rows) < size:
            raise InputError(
                f"the file ends after {len(rows)} of {size} atoms; it is truncated or lacks "
                "the comment line after the count"
            )
        line = next(filled_lines, None)
        trailer: list[str] = []
        if QM9.match(comment.lstrip()):
            while line and len(trailer) < len(QM9_TRAILER) and not line.strip().isdecimal():
                trailer.append(" ".join(line.split()))
                line = next(filled_lines, None)
        yield XyzBlock(comment, "".join(rows), trailer)


def parse(comment: str, atom_lines: str, trailer: list[str], hints: Hints) -> Frame:
    """Make a frame in Å from the three parts of an `XyzBlock`."""
    properties = parse_comment(comment)
    is_extended = "properties" in properties or "lattice" in properties
    layout = layout_of(str(properties.pop("properties", PLAIN)))
    rows = split_lines(atom_lines)
    _require_columns(rows, layout.width)
    pos, coordinates = as_numbers(words_in_columns(rows, layout.x, 3), "a coordinate")
    pos = pos.reshape(-1, 3)
    box, step = _box(properties.pop("lattice", None), properties.pop("pbc", None))

    text: str | None = f"{len(rows)}\n{comment}{atom_lines.rstrip()}\n"
    used_hints = []
    names = [row[layout.element] for row in rows]
    if xyz_dialects.are_types(names, comment, hints):
        z = named_types([int(name) for name in names], hints).tolist()
        used_hints.append("elements")
        text = None
    else:
        z = list(map(atomic_number, names))

    spans = layout.arrays
    if trailer:
        spans = QM9_COLUMNS if len(rows[0]) > PLAIN_WIDTH else {}
        properties |= dict(zip(QM9_TRAILER, trailer, strict=False))
        text = None
    elif layout.width == PLAIN_WIDTH and "energy" in properties and _is_md17(comment, rows):
        spans = MD17_COLUMNS

    lattice = np.empty((0, 3))
    if box is not None:
        cell, pbc = box
        lattice = cell[pbc]
    graph = Graph.from_arrays(z, pos, lattice=lattice)
    tolerance = tolerance_for(decimals_written(coordinates))
    tolerance = with_lattice(tolerance, pos, graph.lattice, step)
    arrays = AtomColumns(spans, atom_lines)
    frame = Frame(graph, tolerance, properties, arrays, box=box, hints=used_hints, text=text)

    frame = xyz_dialects.in_its_units(frame, comment, is_extended, hints)
    if frame.text is None and not is_extended and not trailer:  # a copy would lose the comment
        frame = replace(frame, properties={**frame.properties, "comment": comment.strip()})
    return frame


def _require_columns(rows: list[list[str]], width: int) -> None:
    for row in rows:
        if len(row) < width:
            raise InputError(f"expected {width} columns in the atom line {' '.join(row)[:60]!r}")
    if len(rows[0]) == width + 1 and all(row[0].isdecimal() and row[1].isdecimal() for row in rows):
        raise InputError("two columns of whole numbers come first; either may be the element")


def _is_md17(comment: str, rows: list[list[str]]) -> bool:
    """MD17 has a bare energy as its comment, and the forces in three further columns."""
    return "=" not in comment and min(len(row) for row in rows) == PLAIN_WIDTH + 3


def _box(lattice: object, pbc: object) -> tuple[tuple[Array, Array] | None, float]:
    """The cell with its periodic directions, and the last digit in Å to which it is rounded.

    Args:
        lattice: The text of the comment line's `Lattice`, or None.
        pbc: That of its `pbc`, or None.
    """
    if lattice is None:
        if pbc is not None and _flags(str(pbc)).any():
            raise InputError("pbc is set, but there is no Lattice")
        return None, 0.0
    if pbc is None:
        pbc = "T"
    periodic = _flags(str(pbc))
    words = words_of(str(lattice))
    if len(words) not in (3, 9):
        raise InputError(f"the Lattice needs 9 numbers in quotes or brackets, not {lattice!s:.60}")
    numbers, words = as_numbers(words, "a value of the Lattice")
    cell = np.diag(numbers) if len(numbers) == 3 else numbers.reshape(3, 3)

    padded_to = 0
    lengths_after_point = {len(word.partition(".")[2]) for word in words}
    if len(lengths_after_point) == 1:
        padded_to = decimals_written(words)
    return (cell, periodic), lattice_step(cell, padded_to)


@cache
def _flags(pbc: str) -> Array:
    """`[3]`, from one flag or three."""
    words = words_of(pbc.upper())
    if len(words) not in (1, 3) or not all(word in FLAGS for word in words):
        raise InputError(f'pbc must look like "T T F", not {pbc!r}')
    return np.resize([FLAGS[word] for word in words], 3)
