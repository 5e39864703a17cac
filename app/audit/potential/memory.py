"""Whether an answer depends on chance, or on what was asked before, as with a stale list."""

from typing import NamedTuple

import numpy as np
from ase import Atoms

from app.audit.card import Card
from app.audit.potential.audit_setup import AuditSetup
from app.audit.potential.findings import ProbeFinding
from app.audit.potential.noise import MARGIN
from app.audit.potential.section import Check, PotentialSection, single_row
from app.audit.potential.specimens import FIRST_MOLECULE, crystals, user_molecules
from app.audit.potential.structures import first_atom_moved, uniformly_strained
from app.report.blocks import Finding, Kind
from app.subjects.potential import Potential

REPEATS = 3
SCF_ERROR = 1e-5  # eV; an SCF ends a little elsewhere from another start
ROUNDINGS = 100  # times the precision; threads may add up the same terms in another order


class Carryover(NamedTuple):
    """What one structure does to the energy of the next. The largest is the one to show."""

    is_stale: bool
    smallness: int  # minus the number of atoms, as a small case is easier to look at
    error: float  # eV
    predecessor: str
    probe: str


def measure_chance(setup: AuditSetup, earlier: Card) -> tuple[Check, list[Finding]]:
    """The spread in eV of one structure's energies. The measured noise includes it, and so cannot
    be what it is judged by."""
    molecule = setup.potential.probes[FIRST_MOLECULE]
    labels = [setup.potential.try_once(molecule) for _ in range(REPEATS)]
    energies = [label.energy for label in labels if label is not None]
    if len(energies) < 2:
        return Check(None, None), []
    spread = float(np.ptp(energies))
    rounding = ROUNDINGS * setup.noise.precision * abs(energies[0])
    if spread <= max(rounding, SCF_ERROR):
        return Check(True, spread), []
    text = (
        f"Its answers are random: one structure gets energies up to {spread:.2g} eV apart, as from "
        "dropout that was left on. That noise hides any smaller fault."
    )
    return Check(False, spread), [ProbeFinding("random", Kind.VIOLATION, text, [FIRST_MOLECULE])]


def measure_history(setup: AuditSetup, earlier: Card) -> tuple[Check, list[Finding]]:
    """How far in eV an energy is off when a similar structure was asked just before."""
    carryovers = []
    for name in (FIRST_MOLECULE, *user_molecules(setup.species), *crystals(setup.species)):
        carryovers += _carryovers(setup, name)
    if not carryovers:
        return Check(None, None), []
    worst = max(carryovers)
    if not worst.is_stale:
        return Check(True, worst.error), []
    text = (
        f"It remembers: the energy of {worst.probe} is {worst.error:.2g} eV off when "
        f"{worst.predecessor} was asked just before, as with a stale neighbour list."
    )
    finding = ProbeFinding("memory", Kind.VIOLATION, text, [worst.predecessor, worst.probe])
    return Check(False, worst.error), [finding]


CHANCE = PotentialSection("repeatable", Check, measure_chance, single_row("Repeatable"))
HISTORY = PotentialSection("memory", Check, measure_history, single_row("No memory"))


def _carryovers(setup: AuditSetup, name: str) -> list[Carryover]:
    potential = setup.potential
    label = potential.label(name)
    if label is None:
        return []
    atoms = potential.probes[name]
    allowed = max(MARGIN * setup.energy_noise([name]), SCF_ERROR)
    carryovers = []
    for change, similar in _similar_structures(atoms).items():
        predecessor = f"{name}_{change}"
        if potential.ask(predecessor, similar) is None:
            continue
        energy = _energy_after(potential, predecessor, name)
        if energy is None:
            continue
        error = abs(energy - label.energy)
        carryovers.append(Carryover(error > allowed, -len(atoms), error, predecessor, name))
    return carryovers


def _similar_structures(atoms: Atoms) -> dict[str, Atoms]:
    """Structures of as many atoms, with another cell, other neighbours or other elements."""
    return {
        "spread_out": uniformly_strained(atoms, 1.2),
        "moved": first_atom_moved(atoms, [1.9, 1.3, 2.6]),
        "swapped": Atoms(atoms.numbers[::-1], atoms.positions, cell=atoms.cell, pbc=atoms.pbc),
    }


def _energy_after(potential: Potential, predecessor: str, name: str) -> float | None:
    """With no reset between the two. None for a file, and after a crash."""
    first = potential.try_once(potential.probes[predecessor])
    second = potential.try_once(potential.probes[name], afresh=False)
    if first is None or second is None:
        return None
    return second.energy
