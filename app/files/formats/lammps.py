"""LAMMPS text dumps, a frame at a time through ASE."""

import io
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import ase.io
import numpy as np
from ase.calculators.lammps import convert

from app.errors import InputError
from app.files.conversion import in_the_users_unit
from app.files.formats.elements import ASK_FOR_ELEMENTS, elements_of_masses, named_types
from app.files.formats.through_ase import explained
from app.files.formats.typed import as_count
from app.files.frame import BYTES_AN_ATOM, Frame, Unparsed
from app.files.hints import Hints
from app.files.in_memory import from_atoms
from app.files.precision import SLACK, decimals_in, tolerance_for, with_lattice
from app.files.source import SourceFile
from app.files.units import already_converted
from app.geometry.graph import MAX_NODES, Array, lengths, require_size

START = "ITEM: TIMESTEP"
DEFAULT_DIGITS = 6  # significant ones, in a dump without `dump_modify format`
SAMPLE_SIZE = 100  # numbers whose digits are counted
STYLES = ("real", "metal", "si", "cgs", "electron", "micro", "nano")  # of units; not `lj`
READ_BY_ASE = re.compile(r"[xyz]s?u?|[vf][xyz]|q|element|mass")
WHOLE_COLUMNS = ("id", "mol", "type", "ix", "iy", "iz")
BOUNDARIES = re.compile(r"( (pp|[fsm]{2})){3}$")  # periodic, fixed or shrink-wrapped


def read(source: SourceFile) -> Iterator[Unparsed]:
    """Yield a frame for each time step."""
    frame_lines: list[str] = []
    style = None
    previous = ""
    lines = (" ".join(line.split()) for line in source.lines() if line.strip())
    for line in chain(lines, [START]):  # the added line ends the last frame
        if line == START:
            if frame_lines:
                weight = BYTES_AN_ATOM * len(frame_lines)
                yield Unparsed(_frame, (frame_lines, style, source.hints), weight)
            frame_lines = [line]
        elif previous == "ITEM: UNITS":  # which only the first frame has
            style = line
        elif frame_lines:
            if previous == "ITEM: NUMBER OF ATOMS" and line.isdecimal():
                require_size(as_count(line))
            elif len(frame_lines) > 2 * MAX_NODES:  # it has more atoms than it states
                require_size(len(frame_lines))
            frame_lines.append(line)
        previous = line


def style_for_ase(style: str | None, hints: Hints) -> str:
    """The `units` in which ASE is to read a file.

    Args:
        style: The style of units that the file states. One that states none is in Å, unless
            `--units` is given.
        hints: With the value of `--units`, which a file in reduced units needs.
    """
    if style in STYLES:
        return style
    if style is not None and hints.units is None:
        raise InputError(
            f"it is in LAMMPS's {style} units, which have no length in Å; give that length, as in "
            "--units 3.405"
        )
    return "metal"  # which ASE leaves unconverted


def _frame(lines: list[str], style: str | None, hints: Hints) -> Frame:
    names, rows = _table_of_atoms(lines)
    units = style_for_ase(style, hints)
    with explained("a LAMMPS dump"):
        text = io.StringIO("\n".join(lines) + "\n")
        atoms = ase.io.read(text, format="lammps-dump-text", units=units)
        columns = _columns(names, rows)
    if atoms.calc is not None:
        del atoms.calc.results["energy"]  # a zero that ASE makes up beside the forces
    for name, values in columns.items():
        if not READ_BY_ASE.fullmatch(name):
            atoms.arrays[name] = values
    used_hints = _set_the_elements(atoms, columns, units, hints)

    frame = from_atoms(atoms)
    frame = replace(frame, tolerance=_tolerance(frame, columns, units), hints=used_hints)
    if style in STYLES:
        return replace(frame, units=already_converted("eV", f"LAMMPS's {style} units"))
    return in_the_users_unit(frame, hints.units)


def _table_of_atoms(lines: list[str]) -> tuple[list[str], list[list[str]]]:
    """The names of the columns, and each atom's words. A frame that is not whole is refused."""
    line_of = {}  # by the word that follows ITEM:
    for number, line in enumerate(lines):
        if line.startswith("ITEM:"):
            item = "".join(line.split()[1:2])
            line_of[item] = number
    if not {"NUMBER", "BOX", "ATOMS"} <= line_of.keys():
        raise InputError("the frame is truncated, or is not a dump of atoms")

    names = lines[line_of["ATOMS"]].split()[2:]
    rows = []
    for line in lines[line_of["ATOMS"] + 1 :]:
        if line.startswith("ITEM:"):
            break
        rows.append(line.split())
    stated_count = lines[line_of["NUMBER"] + 1]
    if str(len(rows)) != stated_count or len(rows[-1]) != len(names):
        raise InputError(f"it lists {len(rows)} of its atoms in full; the file is truncated")
    if not BOUNDARIES.search(lines[line_of["BOX"]]):
        raise InputError("BOX BOUNDS does not say which directions are periodic, as in pp pp ff")
    return names, rows


def _columns(names: list[str], rows: list[list[str]]) -> dict[str, Array]:
    """Each column `[atoms]` by name, in the order of the atoms' ids, as ASE has the atoms."""
    columns = {}
    for name, words in zip(names, zip(*rows, strict=True), strict=True):
        if name == "element":
            columns[name] = np.array(words, str)
        elif name in WHOLE_COLUMNS:
            columns[name] = np.array(words, int)
        else:
            columns[name] = np.array(words, float)
    if "id" not in columns:
        return columns
    order = np.argsort(columns["id"])
    return {name: values[order] for name, values in columns.items()}


def _set_the_elements(atoms: Any, columns: dict[str, Array], units: str, hints: Hints) -> list[str]:
    """By `--elements`, the column `element`, or the masses. It returns the hints that this took."""
    has_only_types = "element" not in columns and "mass" not in columns
    if "type" in columns and (hints.elements or has_only_types):
        atoms.numbers = named_types(columns["type"], hints)
        return ["elements"]
    if "mass" in columns:
        atoms.set_masses(convert(columns["mass"], "mass", units, "ASE"))
    if _names_its_elements(columns):
        return []
    if "mass" not in columns:
        raise InputError(f"all its types are C, which is LAMMPS's default; {ASK_FOR_ELEMENTS}")
    atoms.numbers = elements_of_masses(atoms.get_masses())
    return []


def _names_its_elements(columns: dict[str, Array]) -> bool:
    """Without `dump_modify element`, LAMMPS calls the atoms of every type C."""
    if "element" not in columns:
        return False
    has_several_types = "type" in columns and np.ptp(columns["type"]) > 0
    return not (has_several_types and (columns["element"] == "C").all())


def _tolerance(frame: Frame, columns: dict[str, Array], units: str) -> float:
    """In Å. LAMMPS writes six significant digits, so a large box has fewer decimals."""
    assert frame.box is not None
    cell, _ = frame.box
    pos = frame.graph.pos
    x_name = next(name for name in ("x", "xs", "xu", "xsu") if name in columns)
    is_scaled = "s" in x_name
    if is_scaled:
        step = _last_digit(columns[x_name]) * lengths(cell).max()
        tolerance = max(frame.tolerance, round(SLACK * step, 6))
    else:
        written = np.column_stack([columns[x_name.replace("x", axis)] for axis in "xyz"])
        unit = convert(1.0, "distance", units, "ASE")
        tolerance = max(tolerance_for(decimals_in(pos)), SLACK * unit * _last_digit(written))
    lattice = frame.graph.lattice
    return with_lattice(tolerance, pos, lattice, _last_digit(lattice))


def _last_digit(values: Array) -> float:
    """The last digit of the largest value, if all have the default number of digits, and else 0."""
    stride = 1 + values.size // SAMPLE_SIZE
    sample = values.ravel()[::stride].tolist()
    has_more_digits = any(float(f"{value:.{DEFAULT_DIGITS}g}") != value for value in sample)
    if has_more_digits or not any(sample):
        return 0.0
    digits_before_point = np.floor(np.log10(np.abs(values).max())) + 1
    return 10.0 ** (digits_before_point - DEFAULT_DIGITS)
