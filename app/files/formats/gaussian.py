"""Gaussian's logs: every step of every job, with its charge and multiplicity.

Gaussian gives forces in the input's axes, and dipoles in its standard orientation. ASE finds the
energy of each method, but mixes those axes and stops after the first job.
"""

import io
import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from ase.io.gaussian import read_gaussian_out
from ase.units import Bohr, Hartree

from app.errors import InputError
from app.files.formats.gaussian_steps import INPUT, STANDARD, GaussianStep, steps_of
from app.files.formats.through_ase import explained
from app.files.frame import Frame, Unparsed, parsed
from app.files.source import SourceFile
from app.files.units import already_converted
from app.geometry.graph import Array, Graph, lengths
from app.geometry.motion import best_rotation

# The energies of these jobs are not that of their last SCF.
TOTAL = re.compile(r"(?:Counterpoise:? corrected|ONIOM: extrapolated) energy =\s*(\S+)")
EXCITED = re.compile(r"Total Energy, E\((?:TD|CIS)[^)]*\) =\s*(\S+)")
MOLLER_PLESSET = re.compile(r"EUMP(\d)\s*=\s*(\S+)")
BEYOND_MP3 = re.compile(r"E4\(|E\(Corr\)", re.IGNORECASE)
SCF_FAILED = re.compile(r"Convergence criterion not met|Convergence failure")
UNITS = already_converted("hartree", "hartree/bohr")
LATTICE_VECTOR = -2  # in the column of atomic numbers
SAME_AS_TYPED = 1e-3  # Å; the echo of an input has only five decimals, or fewer
PRINTED_AGAIN = 1e-5  # Å; the tables have six decimals
NO_AXES = (
    "Its forces are left out: the log has no positions in their axes. Geom=PrintInputOrient makes "
    "Gaussian print them."
)


def read(source: SourceFile) -> Iterator[Unparsed]:
    """Yield a frame for each step, in the input's axes where the log has them."""
    last = None
    for step in steps_of(source.lines()):
        frame = _frame(step)
        if last is None or not _adds_nothing(frame, last):
            last = frame
            yield parsed(frame)


def _adds_nothing(frame: Frame, last: Frame) -> bool:
    """A run ends by printing its last geometry again, or its next one, without an energy."""
    if "energy" in frame.properties:
        return False
    was_never_computed = "energy" in last.properties and "scf_converged" not in frame.properties
    if was_never_computed:
        return True
    if not np.array_equal(frame.graph.z, last.graph.z):
        return False
    return _misfit(frame.graph.pos, last.graph.pos) < PRINTED_AGAIN


def _frame(step: GaussianStep) -> Frame:
    rows = step.positions[INPUT if INPUT in step.positions else STANDARD]
    numbers = rows[:, 0]
    z = numbers[numbers > 0]
    pos = _of_atoms(rows)
    graph = Graph.from_arrays(z, pos, lattice=rows[numbers == LATTICE_VECTOR, 1:])
    standard_pos = _of_atoms(step.positions.get(STANDARD, rows))
    if len(standard_pos) != len(pos):
        raise InputError("its input and its standard orientation differ in their atoms")

    results = _results("".join(step.lines), has_forces=bool(step.forces))
    if "dipole" in results:
        if len(results["dipole"]) != 3:
            raise InputError("the line of its dipole moment is cut")
        results["dipole"] = _rotation(standard_pos, pos) @ results["dipole"]
    arrays = {}
    for key in ("charges", "magmoms"):
        values = np.array(results.pop(key, []))
        if len(values) == len(z):
            arrays[key] = values
    frame = Frame(graph, properties=step.state | results, arrays=arrays, units=UNITS)

    forces = _forces(step, pos, standard_pos)
    if forces is not None:
        return replace(frame, arrays={"forces": forces, **arrays})
    if step.forces:
        return replace(frame, notes=[NO_AXES])
    return frame


def _forces(step: GaussianStep, pos: Array, standard_pos: Array) -> Array | None:
    """`[atoms, 3]` in eV/Å and in the axes of `pos`. None if they, or their axes, are missing."""
    if STANDARD in step.forces:
        forces = step.forces[STANDARD]
        rotation = _rotation(standard_pos, pos)
    elif INPUT not in step.forces:
        return None
    elif INPUT in step.positions:
        forces = step.forces[INPUT]
        rotation = np.eye(3)
    else:  # only the echo of the input shows their axes, and only if the atoms have not moved
        typed = np.array(step.typed)
        if typed.shape != pos.shape or _misfit(typed, pos) >= SAME_AS_TYPED:
            return None
        forces = step.forces[INPUT]
        rotation = _rotation(typed, pos)
    return _of_atoms(forces) @ rotation.T * (Hartree / Bohr)


def _results(text: str, has_forces: bool) -> dict:
    """A step's energy in eV, its dipole, charges and moments, and whether its SCF converged."""
    empty_geometry = " Input orientation:\n" + 5 * " --\n"  # ASE wants one before the results
    with explained("a Gaussian log"):
        atoms = read_gaussian_out(io.StringIO(empty_geometry + text + "\n --\n"))
        results = {key: value for key, value in atoms.calc.results.items() if value is not None}
    energy = _energy_that_ase_misses(text, has_forces)
    if energy is not None:
        results["energy"] = float(energy.replace("D", "E")) * Hartree
    if "SCF Done" in text or "Convergence failure" in text:
        results["scf_converged"] = _has_converged(text)
    return results


def _energy_that_ase_misses(text: str, has_forces: bool) -> str | None:
    """In hartree, as it is written."""
    totals = TOTAL.findall(text)
    if not totals and has_forces:  # the forces are those of the excited state
        totals = EXCITED.findall(text)
    if totals:
        return totals[-1]
    perturbations = MOLLER_PLESSET.findall(text)
    if perturbations:
        order, energy = perturbations[-1]
        if order == "3" and not BEYOND_MP3.search(text):
            return energy
    return None


def _has_converged(text: str) -> bool:
    """Only the last SCF counts, since `SCF=XQC` follows one that failed with another."""
    last_cycles = "".join(text.split("SCF Done")[-2:])
    return not SCF_FAILED.search(last_cycles)


def _of_atoms(rows: Array) -> Array:
    """A table's vectors `[atoms, 3]`, without those of ghosts, dummies and the lattice."""
    return rows[rows[:, 0] > 0, 1:]


def _rotation(source: Array, target: Array) -> Array:
    """The matrix that superimposes `source` on `target`. Gaussian may also have reflected it."""
    source = _centred(source)
    target = _centred(target)
    proper = best_rotation(source, target, 1)
    if lengths(source @ proper.T - target).max() < SAME_AS_TYPED:
        return proper
    return best_rotation(source, target, -1)


def _misfit(source: Array, target: Array) -> float:
    """The largest distance in Å between an atom and its partner, once they are superimposed."""
    superimposed = _centred(source) @ _rotation(source, target).T
    return float(lengths(superimposed - _centred(target)).max())


def _centred(pos: Array) -> Array:
    return pos - pos.mean(axis=0)
