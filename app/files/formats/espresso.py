"""The output of Quantum ESPRESSO's pw.x, through ASE, with whether each step's SCF converged.

A hybrid functional prints several energies for a step. ASE takes the first, which lacks the exact
exchange, and the forces belong to the last.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from ase.io.espresso import units

from app.errors import InputError
from app.files.formats.scf import with_outcome
from app.files.formats.through_ase import frames_as
from app.files.frame import Frame, Unparsed, parsed
from app.files.source import MAX_UNPACKED_FILE, SourceFile

STEP_BEGINS = re.compile(r"Program PWSCF|ATOMIC_POSITIONS")
# ASE makes a frame of each step that has one of these.
RESULTS = re.compile(
    r"!    total energy|Forces acting on atoms|total   stress|Magnetic moment per site"
    r"|End of (self-consistent|band structure) calculation"
)
ENERGY = re.compile(r"(?m)^\s*!+\s+total energy\s*=\s*(-?\d+\.\d+)")
FAILURE = "convergence NOT achieved"


def read(source: SourceFile) -> Iterator[Unparsed]:
    """Yield each step that has a result."""
    text = "".join(SourceFile(source.path).lines(MAX_UNPACKED_FILE))
    steps = [step for step in STEP_BEGINS.split(text)[1:] if RESULTS.search(step)]
    if not steps and FAILURE in text:
        raise InputError("its SCF did not converge, and it has no results")
    for frame, step in zip(frames_as("espresso-out", source), steps, strict=False):
        frame = _with_last_energy(frame, step)
        yield parsed(with_outcome(frame, has_converged=FAILURE not in step))


def _with_last_energy(frame: Frame, step: str) -> Frame:
    energies = ENERGY.findall(step)
    if not energies:
        return frame
    energy = float(energies[-1]) * units["Ry"]
    return replace(frame, properties={**frame.properties, "energy": energy, "free_energy": energy})
