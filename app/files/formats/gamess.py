"""GAMESS (US). Of an optimisation, ASE would pair the first geometry with the last energy."""

import re
from collections.abc import Iterator
from dataclasses import replace

from app.errors import InputError
from app.files.formats.numbers import Rows, frame_from_rows, table
from app.files.formats.scf import SCF_PATTERNS, with_outcome
from app.files.formats.through_ase import frames_as, stated_charge_and_spin
from app.files.frame import Frame, Unparsed, parsed
from app.files.source import SourceFile
from app.files.units import ATOMIC_UNITS

NAME = "gamess-us-out"  # ASE's
STEP_BEGINS = re.compile(r"BEGINNING GEOMETRY SEARCH POINT|^1NSERCH=", re.MULTILINE)
ENERGY = re.compile(r"NSERCH=\s*\d+\s+ENERGY=\s*(\S+)")
TABLE = (
    r"[^\n]*\n"  # the rest of its heading
    r"(?:[ -]*\n)?"  # maybe a rule
    r"[^\n]*\n"  # the names of its columns
    r" *-+ *\n"  # a rule
    r"((?:[^\n=]*\d\.\d+ *\n)+)"  # its rows, which end in a number
)
POSITIONS = re.compile(r"COORDINATES OF ALL ATOMS ARE \(ANGS\)" + TABLE)
GRADIENT = re.compile(r"GRADIENT \(HARTREE/BOHR\)" + TABLE)


def read(source: SourceFile) -> Iterator[Unparsed]:
    """Yield each step of an optimisation that has an energy. ASE reads a run at one geometry."""
    text = "".join(filter(str.strip, source.lines()))
    header, *steps = STEP_BEGINS.split(text)
    if steps:
        state = stated_charge_and_spin(header, NAME)
        for step in steps:
            if ENERGY.search(step):
                yield Unparsed(_frame, (step, state), len(step))
        return
    if POSITIONS.search(header) and "RUNTYP=HESSIAN" not in header:
        raise InputError("its geometry moves, and of such runs only optimisations are read")
    source.unpacked = 0
    for frame in frames_as(NAME, source):
        yield parsed(frame)


def _frame(step: str, state: dict[str, int]) -> Frame:
    atoms = _rows(POSITIONS, step)  # each a name, a nuclear charge, and x, y and z
    charges = table([row[1:2] for row in atoms], 1, "the nuclear charges")
    z = charges.ravel().astype(int)
    positions = [row[2:] for row in atoms]
    gradient = table([row[-3:] for row in _rows(GRADIENT, step)], 3, "the gradient")
    energy = table([ENERGY.findall(step)[:1]], 1, "the energy").item()
    frame = frame_from_rows(z, positions, [], {"energy": energy, **state}, {"forces": -gradient})
    has_converged = not re.search(SCF_PATTERNS[NAME].failure, step)
    return with_outcome(replace(frame, units=ATOMIC_UNITS), has_converged)


def _rows(pattern: re.Pattern, step: str) -> Rows:
    """The words of the step's first such table. The last step also repeats its geometry."""
    match = pattern.search(step)
    if match is None:
        return []
    return [line.split() for line in match[1].splitlines()]
