"""Whether a potential's energies add up, and whether its forces are their gradient."""

from functools import partial

import numpy as np
from ase import Atoms

from app.audit.card import Card, Fact, Section
from app.audit.potential.bench import Bench, Check, ProbeFinding
from app.audit.potential.noise import MARGIN, base, direction, molecules
from app.audit.potential.species import Species, boxed, moved
from app.audit.potential.specimens import crystals, own
from app.geometry.graph import Array, lengths
from app.report.blocks import Finding, Kind

GAPS = (20, 40)  # Å between two copies
STEP = 0.005  # Å
AGREE = 1e-3  # relative; a kink at a cutoff costs about a tenth of it
IN_A_CELL = 1e-2  # where many more neighbours cross a cutoff


def specimens(species: Species, periodic: bool) -> dict[str, dict[str, Atoms]]:
    """By specimen, three structures to step through, under the names of their probes."""
    theirs = crystals(species) if periodic else own(species, periodic=False)
    found = {
        name: {f"{name}_shaken_{n}": _shaken(atoms, n) for n in range(3)}
        for name, atoms in theirs.items()
    }
    ours = {base(number): atoms for number, atoms in enumerate(molecules(species))}
    return found if periodic else {"small molecules": ours} | found


def probes(species: Species) -> dict[str, Atoms]:
    found: dict[str, Atoms] = {}
    for three in (specimens(species, False) | specimens(species, True)).values():
        for name, atoms in three.items():
            places = (atoms.positions + sign * STEP * way(atoms) for sign in (-1, 0, 1))
            found |= {key: moved(atoms, pos) for key, pos in zip(_steps(name), places, strict=True)}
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


def forces(periodic: bool, bench: Bench, earlier: Card) -> tuple[Check, list[Finding]]:
    """The work along a short step, by Simpson's rule, against the change in energy."""
    results = []
    for specimen, three in specimens(bench.species, periodic).items():
        if trials := sorted(trial for name in three if (trial := _work(bench, name))):
            results.append((*trials[(len(trials) - 1) // 2], specimen))  # one may cross a jump
    if not results:
        return Check(None, None), []
    is_wrong, error, names, specimen = max(results)
    place = f"In a periodic cell ({specimen})" if periodic else f"On {specimen}"
    text = f"{place}, its forces miss the gradient of its energy by {100 * error:.2g}%."
    key = "periodic_forces" if periodic else "forces"
    finding = ProbeFinding(key, Kind.WARNING, text, names, names[1:2], "forces")
    return Check(not is_wrong, error), [finding] if is_wrong else []


def balance(bench: Bench, earlier: Card) -> tuple[Check, list[Finding]]:
    """An energy that ignores shifts and turns gives a molecule no net force and no net torque."""
    sums = []
    for name in (name for three in specimens(bench.species, False).values() for name in three):
        if (pulls := getattr(bench.potential.label(name), "forces", None)) is not None:
            arms = (pos := bench.potential.probes[name].positions) - pos.mean(axis=0)
            net, torque = (lengths(one.sum(axis=0)) for one in (pulls, np.cross(arms, pulls)))
            least = MARGIN * len(pos) * bench.force_noise(pulls) + AGREE * np.abs(pulls).max()
            sums.append(
                (bool(max(net, torque / lengths(arms).max(initial=1)) > least), net, torque, name)
            )
    if not sums:
        return Check(None, None), []
    is_wrong, net, torque, name = max(sums)
    text = (
        f"Its forces do not balance: a free molecule gets a net force of {net:.2g} eV/Å and a net "
        f"torque of {torque:.2g} eV, so it drifts or spins up."
    )
    finding = ProbeFinding("net_force", Kind.WARNING, text, [name], shows="forces")
    return Check(not is_wrong, float(net)), [finding] if is_wrong else []


def _work(bench: Bench, name: str) -> tuple[bool, float, list[str]] | None:
    names = _steps(name)
    move = way(bench.potential.probes[name])
    labels = bench.potential.all_of(names) or []
    pulls = [np.vdot(label.forces, move) for label in labels if label.forces is not None]
    if len(pulls) < len(names):
        return None
    work, drop = STEP / 3 * np.dot([1, 4, 1], pulls), labels[0].energy - labels[2].energy
    miss, size = abs(work - drop), abs(drop) or abs(work) or 1.0
    # In a crystal the terms of the work cancel, so its size is no measure of their errors.
    typical = STEP * np.linalg.norm(move) * bench.pull(names) / move.size**0.5
    share = IN_A_CELL if bench.potential.probes[name].pbc.any() else AGREE
    is_wrong = miss > MARGIN * bench.noise_of(names) + share * max(size, typical)
    return bool(is_wrong), float(miss / size), names


def _steps(name: str) -> list[str]:
    stem = f"step_{name.split('_')[1] if name.startswith('noise') else name}"
    return [f"{stem}_behind", name, f"{stem}_ahead"]


def _shaken(atoms: Atoms, seed: int) -> Atoms:
    """A relaxed structure has no forces to check."""
    noise = np.random.default_rng(seed).normal(0, 0.04, (len(atoms), 3))
    return moved(atoms, atoms.positions + noise)


def _facts(name: str, unit: str, check: Check) -> list[Fact]:
    return [check.fact(name, unit)]


EXTENSIVITY = Section("extensivity", Check, extensivity, partial(_facts, "Extensivity", " eV"))
FORCES = Section("forces", Check, partial(forces, False), partial(_facts, "Forces", ""))
PERIODIC_FORCES = Section(
    "periodic_forces", Check, partial(forces, True), partial(_facts, "Forces in a cell", "")
)
BALANCE = Section("net_force", Check, balance, partial(_facts, "Net force", " eV/Å"))


def way(atoms: Atoms) -> Array:
    """Random, and outwards too, so that the terms of the work do not cancel."""
    arms = atoms.positions - atoms.positions.mean(axis=0)
    return direction(atoms) + arms / (np.abs(arms).max() or 1)
