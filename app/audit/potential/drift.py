"""How fast the total energy drifts in a short run at constant energy.

A drift is the cost of wrong forces or of jumps, which have checks of their own. So it gets a note.
"""

from dataclasses import dataclass

import numpy as np
from ase import Atoms, units

from app.audit.card import Card, Fact, Section
from app.audit.potential.bench import NOT_MEASURED, Bench, ProbeFinding
from app.audit.potential.noise import MARGIN
from app.audit.potential.species import Species, boxed
from app.audit.potential.specimens import at_rest
from app.geometry.graph import Array
from app.report.blocks import Finding, Kind, judged

STEPS = 250
TIME_STEP = 0.5  # fs for hydrogen. It grows with the root of the lightest atom's mass
TEMPERATURE = 600  # K at the start; half of that goes into the potential energy
RUNAWAY = 20  # times the first kinetic energy; the time step is then too long to judge by
HARMFUL = 1.0  # meV an atom a ps; it heats a solid by 4 K in that time
MOST_ATOMS = 64


@dataclass(frozen=True)
class Drift:
    """All are None where the run could not be made."""

    ok: bool | None
    rate: float | None = None  # meV an atom a ps
    structure: str | None = None
    duration: float | None = None  # ps


def measure(bench: Bench, earlier: Card) -> tuple[Drift, list[Finding]]:
    """The worse of the runs. A cluster has more varied surroundings than a crystal."""
    starts = _starts(bench.species)
    drifts = [_drift(bench, name, atoms) for name, atoms in starts.items()]
    drift = max(drifts, key=lambda one: (one.ok is False, abs(one.rate or 0)), default=Drift(None))
    if drift.ok is not False:
        return drift, []
    text = (
        f"In {drift.duration:.2g} ps of {drift.structure} at constant energy, started at "
        f"{TEMPERATURE} K, the total energy drifts by {drift.rate:.2g} meV an atom a ps."
    )
    start = f"start_{drift.structure}"
    bench.potential.ask(start, starts[str(drift.structure)])
    return drift, [ProbeFinding("drift", Kind.NOTE, text, [start], shows="forces")]


def facts(drift: Drift) -> list[Fact]:
    text = NOT_MEASURED if drift.rate is None else f"{drift.rate:.2g} meV an atom a ps"
    return [("Energy drift", judged(text, drift.ok))]


SECTION = Section("drift", Drift, measure, facts)


def _starts(species: Species) -> dict[str, Atoms]:
    """The first structure at rest. If that is a crystal of ours, also a cluster cut from it."""
    for name, atoms in at_rest(species).items():
        if len(atoms) > MOST_ATOMS:
            continue
        if species.own or not atoms.pbc.any():
            return {name: atoms}
        cluster = boxed(atoms.numbers, atoms.positions)
        return {name: atoms, f"{cluster.get_chemical_formula()}-cluster": cluster}
    return {}


def _drift(bench: Bench, name: str, atoms: Atoms) -> Drift:
    time_step = TIME_STEP * atoms.get_masses().min() ** 0.5
    duration = STEPS * time_step / 1000
    rate = _rate(bench, atoms, time_step)
    if rate is None:
        return Drift(None)
    least = max(HARMFUL, 1000 * MARGIN * bench.noise.energy / len(atoms) / duration)
    if abs(rate) > least:  # an error of the integrator falls 16 times at half the step
        finer = _rate(bench, atoms, time_step / 2)
        if finer is not None and abs(finer) < abs(rate) / 4:
            rate = finer
            duration /= 2
    return Drift(bool(abs(rate) <= least), rate, name, float(duration))


def _rate(bench: Bench, start: Atoms, time_step: float) -> float | None:
    """The slope of the energy in meV an atom a ps, at a `time_step` in fs.

    Velocity Verlet does not conserve E, but E + Δt² (v·Hv / 12 − F²/24m), with Hv = −dF/dt. Fitting
    that leaves out the integrator's own wobble, which would pass for a drift in so short a run.
    """
    step = time_step * units.fs
    run = _verlet(bench, start, step)
    if run is None:
        return None
    energies, velocities, forces = run
    masses = start.get_masses()[:, None]
    curvatures = velocities[1:-1] * (forces[:-2] - forces[2:]) / (2 * step)
    corrections = step**2 * (curvatures / 12 - forces[1:-1] ** 2 / masses / 24)
    conserved = energies[1:-1] + corrections.sum(axis=(1, 2))
    picoseconds = np.arange(len(conserved)) * time_step / 1000
    return float(1000 * np.polyfit(picoseconds, conserved - conserved[0], 1)[0] / len(start))


def _verlet(bench: Bench, start: Atoms, step: float) -> tuple[Array, Array, Array] | None:
    """The total energies `[steps]`, and the velocities and forces `[steps, atoms, 3]`.

    None if the potential fails on the way, has no forces, or lets the structure collapse.
    """
    atoms = start.copy()
    masses = atoms.get_masses()[:, None]
    thermal = np.sqrt(units.kB * TEMPERATURE / masses)
    velocity = thermal * np.random.default_rng(0).normal(size=(len(atoms), 3))
    velocity -= (masses * velocity).sum(axis=0) / masses.sum()
    hottest = RUNAWAY * (masses * velocity**2).sum() / 2
    energies = []
    velocities = []
    forces = []
    for number in range(STEPS):
        label = bench.potential.try_once(atoms)
        if label is None or label.forces is None:
            return None
        if number:
            velocity = velocity + step / 2 * label.forces / masses
        kinetic = (masses * velocity**2).sum() / 2
        if kinetic > hottest:
            return None
        energies.append(label.energy + kinetic)
        velocities.append(velocity)
        forces.append(label.forces)
        velocity = velocity + step / 2 * label.forces / masses
        atoms.positions += step * velocity
    return np.array(energies), np.array(velocities), np.array(forces)
