"""VASP's OUTCAR, a frame for each ionic step that was computed and printed.

The libraries each lose something: ASE stops at a step without forces, and dpdata does not tell
which steps failed to converge.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import dropwhile, islice, takewhile
from pathlib import Path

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
USUAL_NELM = 60  # iterations of an SCF; this and the next are VASP's defaults
USUAL_EDIFF = 1e-4  # eV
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
    z = _atoms(header, source.path.parent)
    with explained("the POSCAR beside it"):
        constraints = read_constraints_from_file(source.path.parent)
        is_free = free_to_move(len(z), constraints)[0] if constraints else None
    most_iterations = int(_setting("NELM", header) or USUAL_NELM)
    return Run(z, most_iterations, _setting("EDIFF", header) or USUAL_EDIFF, is_free)


def _setting(name: str, header: str) -> float | None:
    stated = re.search(rf"\b{name}\s*=\s*(\d*\.?\d+(E[+-]?\d+)?)", header)
    return None if stated is None else float(stated[1])


def _atoms(header: str, folder: Path) -> Array:
    """Their atomic numbers."""
    listed = "".join(re.findall(r"ions per type =([ \t\d]*)", header)[:1])
    counts = [int(word[:18]) for word in listed.split()]
    names = re.findall(r"POTCAR:\s+\S+\s+([A-Z][a-z]?)", header)
    if not counts or len(names) < len(counts):
        raise InputError("its header does not say which atoms there are")
    total = int(_setting("NIONS", header) or sum(counts))
    if sum(counts) != total:
        half = len(names) // 2
        types = half if names[:half] == names[half:] else len(names)  # each is named twice
        counts = _completed(counts, types, total, folder)
    require_size(total)
    return np.repeat(list(map(atomic_number, names[: len(counts)])), counts)


def _completed(counts: list[int], types: int, total: int, folder: Path) -> list[int]:
    """The number of atoms of each type. Up to version 6.3, VASP prints only the first ten."""
    missing_types = types - len(counts)
    missing_atoms = total - sum(counts)
    if 0 < missing_types <= missing_atoms:
        if missing_types == 1:
            return [*counts, missing_atoms]
        if missing_types == missing_atoms:
            return counts + [1] * missing_types
    for beside in (_counts_in(folder / name) for name in ("CONTCAR", "POSCAR")):
        if len(beside) == types and sum(beside) == total and beside[: len(counts)] == counts:
            return beside
    raise InputError(
        f"it has {total} atoms, and gives the elements of {sum(counts)}, as VASP up to 6.3 does "
        "with more than ten types; put the run's POSCAR beside it, or read its vasprun.xml"
    )


def _counts_in(poscar: Path) -> list[int]:
    """They follow the cell and the names, and run on over several lines if there are many."""
    if not poscar.is_file():
        return []
    words = " ".join(islice(Source(poscar).lines(), 5, 15)).split()
    after_the_names = dropwhile(lambda word: not word.isdecimal(), words)
    return [int(word[:18]) for word in takewhile(str.isdecimal, after_the_names)]


def _frame(step: str, run: Run, cell: Rows, notes: list[str]) -> Frame:
    rows = _rows_after("TOTAL-FORCE", step, 1, len(run.z) + 1)
    if len(rows) > len(run.z) and len(rows[-1]) >= 6:
        raise InputError(f"its header names {len(run.z)} atoms, and its table of forces has more")
    rows = rows[: len(run.z)]
    positions = [row[:3] for row in rows]
    arrays = {} if run.is_free is None else {"move_mask": run.is_free}
    if _is_predicted(step):
        return replace(frame_from_rows(run.z, positions, cell, {}, arrays), notes=notes)
    width = 9 if rows and len(rows[0]) == 9 else 6  # the forces without dispersion may follow
    arrays["forces"] = table(rows, width, "the positions and forces")[:, 3:6]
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
