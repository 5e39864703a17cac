"""How far a potential's energy moves under what leaves the true one alone."""

import numpy as np
from ase import Atoms

from app.audit.card import Card, Fact, Section
from app.audit.potential.bench import Bench, Check, ProbeFinding
from app.audit.potential.noise import MARGIN, base, molecules
from app.audit.potential.species import Species, moved, rounded
from app.audit.potential.specimens import own
from app.geometry.graph import Graph
from app.geometry.motion import random_rotation
from app.report.blocks import Finding, Kind

CHANGES = {
    "rotation": "Rotating a molecule",
    "reflection": "Mirroring a molecule",
    "translation": "Shifting a molecule",
    "permutation": "Renumbering a molecule's atoms",
    "periodic": "Wrapping a crystal's atoms, or choosing another cell for it,",
}
CRYSTAL = Graph.from_arrays(
    [6, 6, 1, 6],
    [(0.2, 0.3, 0.1), (1.3, 1.1, 0.7), (2.9, 3.0, 2.9), (2.4, 0.9, 1.8)],
    lattice=[(3.6, 0.0, 0.0), (0.4, 3.9, 0.0), (0.3, 0.5, 3.7)],
)
LATTICE_SUMS = 1e-5  # eV; they are cut off somewhere, and that depends on the cell
OTHER_CELL = np.array([(1, 1, 0), (0, 1, 0), (-1, 0, 1)])
WRAPS = np.array([(1, 0, 0), (0, -1, 1), (0, 0, 0), (-1, 1, 0)])


def probes(species: Species) -> dict[str, Atoms]:
    rng = np.random.default_rng(0)
    found: dict[str, Atoms] = {}
    for number, (name, atoms) in enumerate(_molecules(species).items()):
        found[name] = atoms
        centre = atoms.positions.mean(axis=0)
        arms = atoms.positions - centre
        found |= {
            f"rotation_{number}": moved(atoms, centre + arms @ random_rotation(rng).T),
            f"reflection_{number}": moved(atoms, centre - arms),  # which favours no axis
            f"translation_{number}": moved(atoms, atoms.positions + rng.uniform(1, 2, 3)),
            f"permutation_{number}": atoms[rng.permutation(len(atoms))],
        }
    crystal = species.atoms(CRYSTAL)
    other = Atoms(
        crystal.numbers, crystal.positions, cell=OTHER_CELL @ crystal.cell.array, pbc=True
    )
    wrapped = moved(crystal, crystal.positions + WRAPS @ crystal.cell.array)
    return found | {"crystal": crystal, "wrapping": wrapped, "other_cell": rounded(other)}


def measure(bench: Bench, earlier: Card) -> tuple[dict[str, Check], list[Finding]]:
    checks = {}
    findings: dict[str, Finding] = {}
    for name, change in CHANGES.items():
        pairs = [(one, f"{name}_{n}") for n, one in enumerate(_molecules(bench.species))]
        if name == "periodic":
            pairs = [("crystal", "wrapping"), ("crystal", "other_cell")]
        energies = np.array([bench.potential.energies(pair) for pair in pairs])
        errors = np.abs(energies[:, 1] - energies[:, 0])
        if np.isnan(errors).all():
            checks[name] = Check(None, None)
            continue
        error, noise = (
            float(np.nanmax(errors)),
            bench.noise_of([probe for pair in pairs for probe in pair]),
        )
        allowance = LATTICE_SUMS if name == "periodic" else 0
        checks[name] = Check(error <= max(MARGIN * noise, allowance), error)
        if not checks[name].ok:
            text = f"{change} changes its energy by up to {error:.1e} eV"
            text += f", where its noise is {noise:.0e}."
            findings[name] = ProbeFinding(name, Kind.VIOLATION, text, pairs[np.nanargmax(errors)])
    if "translation" in findings:  # which wrapping includes
        findings.pop("periodic", None)
    return checks, list(findings.values())


def rotation_error(card: Card) -> float:
    """In eV, on a small molecule. 0 if it is only noise."""
    check = card["symmetry"]["rotation"]
    return check.error if check.ok is False else 0.0


def facts(checks: dict[str, Check]) -> list[Fact]:
    return [check.fact(name.capitalize()) for name, check in checks.items()]


SECTION = Section("symmetry", dict[str, Check], measure, facts)


def _molecules(species: Species) -> dict[str, Atoms]:
    return {base(n): one for n, one in enumerate(molecules(species))} | own(species, periodic=False)
