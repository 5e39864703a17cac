"""Cutting a Gaussian log into its steps: each geometry, with what was computed at it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from app.errors import InputError
from app.geometry.graph import Array

# Gaussian works in two sets of axes.
INPUT = "input"
STANDARD = "standard"

STATE = re.compile(r"\s*Charge\s*=\s*(-?\d+)\s+Multiplicity\s*=\s*(\d+)(?!.*(fragment|model))")
ORIENTATION = re.compile(r"\s*(Input|Z-Matrix|Standard) orientation:")
FORCES = re.compile(r"\s*Center\s+Atomic\s+Forces")
JOB_ENDS = re.compile(r"\s*(Normal termination|Error termination|Entering Gaussian System)")
DECIMAL = re.compile(r"-?\d+\.\d*")
# An atom in the echo of the input: its name, maybe a flag that freezes it, and three coordinates.
TYPED_ATOM = re.compile(
    r"^\s*\w{1,3}(?:\(.*\))?(?:[\s,]+-?\d)?" + 3 * r"[\s,]+(-?\d+\.\d*)" + r"\s*$"
)


@dataclass
class GaussianStep:
    """One geometry, and what was computed at it.

    Attributes:
        state: Its `charge` and its `multiplicity`.
        positions: By `INPUT` or `STANDARD`, a table `[centres, 4]`. A row has the atomic number,
            and x, y and z in Å.
        forces: Such tables of the forces, in hartree/bohr.
        lines: The rest of its output.
        typed: The positions in the job's input, in Å. Only a job's first step has them.
    """

    state: dict[str, int] = field(default_factory=dict)
    positions: dict[str, Array] = field(default_factory=dict)
    forces: dict[str, Array] = field(default_factory=dict)
    lines: list[str] = field(default_factory=list)
    typed: list[list[float]] = field(default_factory=list)


def steps_of(lines: Iterator[str]) -> Iterator[GaussianStep]:
    """Yield the steps of all jobs in a log. A step begins with a table of positions."""
    step = GaussianStep()
    axes_of_forces = INPUT
    for line in lines:
        axes = _axes_of_a_heading(line)
        if axes is not None:
            if _begins_another_step(axes, step):
                yield step
                step = GaussianStep(step.state)
            step.positions[axes] = _table(lines, skipped=4)
        elif not step.positions:
            _read_the_input(line, step)
        elif JOB_ENDS.match(line):
            yield step
            step = GaussianStep()
        elif "Forces in standard orientation" in line:
            axes_of_forces = STANDARD
        elif FORCES.match(line):
            step.forces[axes_of_forces] = _table(lines, skipped=2)
            axes_of_forces = INPUT
        elif "l716.exe" not in line:  # after which ASE would read a dipole in other axes
            step.lines.append(line)
    if step.positions:
        yield step


def _axes_of_a_heading(line: str) -> str | None:
    """None unless the line stands above a table of positions."""
    heading = ORIENTATION.match(line)
    if heading is None:
        return None
    if heading[1] == "Standard":
        return STANDARD
    return INPUT


def _begins_another_step(axes: str, step: GaussianStep) -> bool:
    """A standard orientation right after an input orientation is the same geometry."""
    follows_the_input = axes == STANDARD and list(step.positions) == [INPUT] and not step.forces
    return bool(step.positions) and not follows_the_input


def _read_the_input(line: str, step: GaussianStep) -> None:
    """Take the charge, the multiplicity and the atoms from a line above a job's first table."""
    state = STATE.match(line)
    if state:
        step.state = {"charge": int(state[1]), "multiplicity": int(state[2])}
        step.typed = []
        return
    atom = TYPED_ATOM.match(line)
    if atom:
        step.typed.append([float(coordinate) for coordinate in atom.groups()])


def _table(lines: Iterator[str], skipped: int) -> Array:
    """Read a table `[centres, 4]` up to its closing rule, after `skipped` lines of headings."""
    filled = filter(str.strip, lines)
    for _ in range(skipped):
        next(filled, "")
    rows: list[list[float]] = []
    for line in filled:
        if line.strip().startswith("---"):
            return np.array(rows).reshape(-1, 4)
        vector = DECIMAL.findall(line)
        whole_numbers = DECIMAL.sub(" ", line).split()
        # The centre's number comes first, but a lattice vector's row of forces lacks it.
        atomic_number = "".join(whole_numbers[1:2] or whole_numbers)
        if len(vector) != 3 or not atomic_number.lstrip("-").isdecimal():
            raise InputError(f"cannot read the row {' '.join(line.split())[:60]!r}")
        rows.append([int(atomic_number), *map(float, vector)])
    raise InputError("the log ends inside a table; it is truncated")
