"""How hard a potential pulls a displaced atom back: at several steps, and beside a reference."""

from dataclasses import dataclass

import numpy as np
from ase import Atoms
from scipy.optimize import minimize_scalar

from app.audit.card import Card, Fact
from app.audit.potential.audit_setup import AuditSetup
from app.audit.potential.findings import ProbeFinding
from app.audit.potential.noise import MARGIN
from app.audit.potential.repulsion import NO_ANSWER
from app.audit.potential.section import NOT_MEASURED, PotentialSection
from app.audit.potential.species import Species
from app.audit.potential.specimens import near_equilibrium
from app.audit.potential.structures import moved, uniformly_strained
from app.geometry.graph import Array
from app.report.blocks import Finding, Kind, judged
from app.report.wording import listed
from app.subjects.potential import Label, Potential, Probes

STEPS = (1e-4, 1e-3, 0.01, 0.05)  # Å
USUAL_STEP = 0.01  # Å; that of phonon programs. Beyond it, a true potential is not harmonic either
FILED_STEPS = STEPS[1:]  # a file of probes may have been written with four decimals
DIRECTION = np.array([0.48, 0.6, 0.64])  # along no axis of symmetry
TOLERANCE = 0.25  # relative; an error that changes frequencies by an eighth
LEAST_CHANGE = 0.5  # eV/Å²; a small part of any bond's stiffness
SHAKES = 3
SHAKE = 0.05  # Å in each direction, as at room temperature
MOST_STRAIN = 0.1  # within which a potential's own bond length is looked for
SOFTER = 0.9  # of the reference's stiffness; many good potentials lie a little below it
FAR_SOFTER = 2 / 3  # frequencies are then a fifth too low


@dataclass(frozen=True)
class ForceConstants:
    """Those of the first atom, in the structure in which they depend most on the step."""

    ok: bool | None
    structure: str | None = None
    by_step: dict[str, float] | None = None  # eV/Å², by the step in Å


@dataclass(frozen=True)
class Softening:
    ok: bool | None
    ratio: float | None = None  # of its stiffness to the reference's; the median over structures


@dataclass(frozen=True)
class StepDependence:
    """How the force constant in one structure changes with the step.

    Attributes:
        structure: Its name.
        constants: In eV/Å², by the step in Å.
        diverges: Whether the two smallest steps disagree.
        disagreement: Between the smallest step and the usual one, over what is allowed.
    """

    structure: str
    constants: dict[float, float]
    diverges: bool
    disagreement: float


def probes(species: Species) -> Probes:
    """For both sections."""
    structures: Probes = {}
    for name, atoms in near_equilibrium(species).items():
        for step in FILED_STEPS:
            structures |= _displaced(name, atoms, step)
        for seed in range(SHAKES):
            structures |= _shaken(name, atoms, seed)
    return structures


def measure_constants(setup: AuditSetup, earlier: Card) -> tuple[ForceConstants, list[Finding]]:
    """Where the forces jump at a symmetric site, a smaller step gives a larger constant."""
    structures = near_equilibrium(setup.species)
    dependences = []
    for name, atoms in structures.items():
        constants = _force_constants(setup, name, atoms)
        harmonic = [constant for step, constant in constants.items() if step <= USUAL_STEP]
        if len(harmonic) > 1:
            diverges = _disagreement(harmonic[0], harmonic[1]) > 1
            disagreement = _disagreement(harmonic[0], harmonic[-1])
            dependences.append(StepDependence(name, constants, diverges, disagreement))
    if not dependences:
        return ForceConstants(None), []

    worst = max(dependences, key=lambda dependence: (dependence.diverges, dependence.disagreement))
    by_step = {f"{step:g}": constant for step, constant in worst.constants.items()}
    value = ForceConstants(not worst.diverges, worst.structure, by_step)
    if not worst.diverges and worst.disagreement <= 1:
        return value, []
    sizes = listed([f"{constant:.3g}" for constant in by_step.values()])
    text = (
        f"Its force constants depend on the step: an atom in {worst.structure} has {sizes} eV/Å² "
        f"at steps of {listed(list(by_step))} Å. "
    )
    if worst.diverges:
        kind = Kind.WARNING
        text += "They reach no limit, so its phonons mean little."
    else:
        kind = Kind.NOTE
        text += "They do reach a limit, but phonons need a small step."
    smallest_step = min(worst.constants)
    names = list(_displaced(worst.structure, structures[worst.structure], smallest_step))
    return value, [ProbeFinding("force_constants", kind, text, names, shows="forces")]


def measure_softening(setup: AuditSetup, earlier: Card) -> tuple[Softening, list[Finding]]:
    """Each is measured at its own bond length, as phonons are, unless one of them is a file."""
    reference = setup.reference
    if reference is None:
        return Softening(None), []
    can_relax = setup.potential.calculator is not None and reference.calculator is not None
    structures = near_equilibrium(setup.species)
    ratios = {}
    for name, atoms in structures.items():
        stiffness = _stiffness(setup.potential, name, atoms, can_relax)
        reference_stiffness = _stiffness(reference, name, atoms, can_relax)
        if np.isfinite(stiffness) and reference_stiffness > 0:
            ratios[name] = stiffness / reference_stiffness
    if not ratios:
        return Softening(None), []

    ratio = float(np.median(list(ratios.values())))
    value = Softening(ratio >= FAR_SOFTER, ratio)
    if ratio >= SOFTER:
        return value, []
    text = (
        f"Its forces are softer than those of {reference.name}: shaken atoms in "
        f"{listed(list(ratios))} are pulled back {ratio:.2g} times as hard."
    )
    kind = Kind.WARNING
    if value.ok:
        kind = Kind.NOTE
    softest = min(ratios, key=lambda name: ratios[name])
    names = list(_shaken(softest, structures[softest], seed=0))
    return value, [ProbeFinding("softening", kind, text, names, shows="forces")]


def constant_facts(constants: ForceConstants) -> list[Fact]:
    text = {True: "ok", False: "DEPEND ON THE STEP", None: NOT_MEASURED}[constants.ok]
    return [("Force constants", judged(text, constants.ok))]


def softening_facts(softening: Softening) -> list[Fact]:
    if softening.ratio is None:
        return []
    return [("Stiffness", judged(f"{softening.ratio:.2g} of the reference's", softening.ok))]


FORCE_CONSTANTS = PotentialSection(
    "force_constants", ForceConstants, measure_constants, constant_facts, probes=probes
)
SOFTENING = PotentialSection("softening", Softening, measure_softening, softening_facts)


def _allowed_change(constant: float) -> float:
    return max(TOLERANCE * abs(constant), LEAST_CHANGE)


def _disagreement(fine: float, coarse: float) -> float:
    """The difference of two force constants, over what is allowed."""
    return abs(fine - coarse) / _allowed_change(coarse)


def _displaced(name: str, atoms: Atoms, step: float) -> Probes:
    displacement = np.zeros((len(atoms), 3))
    displacement[0] = step * DIRECTION
    return _both_ways(f"displaced_{name}_{step:g}", atoms, displacement)


def _shaken(name: str, atoms: Atoms, seed: int) -> Probes:
    displacement = np.random.default_rng(seed).normal(0, SHAKE, (len(atoms), 3))
    return _both_ways(f"shaken_{name}_{seed}", atoms, displacement)


def _both_ways(stem: str, atoms: Atoms, displacement: Array) -> Probes:
    return {
        f"{stem}_behind": moved(atoms, atoms.positions - displacement),
        f"{stem}_ahead": moved(atoms, atoms.positions + displacement),
    }


def _curvature(labels: list[Label | None], both_ways: Probes) -> float:
    """−ΔF·Δx / |Δx|² between two structures, in eV/Å². NaN without their forces."""
    forces = []
    for label in labels:
        if label is None or label.forces is None:
            return np.nan
        forces.append(label.forces)
    behind, ahead = both_ways.values()
    displacement = ahead.positions - behind.positions
    restoring_force = forces[0] - forces[1]
    return float(np.vdot(restoring_force, displacement) / np.vdot(displacement, displacement))


def _force_constants(setup: AuditSetup, name: str, atoms: Atoms) -> dict[float, float]:
    """By step, without the steps so small that the noise of the forces would show."""
    constants = {}
    for step in STEPS:
        both_ways = _displaced(name, atoms, step)
        labels = [setup.potential.ask(probe, structure) for probe, structure in both_ways.items()]
        constant = _curvature(labels, both_ways)
        from_forces = (setup.noise.forces or 0) / step
        from_positions = abs(constant) * setup.noise.position / step
        if MARGIN * (from_forces + from_positions) < _allowed_change(constant):
            constants[step] = constant
    return constants


def _stiffness(potential: Potential, name: str, atoms: Atoms, can_relax: bool) -> float:
    """The mean curvature along random shakes of all atoms, in eV/Å²."""
    if can_relax:
        atoms = uniformly_strained(atoms, _relaxed_strain(potential, atoms))
    curvatures = []
    for seed in range(SHAKES):
        both_ways = _shaken(name, atoms, seed)
        if can_relax:
            labels = [potential.try_once(structure) for structure in both_ways.values()]
        else:
            labels = [potential.label(probe) for probe in both_ways]
        curvatures.append(_curvature(labels, both_ways))
    return float(np.mean(curvatures))


def _relaxed_strain(potential: Potential, atoms: Atoms) -> float:
    """The uniform strain of the lowest energy."""

    def energy(strain: float) -> float:
        label = potential.try_once(uniformly_strained(atoms, strain))
        if label is None:
            return NO_ANSWER
        return label.energy

    bounds = (-MOST_STRAIN, MOST_STRAIN)
    lowest = minimize_scalar(energy, bounds=bounds, method="bounded", options={"xatol": 1e-3})
    return float(lowest.x)
