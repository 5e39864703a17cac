"""How hard a potential pulls a displaced atom back: at several steps, and beside a reference."""

from dataclasses import dataclass

import numpy as np
from ase import Atoms
from scipy.optimize import minimize_scalar

from app.audit.card import Card, Fact, Section
from app.audit.potential.bench import NOT_MEASURED, Bench, ProbeFinding
from app.audit.potential.noise import MARGIN
from app.audit.potential.species import Species, moved, strained
from app.audit.potential.specimens import at_rest
from app.geometry.graph import Array
from app.report.blocks import Finding, Kind, judged
from app.report.wording import listed
from app.subjects.potential import Label, Potential

STEPS = (1e-4, 1e-3, 0.01, 0.05)  # Å
USUAL_STEP = 0.01  # Å; that of phonon programs. Beyond it, a true potential is not harmonic either
FILED_STEPS = STEPS[1:]  # a file of probes may have been written with four decimals
WAY = np.array([0.48, 0.6, 0.64])  # along no axis of symmetry
AGREE = 0.25  # relative; an error that changes frequencies by an eighth
LEAST_CHANGE = 0.5  # eV/Å²; a small part of any bond's stiffness
SHAKES = 3
SHAKE = 0.05  # Å in each direction, as at room temperature
MOST_STRAIN = 0.1  # within which its own bond length is looked for
SOFTER = 0.9  # of the reference's stiffness; many good potentials lie a little below it
FAR_SOFTER = 2 / 3  # frequencies are then a fifth too low


@dataclass(frozen=True)
class ForceConstants:
    """Of the first atom, in the structure in which they depend most on the step."""

    ok: bool | None
    structure: str | None = None
    by_step: dict[str, float] | None = None  # eV/Å², by the step in Å


@dataclass(frozen=True)
class Softening:
    ok: bool | None
    ratio: float | None = None  # of its stiffness to the reference's; the median over structures


def probes(species: Species) -> dict[str, Atoms]:
    structures: dict[str, Atoms] = {}
    for name, atoms in at_rest(species).items():
        for step in FILED_STEPS:
            structures |= _displaced(name, atoms, step)
        for number in range(SHAKES):
            structures |= _shaken(name, atoms, number)
    return structures


def force_constants(bench: Bench, earlier: Card) -> tuple[ForceConstants, list[Finding]]:
    """Where the forces jump at a symmetric site, a smaller step gives a larger constant."""
    results = []
    for name, atoms in at_rest(bench.species).items():
        constants = _constants(bench, name, atoms)
        harmonic = [constants[step] for step in constants if step <= USUAL_STEP]
        if len(harmonic) > 1:
            diverges = _excess(harmonic[0], harmonic[1]) > 1
            results.append((diverges, _excess(harmonic[0], harmonic[-1]), name, constants))
    if not results:
        return ForceConstants(None), []
    diverges, excess, name, constants = max(results, key=lambda result: result[:2])
    by_step = {f"{step:g}": constant for step, constant in constants.items()}
    value = ForceConstants(not diverges, name, by_step)
    if not diverges and excess <= 1:
        return value, []
    sizes = listed([f"{constant:.3g}" for constant in constants.values()])
    text = (
        f"Its force constants depend on the step: an atom in {name} has {sizes} eV/Å² at steps of "
        f"{listed(list(by_step))} Å. "
    )
    if diverges:
        text += "They reach no limit, so its phonons mean little."
    else:
        text += "They do reach a limit, but phonons need a small step."
    names = list(_displaced(name, at_rest(bench.species)[name], min(constants)))
    kind = Kind.WARNING if diverges else Kind.NOTE
    return value, [ProbeFinding("force_constants", kind, text, names, shows="forces")]


def softening(bench: Bench, earlier: Card) -> tuple[Softening, list[Finding]]:
    """Each is measured at its own bond length, as phonons are, unless one of them is a file."""
    if bench.reference is None:
        return Softening(None), []
    ratios = {}
    can_relax = None not in (bench.potential.calculator, bench.reference.calculator)
    for name, atoms in at_rest(bench.species).items():
        stiffness = _stiffness(bench.potential, name, atoms, can_relax)
        real = _stiffness(bench.reference, name, atoms, can_relax)
        if np.isfinite(stiffness) and real > 0:
            ratios[name] = stiffness / real
    if not ratios:
        return Softening(None), []
    ratio = float(np.median(list(ratios.values())))
    value = Softening(ratio >= FAR_SOFTER, ratio)
    if ratio >= SOFTER:
        return value, []
    text = (
        f"Its forces are softer than those of {bench.reference.name}: shaken atoms in "
        f"{listed(list(ratios))} are pulled back {ratio:.2g} times as hard."
    )
    softest = min(ratios, key=ratios.__getitem__)
    names = list(_shaken(softest, at_rest(bench.species)[softest], 0))
    kind = Kind.NOTE if value.ok else Kind.WARNING
    return value, [ProbeFinding("softening", kind, text, names, shows="forces")]


def _constant_facts(value: ForceConstants) -> list[Fact]:
    state = {True: "ok", False: "DEPEND ON THE STEP", None: NOT_MEASURED}[value.ok]
    return [("Force constants", judged(state, value.ok))]


def _softening_facts(value: Softening) -> list[Fact]:
    if value.ratio is None:
        return []
    return [("Stiffness", judged(f"{value.ratio:.2g} of the reference's", value.ok))]


FORCE_CONSTANTS = Section("force_constants", ForceConstants, force_constants, _constant_facts)
SOFTENING = Section("softening", Softening, softening, _softening_facts)


def _excess(fine: float, coarse: float) -> float:
    """The difference of two force constants, over what is allowed."""
    return abs(fine - coarse) / max(AGREE * abs(coarse), LEAST_CHANGE)


def _displaced(name: str, atoms: Atoms, step: float) -> dict[str, Atoms]:
    move = step * np.outer(np.arange(len(atoms)) == 0, WAY)
    return _both_ways(f"displaced_{name}_{step:g}", atoms, move)


def _shaken(name: str, atoms: Atoms, number: int) -> dict[str, Atoms]:
    move = np.random.default_rng(number).normal(0, SHAKE, (len(atoms), 3))
    return _both_ways(f"shaken_{name}_{number}", atoms, move)


def _both_ways(stem: str, atoms: Atoms, move: Array) -> dict[str, Atoms]:
    return {
        f"{stem}_behind": moved(atoms, atoms.positions - move),
        f"{stem}_ahead": moved(atoms, atoms.positions + move),
    }


def _curvature(labels: list[Label | None], both_ways: dict[str, Atoms]) -> float:
    """−ΔF·Δx / |Δx|² between two structures, in eV/Å². NaN without their forces."""
    forces = [label.forces for label in labels if label is not None and label.forces is not None]
    if len(forces) < len(labels):
        return np.nan
    behind, ahead = both_ways.values()
    move = ahead.positions - behind.positions
    return float(np.vdot(forces[0] - forces[1], move) / np.vdot(move, move))


def _constants(bench: Bench, name: str, atoms: Atoms) -> dict[float, float]:
    """By step, without those so small that the noise of the forces would show."""
    constants = {}
    for step in STEPS:
        both_ways = _displaced(name, atoms, step)
        labels = [bench.potential.ask(*probe) for probe in both_ways.items()]
        constant = _curvature(labels, both_ways)
        noise = (bench.noise.forces or 0) / step + abs(constant) * bench.noise.position / step
        if MARGIN * noise < max(AGREE * abs(constant), LEAST_CHANGE):
            constants[step] = constant
    return constants


def _stiffness(potential: Potential, name: str, atoms: Atoms, can_relax: bool) -> float:
    if can_relax:
        atoms = strained(atoms, _relaxed_strain(potential, atoms) * np.eye(3))
    curvatures = []
    for number in range(SHAKES):
        both_ways = _shaken(name, atoms, number)
        if can_relax:
            labels = list(map(potential.try_once, both_ways.values()))
        else:
            labels = list(map(potential.label, both_ways))
        curvatures.append(_curvature(labels, both_ways))
    return float(np.mean(curvatures))


def _relaxed_strain(potential: Potential, atoms: Atoms) -> float:
    """The uniform strain of the lowest energy."""

    def energy(strain: float) -> float:
        label = potential.try_once(strained(atoms, strain * np.eye(3)))
        return 1e30 if label is None else label.energy

    bounds = (-MOST_STRAIN, MOST_STRAIN)
    lowest = minimize_scalar(energy, bounds=bounds, method="bounded", options={"xatol": 1e-3})
    return float(lowest.x)
