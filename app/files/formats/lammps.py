"""LAMMPS text dumps, a frame at a time through ASE."""

import io
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, takewhile
from typing import Any

import ase.io
import numpy as np
from ase.calculators.lammps import convert

from app.errors import InputError
from app.files.conversion import in_the_users_unit
from app.files.formats.elements import ASK_FOR_ELEMENTS, elements_of_masses, named_types
from app.files.formats.through_ase import explained
from app.files.frame import Frame, Unparsed
from app.files.hints import Hints
from app.files.in_memory import from_atoms
from app.files.precision import decimals_in, tolerance_for, with_lattice
from app.files.source import Source
from app.files.units import already_converted
from app.geometry.graph import MAX_NODES, Array, lengths, require_size

START = "ITEM: TIMESTEP"
DEFAULT_DIGITS = 6  # significant ones, in a dump without `dump_modify format`
STYLES = ("real", "metal", "si", "cgs", "electron", "micro", "nano")
READ_BY_ASE = re.compile(r"[xyz]s?u?|[vf][xyz]|q|element|mass")


def read(source: Source) -> Iterator[Unparsed]:
    frame: list[str] = []
    style, previous = None, ""
    filled = (" ".join(line.split()) for line in source.lines() if line.strip())
    for line in chain(filled, [START]):
        if line == START:
            if frame:
                yield Unparsed(_frame, (frame, style, source.hints), 100 * len(frame))
            frame = [line]
        elif previous == "ITEM: UNITS":  # which only the first frame has
            style = line
        elif frame:
            if previous == "ITEM: NUMBER OF ATOMS" and line.isdecimal():
                require_size(int(line[:18]))
            elif len(frame) > 2 * MAX_NODES:
                require_size(len(frame))
            frame.append(line)
        previous = line


def style_for_ase(style: str | None, hints: Hints) -> str:
    """The `units` to read a file in. One that states none is in Å, unless `--units` is given."""
    if style not in (*STYLES, None) and hints.units is None:
        raise InputError(
            f"it is in LAMMPS's {style} units, which have no length in Å; give that length, as in "
            "--units 3.405"
        )
    return style if style in STYLES else "metal"


def _frame(lines: list[str], style: str | None, hints: Hints) -> Frame:
    items = {" ".join(line.split()[1:2]): i for i, line in enumerate(lines) if line[:5] == "ITEM:"}
    if not {"NUMBER", "BOX", "ATOMS"} <= items.keys():
        raise InputError("the frame is truncated, or is not a dump of atoms")
    first = items["ATOMS"] + 1
    names = lines[first - 1].split()[2:]
    rows = [line.split() for line in takewhile(lambda line: line[:5] != "ITEM:", lines[first:])]
    if str(len(rows)) != lines[items["NUMBER"] + 1] or len(rows[-1]) != len(names):
        raise InputError(f"it lists {len(rows)} of its atoms in full; the file is truncated")
    if not re.search(r"( (pp|[fsm]{2})){3}$", lines[items["BOX"]]):
        raise InputError("BOX BOUNDS does not say which directions are periodic, as in pp pp ff")
    units = style_for_ase(style, hints)
    with explained("a LAMMPS dump"):
        text = io.StringIO("\n".join(lines) + "\n")
        atoms = ase.io.read(text, format="lammps-dump-text", units=units)
        columns = _columns(names, rows)
    if atoms.calc is not None:
        del atoms.calc.results["energy"]  # a zero that ASE makes up beside the forces
    atoms.arrays |= {name: v for name, v in columns.items() if not READ_BY_ASE.fullmatch(name)}
    is_named = _name_the_atoms(atoms, columns, units, hints)
    frame = replace(from_atoms(atoms), hints=["elements"] if is_named else [])
    frame = replace(frame, tolerance=_tolerance(frame, columns, units))
    if style in STYLES:
        return replace(frame, units=already_converted("eV", f"LAMMPS's {style} units"))
    return in_the_users_unit(frame, hints.units)


def _columns(names: list[str], rows: list[list[str]]) -> dict[str, Array]:
    """In the order of the atoms' ids, as ASE has the atoms."""
    columns = {}
    for name, words in zip(names, zip(*rows, strict=True), strict=True):
        is_whole = name in ("id", "mol", "type", "ix", "iy", "iz")
        columns[name] = np.array(words, str if name == "element" else int if is_whole else float)
    order = np.argsort(columns["id"]) if "id" in columns else slice(None)
    return {name: values[order] for name, values in columns.items()}


def _name_the_atoms(atoms: Any, columns: dict[str, Array], units: str, hints: Hints) -> bool:
    """Whether that took `--elements`."""
    has_types = "type" in columns
    if has_types and (hints.elements or not columns.keys() & {"element", "mass"}):
        atoms.numbers = named_types(columns["type"], hints)
        return True
    if "mass" in columns:
        atoms.set_masses(convert(columns["mass"], "mass", units, "ASE"))
    # Without `dump_modify element`, LAMMPS calls every atom C.
    is_unnamed = "element" not in columns or (
        (columns["element"] == "C").all() and has_types and np.ptp(columns["type"]) > 0
    )
    if is_unnamed and "mass" not in columns:
        raise InputError(f"all its types are C, which is LAMMPS's default; {ASK_FOR_ELEMENTS}")
    if is_unnamed:
        atoms.numbers = elements_of_masses(atoms.get_masses())
    return False


def _tolerance(frame: Frame, columns: dict[str, Array], units: str) -> float:
    assert frame.box is not None
    pos, lattice = frame.graph.pos, frame.graph.lattice
    unit = convert(1.0, "distance", units, "ASE")
    x = next(name for name in ("x", "xs", "xu", "xsu") if name in columns)
    if "s" in x:
        step = _step(columns[x]) * lengths(frame.box[0]).max()
        tolerance = max(frame.tolerance, round(3 * step, 6))
    else:
        written = np.column_stack([columns[x.replace("x", axis)] for axis in "xyz"])
        tolerance = max(tolerance_for(decimals_in(pos)), 3 * unit * _step(written))
    return with_lattice(tolerance, pos, lattice, _step(lattice))


def _step(values: Array) -> float:
    """The last digit of the largest value, if all have just the default number of digits."""
    sample = values.ravel()[:: 1 + values.size // 100].tolist()
    if not any(sample) or any(float(f"{x:.{DEFAULT_DIGITS}g}") != x for x in sample):
        return 0.0
    return 10.0 ** (np.floor(np.log10(np.abs(values).max())) + 1 - DEFAULT_DIGITS)
