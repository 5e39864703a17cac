"""GAMESS (US). Of an optimisation, ASE would pair the first geometry with the last energy."""

import re
from collections.abc import Iterator
from dataclasses import replace

from app.errors import InputError
from app.files.formats.numbers import frame_from_rows, table
from app.files.formats.scf import WORDINGS, with_outcome
from app.files.formats.through_ase import frames_as, stated_charge_and_spin
from app.files.frame import Frame, Unparsed, parsed
from app.files.source import Source
from app.files.units import ATOMIC_UNITS

NAME = "gamess-us-out"
STEP_BEGINS = re.compile(r"BEGINNING GEOMETRY SEARCH POINT|^1NSERCH=", re.MULTILINE)
ENERGY = re.compile(r"NSERCH=\s*\d+\s+ENERGY=\s*(\S+)")
# After its heading, a table has its column names, a rule, and then rows that end in a number.
ROWS = r"[^\n]*\n(?:[ -]*\n)?[^\n]*\n *-+ *\n((?:[^\n=]*\d\.\d+ *\n)+)"
POSITIONS = re.compile(r"COORDINATES OF ALL ATOMS ARE \(ANGS\)" + ROWS)
GRADIENT = re.compile(r"GRADIENT \(HARTREE/BOHR\)" + ROWS)


def read(source: Source) -> Iterator[Unparsed]:
    text = "".join(filter(str.strip, source.lines()))
    header, *steps = STEP_BEGINS.split(text)
    if not steps:
        if POSITIONS.search(header) and "RUNTYP=HESSIAN" not in header:
            raise InputError("its geometry moves, and of such runs only optimisations are read")
        source.unpacked = 0
        yield from map(parsed, frames_as(NAME, source))
        return
    state = stated_charge_and_spin(header, NAME)
    for step in filter(ENERGY.search, steps):
        yield Unparsed(_frame, (step, state), len(step))


def _frame(step: str, state: dict[str, int]) -> Frame:
    rows = _rows(POSITIONS, step)
    z = table([row[1:2] for row in rows], 1, "the nuclear charges")[:, 0].astype(int)
    gradient = table([row[-3:] for row in _rows(GRADIENT, step)], 3, "the gradient")
    properties = {"energy": float(ENERGY.findall(step)[0]), **state}
    frame = frame_from_rows(z, [row[2:] for row in rows], [], properties, {"forces": -gradient})
    has_converged = not re.search(WORDINGS[NAME].failure, step)
    return with_outcome(replace(frame, units=ATOMIC_UNITS), has_converged)


def _rows(pattern: re.Pattern, step: str) -> list[list[str]]:
    """Of the step's first such table. The last step also repeats its geometry."""
    lines = "".join(pattern.findall(step)[:1]).splitlines()
    return [line.split() for line in lines]
