"""VASP's OUTCAR, a frame for each ionic step that was computed and printed.

The libraries each lose something: ASE stops at a step without forces, and dpdata does not tell
which steps failed to converge.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from app.errors import InputError
from app.files.formats.numbers import Rows, frame_from_rows, in_voigt_order, table
from app.files.formats.outcar_header import VaspRun, run_of
from app.files.frame import BYTES_AN_ATOM, Frame, Unparsed
from app.files.source import SourceFile
from app.files.units import VASP_UNITS
from app.geometry.graph import Array

NUMBER = re.compile(r"-?\d*\.\d+(?:E[+-]\d+)?|NaN|\*{4,}")  # wide ones touch, or become stars
LAST_LINE = re.compile(r"energy\s+without entropy=")  # within the SCF, a space precedes the =
FORCES_HEADING = "TOTAL-FORCE"
PREDICTED = "Steps that VASP's force field predicted are no labels, and are left out."
ONLY_PREDICTED = "VASP's force field predicted every step, so the frames have no labels."
UNPRINTED = "Steps without a table of positions, as with NWRITE=0, are left out."


def read(source: SourceFile) -> Iterator[Unparsed]:
    """Yield each computed step. If the run's force field predicted all, yield those, unlabelled."""
    notes = _notes_on_the_steps(source)
    takes_predictions = ONLY_PREDICTED in notes
    run = None
    cell: Rows = []
    for step in _steps(source):
        if run is None:
            run = run_of(step, source.path.parent)
        vectors = _rows_after("direct lattice vectors", step, skipped=0, count=3)
        if vectors:  # a step without them keeps the last cell
            cell = [row[:3] for row in vectors]
        if FORCES_HEADING in step and _is_predicted(step) == takes_predictions:
            yield Unparsed(_frame, (step, run, cell, notes), BYTES_AN_ATOM * len(run.z))
            if not takes_predictions:
                notes = []  # only the first frame carries them


def _steps(source: SourceFile) -> Iterator[str]:
    """The text of each finished ionic step, without blank lines. The first includes the header."""
    lines: list[str] = []
    source.unpacked = 0
    for line in filter(str.strip, source.lines()):
        lines.append(line)
        if "entropy=" in line and LAST_LINE.search(line):
            yield "".join(lines)
            lines = []
            source.unpacked = 0


def _notes_on_the_steps(source: SourceFile) -> list[str]:
    """Go through the file once, to say which of its steps are left out."""
    has_computed = False
    has_predicted = False
    has_unprinted = False
    for step in _steps(source):
        is_printed = FORCES_HEADING in step
        if _is_predicted(step):
            has_predicted |= is_printed
        elif is_printed:
            has_computed = True
        else:
            has_unprinted = True

    if not has_computed and not has_predicted:
        raise InputError("it has no finished ionic step")
    if not has_computed:
        return [ONLY_PREDICTED]
    notes = []
    if has_predicted:
        notes.append(PREDICTED)
    if has_unprinted:
        notes.append(UNPRINTED)
    return notes


def _is_predicted(step: str) -> bool:
    last_lines = step[-200:]
    return "ML energy" in last_lines


def _frame(step: str, run: VaspRun, cell: Rows, notes: list[str]) -> Frame:
    if not cell:
        raise InputError('it has no "direct lattice vectors", so its cell is not known')
    atoms = len(run.z)
    rows = _rows_after(FORCES_HEADING, step, skipped=1, count=atoms + 1)
    if len(rows) > atoms and len(rows[-1]) >= 6:  # where the closing rule should be
        raise InputError(f"its header names {atoms} atoms, and its table of forces has more")
    rows = rows[:atoms]
    positions = [row[:3] for row in rows]
    arrays = {}
    if run.is_free is not None:
        arrays["move_mask"] = run.is_free
    if _is_predicted(step):
        return replace(frame_from_rows(run.z, positions, cell, {}, arrays), notes=notes)

    width = 6
    if rows and len(rows[0]) == 9:  # the forces without dispersion follow
        width = 9
    arrays["forces"] = table(rows, width, "the positions and forces")[:, 3:6]
    properties: dict[str, object] = {
        "energy": _energy(r"energy\(sigma->0\) =", step),
        "free_energy": _energy(r"free\s+energy\s+TOTEN\s+=", step),
        "scf_converged": _has_converged(step, run),
    }
    stress = _numbers_after(r"\n\s*in kB", step)
    if len(stress) == 6:
        properties["stress"] = in_voigt_order(stress)
    total_moment = _numbers_after(r"number of electron\s+\S+ magnetization", step)
    if len(total_moment) == 1:  # collinear
        properties["magmom"] = float(total_moment[0])
        moments = _rows_after("magnetization (x)", step, skipped=2, count=atoms)
        if moments:
            arrays["magmoms"] = table([row[-1:] for row in moments], 1, "the moments").ravel()
    frame = frame_from_rows(run.z, positions, cell, properties, arrays)
    return replace(frame, notes=notes, units=VASP_UNITS)


def _energy(pattern: str, step: str) -> float:
    numbers = _numbers_after(pattern, step)
    if not len(numbers):
        raise InputError("the step's energy is missing or cut")
    return float(numbers[0])


def _has_converged(step: str, run: VaspRun) -> bool:
    """VASP 5 says that EDIFF is reached also when it has run out of iterations."""
    if "EDIFF was not reached" in step:
        return False
    iterations = re.findall(r"Iteration\s+\d+\(\s*(\d+)\)", step)
    if not iterations or int(iterations[-1]) < run.most_iterations:
        return True
    last_changes = _numbers_after(r"total energy-change \(2. order\)", step)
    return not (np.abs(last_changes) > run.energy_tolerance).any()


def _numbers_after(pattern: str, step: str) -> Array:
    """The numbers that follow a pattern, on the last line that has it. Empty if none has."""
    line_ends = re.findall(f"{pattern}(.*)", step)
    if not line_ends:
        return np.empty(0)
    return np.array(_numbers(line_ends[-1]), float)


def _rows_after(heading: str, step: str, skipped: int, count: int) -> Rows:
    """The numbers on `count` lines, which begin `skipped` lines below the last such heading."""
    _, has_heading, rest = step.rpartition(heading)
    if not has_heading:
        return []
    first = 1 + skipped
    lines = rest.split("\n", first + count)[first : first + count]
    return [_numbers(line) for line in lines]


def _numbers(line: str) -> list[str]:
    return ["nan" if "*" in word else word for word in NUMBER.findall(line)]
