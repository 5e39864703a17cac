"""VASP's OUTCAR, a frame for each ionic step that was computed and printed.

The libraries each lose something: ASE stops at a step without forces, and dpdata does not tell
which steps failed to converge.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from ase.io.vasp_parsers.vasp_outcar_parsers import read_constraints_from_file

from app.errors import InputError
from app.files.formats.elements import atomic_number
from app.files.formats.numbers import Rows, frame_from_rows, in_voigt_order, table
from app.files.formats.through_ase import explained
from app.files.frame import Frame, Unparsed
from app.files.in_memory import free_to_move
from app.files.source import Source
from app.files.units import VASP_UNITS
from app.geometry.graph import Array, require_size

NUMBER = re.compile(r"-?\d*\.\d+(?:E[+-]\d+)?|NaN|\*{4,}")  # wide ones touch, or become stars
LAST_LINE = re.compile(r"energy\s+without entropy=")  # within the SCF, a space precedes the =
PREDICTED = "Steps that VASP's force field predicted are no labels, and are left out."
ONLY_PREDICTED = "VASP's force field predicted every step, so the frames have no labels."
UNPRINTED = "Steps without a table of positions, as with NWRITE=0, are left out."


@dataclass(frozen=True)
class Run:
    z: Array
    most_iterations: int
    energy_tolerance: float
    is_free: Array | None  # by the CONTCAR or POSCAR beside it


def read(source: Source) -> Iterator[Unparsed]:
    notes = _left_out(source)
    run: Run | None = None
    cell: Rows = []
    for step in _steps(source):
        run = run or _run(step, source)
        cell = [row[:3] for row in _rows_after("direct lattice vectors", step, 0, 3)] or cell
        if "TOTAL-FORCE" in step and _is_predicted(step) == (ONLY_PREDICTED in notes):
            yield Unparsed(_frame, (step, run, cell, notes), 100 * len(run.z))
            notes = [note for note in notes if note == ONLY_PREDICTED]


def _steps(source: Source) -> Iterator[str]:
    lines: list[str] = []
    source.unpacked = 0
    for line in filter(str.strip, source.lines()):
        lines.append(line)
        if "entropy=" in line and LAST_LINE.search(line):
            yield "".join(lines)
            lines, source.unpacked = [], 0


def _left_out(source: Source) -> list[str]:
    kinds = {(_is_predicted(step), "TOTAL-FORCE" in step) for step in _steps(source)}
    if not any(is_printed for _, is_printed in kinds):
        raise InputError("it has no finished ionic step")
    if (False, True) not in kinds:
        return [ONLY_PREDICTED]
    return [PREDICTED] * ((True, True) in kinds) + [UNPRINTED] * ((False, False) in kinds)


def _is_predicted(step: str) -> bool:
    return "ML energy" in step[-200:]


def _run(header: str, source: Source) -> Run:
    counts = [int(n) for n in "".join(re.findall(r"ions per type =(.*)", header)[:1]).split()]
    names = re.findall(r"POTCAR:\s+\S+\s+([A-Z][a-z]?)", header)[: len(counts)]
    if not counts or len(names) < len(counts):
        raise InputError("its header does not say which atoms there are")
    require_size(sum(counts))
    z = np.repeat(list(map(atomic_number, names)), counts)
    with explained("the POSCAR beside it"):
        constraints = read_constraints_from_file(source.path.parent)
        is_free = free_to_move(len(z), constraints)[0] if constraints else None
    limit, change = (re.search(rf"\b{key}\s*=\s*([\d.E+-]+)", header) for key in ("NELM", "EDIFF"))
    return Run(z, int(limit[1]) if limit else 60, float(change[1]) if change else 1e-4, is_free)


def _frame(step: str, run: Run, cell: Rows, notes: list[str]) -> Frame:
    rows = _rows_after("TOTAL-FORCE", step, 1, len(run.z))
    positions = [row[:3] for row in rows]
    arrays = {} if run.is_free is None else {"move_mask": run.is_free}
    if _is_predicted(step):
        return replace(frame_from_rows(run.z, positions, cell, {}, arrays), notes=notes)
    arrays["forces"] = table(rows, 6, "the positions and forces")[:, 3:]
    properties: dict[str, object] = {
        "energy": float(_last(r"energy\(sigma->0\) =", step)[0]),
        "free_energy": float(_last(r"free\s+energy\s+TOTEN\s+=", step)[0]),
        "scf_converged": _has_converged(step, run),
    }
    if len(kbar := _last(r"\n\s*in kB", step)) == 6:
        properties["stress"] = in_voigt_order(kbar)
    if len(moment := _last(r"number of electron\s+\S+ magnetization", step)) == 1:
        properties["magmom"] = float(moment[0])
        if moments := _rows_after("magnetization (x)", step, 2, len(run.z)):
            arrays["magmoms"] = table([row[-1:] for row in moments], 1, "the moments").ravel()
    frame = frame_from_rows(run.z, positions, cell, properties, arrays)
    return replace(frame, notes=notes, units=VASP_UNITS)


def _has_converged(step: str, run: Run) -> bool:
    """VASP 5 says that EDIFF is reached also when it has run out of iterations."""
    iterations = re.findall(r"Iteration\s+\d+\(\s*(\d+)\)", step)
    ran_out = bool(iterations) and int(iterations[-1]) >= run.most_iterations
    still_moves = (
        np.abs(_last(r"total energy-change \(2. order\)", step)) > run.energy_tolerance
    ).any()
    return "EDIFF was not reached" not in step and not (ran_out and still_moves)


def _last(start: str, step: str) -> Array:
    """The numbers on the last line that has this pattern, after it."""
    return np.array(_numbers("".join(re.findall(f"{start}(.*)", step)[-1:])), float)


def _rows_after(heading: str, step: str, skipped: int, count: int) -> Rows:
    _, found, rest = step.rpartition(heading)
    lines = rest.split("\n", 1 + skipped + count)[1 + skipped : 1 + skipped + count]
    return list(map(_numbers, lines)) if found else []


def _numbers(line: str) -> list[str]:
    return ["nan" if "*" in word else word for word in NUMBER.findall(line)]
