"""Gaussian's logs: every step of every job, with its charge and multiplicity.

Gaussian gives forces in the input's axes, and dipoles in its standard orientation. ASE finds the
energy of each method, but mixes those axes and stops after the first job.
"""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from ase.io.gaussian import read_gaussian_out
from ase.units import Bohr, Hartree

from app.errors import InputError
from app.files.formats.through_ase import explained
from app.files.frame import Frame, Unparsed, parsed
from app.files.source import Source
from app.files.units import already_converted
from app.geometry.graph import Array, Graph, lengths
from app.geometry.motion import best_rotation

STATE = re.compile(r"\s*Charge\s*=\s*(-?\d+)\s+Multiplicity\s*=\s*(\d+)(?!.*(fragment|model))")
ORIENTATION = re.compile(r"\s*(Input|Z-Matrix|Standard) orientation:")
FORCES = re.compile(r"\s*Center\s+Atomic\s+Forces")
JOB_ENDS = re.compile(r"\s*(Normal termination|Error termination|Entering Gaussian System)")
DECIMAL = re.compile(r"-?\d+\.\d*")
TYPED_ATOM = re.compile(
    r"^\s*\w{1,3}(?:\(.*\))?(?:[\s,]+-?\d)?" + 3 * r"[\s,]+(-?\d+\.\d*)" + r"\s*$"
)
# The energies of these jobs are not that of their last SCF.
TOTAL = re.compile(r"(?:Counterpoise:? corrected|ONIOM: extrapolated) energy =\s*(\S+)")
EXCITED = re.compile(r"Total Energy, E\((?:TD|CIS)[^)]*\) =\s*(\S+)")
BEYOND_MP3 = re.compile(r"E4\(|E\(Corr\)", re.IGNORECASE)
SCF_FAILED = re.compile(r"Convergence criterion not met|Convergence failure")
UNITS = already_converted("hartree", "hartree/bohr")
LATTICE_VECTOR = -2  # in the column of atomic numbers
NO_AXES = (
    "Its forces are left out: the log has no positions in their axes. Geom=PrintInputOrient makes "
    "Gaussian print them."
)


@dataclass
class Step:
    """One geometry, and what was computed at it."""

    state: dict[str, int]
    tables: dict[str, Array] = field(default_factory=dict)  # rows of z, x, y, z, by their title
    lines: list[str] = field(default_factory=list)  # the rest of its output
    typed: list[list[float]] = field(default_factory=list)  # a job's positions, from its input


def read(source: Source) -> Iterator[Unparsed]:
    last: Frame | None = None
    for step in _steps(source.lines()):
        frame = _frame(step)
        if "energy" in frame.properties or last is None or not _adds_nothing(frame, last):
            last = frame
            yield parsed(frame)


def _adds_nothing(frame: Frame, last: Frame) -> bool:
    """For a step without an energy. A run ends by printing its last geometry again, or its next."""
    was_never_computed = "energy" in last.properties and "scf_converged" not in frame.properties
    return was_never_computed or _is_congruent(frame, last)


def _steps(lines: Iterator[str]) -> Iterator[Step]:
    step, axes = Step({}), "input"
    for line in lines:
        state, orientation = STATE.match(line), ORIENTATION.match(line)
        title = orientation and ("standard" if orientation[1] == "Standard" else "input")
        follows_the_input = title == "standard" and list(step.tables) == ["input"]
        if step.tables and ((title and not follows_the_input) or JOB_ENDS.match(line)):
            yield step
            step = Step(step.state if title else {})
        if state and not step.tables:
            step.state, step.typed = {"charge": int(state[1]), "multiplicity": int(state[2])}, []
        elif title:
            step.tables[title] = _table(lines, skipped=4)
        elif not step.tables:
            step.typed += [list(map(float, row)) for row in TYPED_ATOM.findall(line)]
        elif "Forces in standard orientation" in line:
            axes = "standard"
        elif FORCES.match(line):
            step.tables[f"{axes} forces"], axes = _table(lines, skipped=2), "input"
        elif "l716.exe" not in line:  # whose dipole is in other axes
            step.lines.append(line)
    if step.tables:
        yield step


def _table(lines: Iterator[str], skipped: int) -> Array:
    rows: list[list[float]] = []
    filled = filter(str.strip, lines)
    for _ in range(skipped):
        next(filled, "")
    for line in filled:
        if line.strip().startswith("---"):
            return np.array(rows).reshape(-1, 4)
        whole, numbers = DECIMAL.sub(" ", line).split(), DECIMAL.findall(line)
        if len(numbers) != 3 or not whole or not whole[:2][-1].lstrip("-").isdecimal():
            raise InputError(f"cannot read the row {' '.join(line.split())[:60]!r}")
        rows.append([int(whole[:2][-1]), *map(float, numbers)])
    raise InputError("the log ends inside a table; it is truncated")


def _frame(step: Step) -> Frame:
    tables, text = step.tables, "".join(step.lines)
    rows = tables["input"] if "input" in tables else tables["standard"]
    z, pos = rows[rows[:, 0] > 0, 0], _of_atoms(rows)  # without ghosts and dummies
    graph = Graph.from_arrays(z, pos, lattice=rows[rows[:, 0] == LATTICE_VECTOR, 1:])
    results = _results(text, has_forces=any("forces" in title for title in tables))
    standard = _of_atoms(tables.get("standard", rows))
    if "dipole" in results:
        results["dipole"] = _turn(standard, pos) @ results["dipole"]
    arrays = {key: np.array(results.pop(key)) for key in ("charges", "magmoms") if key in results}
    arrays = {key: values for key, values in arrays.items() if len(values) == len(z)}
    frame = Frame(graph, properties=step.state | results, arrays=arrays, units=UNITS)
    in_its_axes = {"standard": standard, "input": pos if "input" in tables else _typed(step, pos)}
    for axes, there in in_its_axes.items():
        if f"{axes} forces" in tables and there is not None:
            forces = _of_atoms(tables[f"{axes} forces"]) @ _turn(there, pos).T * (Hartree / Bohr)
            return replace(frame, arrays={"forces": forces, **arrays})
    return replace(frame, notes=[NO_AXES]) if "input forces" in tables else frame


def _results(text: str, has_forces: bool) -> dict:
    """ASE wants a geometry before the results, and any will do."""
    before = " Input orientation:\n" + 5 * " --\n"
    with explained("a Gaussian log"):
        found = read_gaussian_out(io.StringIO(before + text + "\n --\n")).calc.results
    results = {key: value for key, value in found.items() if value is not None}
    highest_order = re.findall(r"EUMP(\d)\s*=\s*(\S+)", text)[-1:]
    for order, energy in highest_order:
        if order == "3" and not BEYOND_MP3.search(text):  # which ASE passes over
            results["energy"] = float(energy.replace("D", "E")) * Hartree
    if totals := TOTAL.findall(text) or (has_forces and EXCITED.findall(text)):
        results["energy"] = float(totals[-1]) * Hartree
    if "SCF Done" in text or "Convergence failure" in text:
        results["scf_converged"] = _has_converged(text)
    return results


def _has_converged(text: str) -> bool:
    """Only the last SCF counts, since `SCF=XQC` follows one that failed with another."""
    last_cycles = "".join(text.split("SCF Done")[-2:])
    return not SCF_FAILED.search(last_cycles)


def _typed(step: Step, pos: Array) -> Array | None:
    """The Cartesian input of a job, if this step is at that geometry."""
    typed = np.array(step.typed)
    return typed if typed.shape == pos.shape and _misfit(typed, pos) < 1e-3 else None


def _of_atoms(rows: Array) -> Array:
    return rows[rows[:, 0] > 0, 1:]


def _turn(source: Array, target: Array) -> Array:
    """Gaussian's standard orientation is a rotation of the input, or else a reflection."""
    if source is target:
        return np.eye(3)
    arms, goal = source - source.mean(axis=0), target - target.mean(axis=0)
    proper = best_rotation(arms, goal, 1)
    return proper if lengths(arms @ proper.T - goal).max() < 1e-3 else best_rotation(arms, goal, -1)


def _misfit(source: Array, target: Array) -> float:
    arms, goal = source - source.mean(axis=0), target - target.mean(axis=0)
    return float(lengths(arms @ _turn(source, target).T - goal).max())


def _is_congruent(frame: Frame, other: Frame) -> bool:
    one, two = frame.graph, other.graph
    return np.array_equal(one.z, two.z) and _misfit(one.pos, two.pos) < 1e-5
