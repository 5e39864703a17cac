"""Whether the forces are the gradient of the energy, and whether they balance.

The work that the forces do along a short step must equal the drop in energy.
"""

from typing import NamedTuple

import numpy as np
from ase import Atoms

from app.audit.card import Card
from app.audit.potential.audit_setup import AuditSetup
from app.audit.potential.findings import ProbeFinding
from app.audit.potential.noise import MARGIN
from app.audit.potential.section import Check, PotentialSection, single_row
from app.audit.potential.species import Species
from app.audit.potential.specimens import (
    crystals,
    distorted_molecules,
    random_direction,
    user_molecules,
)
from app.audit.potential.structures import from_centre, moved
from app.geometry.graph import Array, lengths
from app.report.blocks import Finding, Kind
from app.subjects.potential import Probes

STEP = 0.005  # Å
SHAKE = 0.04  # Å in each direction, as a relaxed structure has no forces to check
MOLECULE_TOLERANCE = 1e-3  # relative; a kink at a cutoff costs about a tenth of it
CRYSTAL_TOLERANCE = 1e-2  # relative; in a cell many more neighbours cross a cutoff

Specimens = dict[str, Probes]  # by a specimen's name, three geometries to step through


class WorkError(NamedTuple):
    """The outcome of one step. These sort from the best to the worst."""

    is_wrong: bool
    relative_error: float
    probes: list[str]  # behind, in the middle and ahead


class Imbalance(NamedTuple):
    """What is left of the forces on one molecule. These sort from the best to the worst."""

    is_wrong: bool
    net_force: float  # eV/Å
    net_torque: float  # eV
    probe: str


def step_direction(atoms: Atoms) -> Array:
    """`[atoms, 3]`: random, and outwards too, so that the terms of the work do not cancel."""
    arms = from_centre(atoms)
    return random_direction(atoms) + arms / (np.abs(arms).max() or 1)


def molecule_probes(species: Species) -> Probes:
    return _steps_through(_molecules(species))


def crystal_probes(species: Species) -> Probes:
    return _steps_through(_shaken(crystals(species)))


def measure_on_molecules(setup: AuditSetup, earlier: Card) -> tuple[Check, list[Finding]]:
    return _measure(setup, _molecules(setup.species), "forces", "On {}")


def measure_in_crystals(setup: AuditSetup, earlier: Card) -> tuple[Check, list[Finding]]:
    specimens = _shaken(crystals(setup.species))
    return _measure(setup, specimens, "periodic_forces", "In a periodic cell ({})")


def measure_balance(setup: AuditSetup, earlier: Card) -> tuple[Check, list[Finding]]:
    """An energy that shifts and rotations leave alone gives no net force and no net torque."""
    imbalances = []
    for geometries in _molecules(setup.species).values():
        for name in geometries:
            forces = setup.potential.forces(name)
            if forces is not None:
                imbalances.append(_imbalance(setup, name, forces))
    if not imbalances:
        return Check(None, None), []
    worst = max(imbalances)
    if not worst.is_wrong:
        return Check(True, worst.net_force), []
    text = (
        f"Its forces do not balance: a free molecule gets a net force of {worst.net_force:.2g} "
        f"eV/Å and a net torque of {worst.net_torque:.2g} eV, so it drifts or spins up."
    )
    finding = ProbeFinding("net_force", Kind.WARNING, text, [worst.probe], shows="forces")
    return Check(False, worst.net_force), [finding]


ON_MOLECULES = PotentialSection(
    "forces", Check, measure_on_molecules, single_row("Forces", ""), probes=molecule_probes
)
IN_CRYSTALS = PotentialSection(
    "periodic_forces",
    Check,
    measure_in_crystals,
    single_row("Forces in a cell", ""),
    probes=crystal_probes,
)
BALANCE = PotentialSection("net_force", Check, measure_balance, single_row("Net force", " eV/Å"))


def _molecules(species: Species) -> Specimens:
    return {"small molecules": distorted_molecules(species)} | _shaken(user_molecules(species))


def _shaken(structures: Probes) -> Specimens:
    specimens: Specimens = {}
    for name, atoms in structures.items():
        specimens[name] = {}
        for seed in range(3):
            displacement = np.random.default_rng(seed).normal(0, SHAKE, (len(atoms), 3))
            specimens[name][f"{name}_shaken_{seed}"] = moved(atoms, atoms.positions + displacement)
    return specimens


def _step_names(name: str) -> list[str]:
    """The probes behind a geometry, at it, and ahead of it."""
    stem = name
    if name.startswith("noise"):  # one of our molecules, which goes by its number
        stem = name.split("_")[1]
    return [f"step_{stem}_behind", name, f"step_{stem}_ahead"]


def _steps_through(specimens: Specimens) -> Probes:
    structures = {}
    for geometries in specimens.values():
        for name, atoms in geometries.items():
            step = STEP * step_direction(atoms)
            behind, middle, ahead = _step_names(name)
            structures[behind] = moved(atoms, atoms.positions - step)
            structures[middle] = moved(atoms, atoms.positions)
            structures[ahead] = moved(atoms, atoms.positions + step)
    return structures


def _measure(
    setup: AuditSetup, specimens: Specimens, key: str, place: str
) -> tuple[Check, list[Finding]]:
    """Judge by the worst specimen. `place` begins the finding, with {} for that specimen."""
    outcomes = []
    for specimen, geometries in specimens.items():
        attempts = [_work_error(setup, name) for name in geometries]
        errors = sorted(error for error in attempts if error is not None)
        if errors:
            median = errors[(len(errors) - 1) // 2]  # as one of the steps may cross a jump
            outcomes.append((median, specimen))
    if not outcomes:
        return Check(None, None), []
    worst, specimen = max(outcomes)
    if not worst.is_wrong:
        return Check(True, worst.relative_error), []
    text = (
        f"{place.format(specimen)}, its forces miss the gradient of its energy by "
        f"{100 * worst.relative_error:.2g}%."
    )
    middle = worst.probes[1]
    finding = ProbeFinding(key, Kind.WARNING, text, worst.probes, worst=[middle], shows="forces")
    return Check(False, worst.relative_error), [finding]


def _work_error(setup: AuditSetup, name: str) -> WorkError | None:
    """Of the step through one geometry. None if an energy or a force is missing."""
    names = _step_names(name)
    labels = setup.potential.all_of(names)
    if labels is None:
        return None
    atoms = setup.potential.probes[name]
    direction = step_direction(atoms)
    forces_along_step = []
    for label in labels:
        if label.forces is None:
            return None
        forces_along_step.append(np.vdot(label.forces, direction))

    work = STEP / 3 * np.dot([1, 4, 1], forces_along_step)  # Simpson's rule
    energy_drop = labels[0].energy - labels[2].energy
    error = abs(work - energy_drop)
    size = abs(energy_drop) or abs(work) or 1.0

    # In a crystal the terms of the work cancel, so its size is no measure of their errors.
    step_length = STEP * np.linalg.norm(direction)
    typical_work = step_length * setup.largest_force_norm(names) / direction.size**0.5
    tolerance = MOLECULE_TOLERANCE
    if atoms.pbc.any():
        tolerance = CRYSTAL_TOLERANCE
    allowed = MARGIN * setup.energy_noise(names) + tolerance * max(size, typical_work)
    return WorkError(bool(error > allowed), float(error / size), names)


def _imbalance(setup: AuditSetup, name: str, forces: Array) -> Imbalance:
    arms = from_centre(setup.potential.probes[name])
    net_force = float(lengths(forces.sum(axis=0)))
    net_torque = float(lengths(np.cross(arms, forces).sum(axis=0)))
    torque_as_force = net_torque / lengths(arms).max(initial=1)
    noise = MARGIN * len(arms) * setup.force_noise(forces)
    allowed = noise + MOLECULE_TOLERANCE * np.abs(forces).max()
    is_wrong = bool(max(net_force, torque_as_force) > allowed)
    return Imbalance(is_wrong, net_force, net_torque, name)
