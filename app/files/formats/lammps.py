"""LAMMPS text dumps, a frame at a time through ASE. Lengths are taken to be in Å."""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, takewhile

import ase.io
import numpy as np

from app.errors import InputError
from app.files.formats.through_ase import explained, name_the_types
from app.files.frame import Frame, Unparsed
from app.files.in_memory import from_atoms
from app.files.precision import decimals_in, tolerance_for, with_lattice
from app.files.source import Source
from app.geometry.graph import MAX_NODES, Array, lengths, require_size

START = "ITEM: TIMESTEP"
DEFAULT_DIGITS = 6  # significant ones, in a dump without `dump_modify format`


def read(source: Source) -> Iterator[Unparsed]:
    frame: list[str] = []
    filled = (" ".join(line.split()) for line in source.lines() if line.strip())
    for line in chain(filled, [START]):
        if line == START:
            if frame:
                yield Unparsed(_frame, (frame, source.elements), 100 * len(frame))
            frame = [line]
        elif frame:
            if frame[-1] == "ITEM: NUMBER OF ATOMS" and line.isdecimal():
                require_size(int(line[:18]))
            elif len(frame) > 2 * MAX_NODES:
                require_size(len(frame))
            frame.append(line)


def _frame(lines: list[str], elements: Sequence[str]) -> Frame:
    items = {" ".join(line.split()[1:2]): i for i, line in enumerate(lines) if line[:5] == "ITEM:"}
    if not {"NUMBER", "BOX", "ATOMS"} <= items.keys():
        raise InputError("the frame is truncated, or is not a dump of atoms")
    first = items["ATOMS"] + 1
    columns = lines[first - 1].split()[2:]
    rows = [line.split() for line in takewhile(lambda line: line[:5] != "ITEM:", lines[first:])]
    if str(len(rows)) != lines[items["NUMBER"] + 1] or len(rows[-1]) != len(columns):
        raise InputError(f"it lists {len(rows)} of its atoms in full; the file is truncated")
    if not re.search(r"( (pp|[fsm]{2})){3}$", lines[items["BOX"]]):
        raise InputError("BOX BOUNDS does not say which directions are periodic, as in pp pp ff")
    with explained("a LAMMPS dump"):
        atoms = ase.io.read(io.StringIO("\n".join(lines) + "\n"), format="lammps-dump-text")
    if "type" in atoms.arrays and (elements or not {"element", "mass"} & set(columns)):
        name_the_types(atoms, elements)
    if atoms.calc is not None:
        del atoms.calc.results["energy"]  # a zero that ASE makes up beside the forces
    frame = from_atoms(atoms)
    pos, lattice = frame.graph.pos, frame.graph.lattice
    x = next(name for name in ("x", "xs", "xu", "xsu") if name in columns)
    written = np.array([row[columns.index(x)] for row in rows[:1000]], dtype=float)
    if "s" in x:
        step = _step(written) * lengths(atoms.cell.array).max()
        tolerance = max(frame.tolerance, round(3 * step, 6))
    else:
        tolerance = max(tolerance_for(decimals_in(pos)), 3 * _step(pos))
    return replace(frame, tolerance=with_lattice(tolerance, pos, lattice, _step(lattice)))


def _step(values: Array) -> float:
    """The last digit of the largest value, if all have just the default number of digits."""
    sample = values.ravel()[:: 1 + values.size // 100].tolist()
    if not any(sample) or any(float(f"{x:.{DEFAULT_DIGITS}g}") != x for x in sample):
        return 0.0
    return 10.0 ** (np.floor(np.log10(np.abs(values).max())) + 1 - DEFAULT_DIGITS)
