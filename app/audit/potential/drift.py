"""How fast the total energy drifts in a short run at constant energy.

A drift is the cost of wrong forces or of jumps, which have checks of their own. So it gets a note.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from ase import Atoms, units

from app.audit.card import Card, Fact
from app.audit.potential.audit_setup import AuditSetup
from app.audit.potential.findings import ProbeFinding
from app.audit.potential.noise import MARGIN
from app.audit.potential.section import NOT_MEASURED, PotentialSection
from app.audit.potential.species import Species
from app.audit.potential.specimens import near_equilibrium
from app.audit.potential.structures import boxed
from app.geometry.graph import Array
from app.report.blocks import Finding, Kind, judged
from app.subjects.potential import Potential, Probes

STEPS = 250
TIME_STEP = 0.5  # fs for hydrogen. It grows with the root of the lightest atom's mass
TEMPERATURE = 600  # K at the start; half of that goes into the potential energy
RUNAWAY = 20  # times the first kinetic energy; the time step is then too long to judge by
HARMFUL = 1.0  # meV an atom a ps; it heats a solid by 4 K in that time
SHRINKS = 4  # times, or more, at half the step if the integrator is to blame; in theory it is 16
MOST_ATOMS = 64  # a larger structure would take too long
MEV_PER_EV = 1000
FS_PER_PS = 1000


@dataclass(frozen=True)
class Drift:
    """All are None where the run could not be made."""

    ok: bool | None
    rate: float | None = None  # meV an atom a ps
    structure: str | None = None
    duration: float | None = None  # ps


class VerletRun(NamedTuple):
    energies: Array  # `[steps]`, potential and kinetic together
    velocities: Array  # `[steps, atoms, 3]`, in ASE's units
    forces: Array  # `[steps, atoms, 3]`


def measure(setup: AuditSetup, earlier: Card) -> tuple[Drift, list[Finding]]:
    """The worse of the runs."""
    starts = _starting_structures(setup.species)
    if not starts:
        return Drift(None), []
    drifts = [_drift(setup, name, atoms) for name, atoms in starts.items()]
    worst = max(drifts, key=lambda drift: (drift.ok is False, abs(drift.rate or 0)))
    if worst.ok is not False:
        return worst, []
    text = (
        f"In {worst.duration:.2g} ps of {worst.structure} at constant energy, started at "
        f"{TEMPERATURE} K, the total energy drifts by {worst.rate:.2g} meV an atom a ps."
    )
    probe = f"start_{worst.structure}"
    setup.potential.ask(probe, starts[str(worst.structure)])  # so that the finding can show it
    return worst, [ProbeFinding("drift", Kind.NOTE, text, [probe], shows="forces")]


def facts(drift: Drift) -> list[Fact]:
    text = NOT_MEASURED
    if drift.rate is not None:
        text = f"{drift.rate:.2g} meV an atom a ps"
    return [("Energy drift", judged(text, drift.ok))]


SECTION = PotentialSection("drift", Drift, measure, facts)


def _starting_structures(species: Species) -> Probes:
    """The first real structure. For a crystal of ours also a cluster, whose sites vary more."""
    for name, atoms in near_equilibrium(species).items():
        if len(atoms) > MOST_ATOMS:
            continue
        if species.user_structures or not atoms.pbc.any():
            return {name: atoms}
        cluster = boxed(atoms.numbers, atoms.positions)
        return {name: atoms, f"{cluster.get_chemical_formula()}-cluster": cluster}
    return {}


def _drift(setup: AuditSetup, name: str, atoms: Atoms) -> Drift:
    time_step = TIME_STEP * atoms.get_masses().min() ** 0.5
    duration = STEPS * time_step / FS_PER_PS
    rate = _drift_rate(setup.potential, atoms, time_step)
    if rate is None:
        return Drift(None)
    noise = MEV_PER_EV * MARGIN * setup.noise.energy / len(atoms) / duration
    allowed = max(HARMFUL, noise)
    if abs(rate) > allowed:
        finer_rate = _drift_rate(setup.potential, atoms, time_step / 2)
        if finer_rate is not None and abs(finer_rate) < abs(rate) / SHRINKS:
            rate = finer_rate
            duration /= 2
    return Drift(bool(abs(rate) <= allowed), rate, name, float(duration))


def _drift_rate(potential: Potential, start: Atoms, time_step: float) -> float | None:
    """The slope of the energy in meV an atom a ps, at a `time_step` in fs.

    Velocity Verlet does not conserve E, but E + Δt² (v·Hv / 12 − F²/24m), with Hv = −dF/dt. Fitting
    that leaves out the integrator's own wobble, which would pass for a drift in so short a run.
    """
    dt = time_step * units.fs
    run = _velocity_verlet(potential, start, dt)
    if run is None:
        return None
    masses = start.get_masses()[:, None]
    curvatures = run.velocities[1:-1] * (run.forces[:-2] - run.forces[2:]) / (2 * dt)
    corrections = dt**2 * (curvatures / 12 - run.forces[1:-1] ** 2 / masses / 24)
    conserved = run.energies[1:-1] + corrections.sum(axis=(1, 2))
    picoseconds = np.arange(len(conserved)) * time_step / FS_PER_PS
    slope, _ = np.polyfit(picoseconds, conserved - conserved[0], 1)
    return float(MEV_PER_EV * slope / len(start))


def _velocity_verlet(potential: Potential, start: Atoms, dt: float) -> VerletRun | None:
    """None if the potential fails on the way, has no forces, or lets the structure collapse."""
    atoms = start.copy()
    masses = atoms.get_masses()[:, None]
    thermal_speeds = np.sqrt(units.kB * TEMPERATURE / masses)
    velocity = thermal_speeds * np.random.default_rng(0).normal(size=(len(atoms), 3))
    velocity -= (masses * velocity).sum(axis=0) / masses.sum()  # the centre of mass stays
    most_kinetic = RUNAWAY * (masses * velocity**2).sum() / 2
    energies = []
    velocities = []
    forces = []
    for step in range(STEPS):
        label = potential.try_once(atoms)
        if label is None or label.forces is None:
            return None
        half_kick = dt / 2 * label.forces / masses
        if step > 0:
            velocity = velocity + half_kick
        kinetic = (masses * velocity**2).sum() / 2
        if kinetic > most_kinetic:
            return None
        energies.append(label.energy + kinetic)
        velocities.append(velocity)
        forces.append(label.forces)
        velocity = velocity + half_kick
        atoms.positions += dt * velocity
    return VerletRun(np.array(energies), np.array(velocities), np.array(forces))
