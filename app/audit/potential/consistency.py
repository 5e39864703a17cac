"""Whether a potential's energies add up, and whether its forces are their gradient."""

import numpy as np
from ase import Atoms

from app.audit.card import Card, Fact, Section
from app.audit.potential.bench import Bench, Check, ProbeFinding
from app.audit.potential.noise import MARGIN, MOLECULES, base, direction, molecules
from app.audit.potential.species import Species, boxed, moved
from app.geometry.graph import Array
from app.report.blocks import Finding, Kind

GAPS = (20, 40)  # Å between two copies
STEP = 0.005  # Å
AGREE = 1e-3  # relative; a kink at a cutoff costs about a tenth of it


def probes(species: Species) -> dict[str, Atoms]:
    found = {}
    for number, atoms in enumerate(molecules(species)):
        for side, sign in (("behind", -1), ("ahead", 1)):
            found[f"step_{number}_{side}"] = moved(
                atoms, atoms.positions + sign * STEP * _way(atoms)
            )
    first = molecules(species)[0]
    for gap in GAPS:
        pos = np.vstack([first.positions, first.positions + np.array([gap, 0, 0])])
        found[f"copies_{gap}"] = boxed(np.tile(first.numbers, 2), pos)
    return found


def extensivity(bench: Bench, earlier: Card) -> tuple[Check, list[Finding]]:
    names = [base(0), *(f"copies_{gap}" for gap in GAPS)]
    one, *both = energies = bench.potential.energies(names)
    if np.isnan(energies).any():
        return Check(None, None), []
    near, far = (abs(float(energy - 2 * one)) for energy in both)
    # Electrostatics and dispersion are real, and fade eightfold or more over this distance.
    if far <= max(MARGIN * bench.noise_of(names), near / 4):
        return Check(True, far), []
    text = f"Two molecules {GAPS[1]} Å apart miss twice the energy of one by {far:.1e} eV."
    return Check(False, far), [ProbeFinding("extensivity", Kind.WARNING, text, names[::2])]


def forces(bench: Bench, earlier: Card) -> tuple[Check, list[Finding]]:
    """The work along a short step, by Simpson's rule, against the change in energy."""
    trials = []
    for number in range(len(MOLECULES)):
        names = [f"step_{number}_behind", base(number), f"step_{number}_ahead"]
        labels, way = bench.potential.all_of(names) or [], _way(bench.potential.probes[names[1]])
        pulls = [np.vdot(label.forces, way) for label in labels if label.forces is not None]
        if len(pulls) == len(names):
            energies = bench.potential.energies(names)
            work, drop = STEP / 3 * np.dot([1, 4, 1], pulls), energies[0] - energies[2]
            miss, size = abs(work - drop), abs(drop) or abs(work) or 1.0
            ok = miss <= MARGIN * bench.noise_of(names) + AGREE * size
            trials.append((not ok, float(miss / size), names))
    if not trials:
        return Check(None, None), []
    is_wrong, error, names = sorted(trials)[(len(trials) - 1) // 2]  # one step may cross a jump
    text = f"Its forces miss the gradient of its energy by {100 * error:.2g}%."
    return Check(not is_wrong, error), [
        ProbeFinding("forces", Kind.WARNING, text, names)
    ] if is_wrong else []


def _extensivity_facts(check: Check) -> list[Fact]:
    return [check.fact("Extensivity")]


def _forces_facts(check: Check) -> list[Fact]:
    return [check.fact("Forces", unit="")]


EXTENSIVITY = Section("extensivity", Check, extensivity, _extensivity_facts)
FORCES = Section("forces", Check, forces, _forces_facts)


def _way(atoms: Atoms) -> Array:
    """Random, and outwards too, so that the terms of the work do not cancel."""
    arms = atoms.positions - atoms.positions.mean(axis=0)
    return direction(atoms) + arms / np.abs(arms).max()
