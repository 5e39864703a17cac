"""How far the energy changes under the operations that leave a true energy alone."""

import numpy as np

from app.audit.card import Card, Fact
from app.audit.potential.audit_setup import AuditSetup
from app.audit.potential.findings import ProbeFinding
from app.audit.potential.noise import MARGIN
from app.audit.potential.section import Check, PotentialSection
from app.audit.potential.species import Species
from app.audit.potential.specimens import distorted_molecules, user_molecules
from app.audit.potential.structures import moved, with_cell
from app.geometry.graph import Graph
from app.geometry.motion import random_rotation
from app.report.blocks import Finding, Kind
from app.subjects.potential import Probes

OPERATIONS = {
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
LATTICE_SUM_ERROR = 1e-5  # eV; such sums are cut off somewhere, and that depends on the cell
OTHER_CELL = np.array([(1, 1, 0), (0, 1, 0), (-1, 0, 1)])  # new cell vectors, in the old ones
WRAPS = np.array([(1, 0, 0), (0, -1, 1), (0, 0, 0), (-1, 1, 0)])  # cell vectors, for each atom


def probes(species: Species) -> Probes:
    rng = np.random.default_rng(0)
    structures = {}
    for number, (name, atoms) in enumerate(_molecules(species).items()):
        centre = atoms.positions.mean(axis=0)
        arms = atoms.positions - centre
        rotation = random_rotation(rng)
        shift = rng.uniform(1, 2, 3)
        order = rng.permutation(len(atoms))
        structures[name] = atoms
        structures[f"rotation_{number}"] = moved(atoms, centre + arms @ rotation.T)
        structures[f"reflection_{number}"] = moved(atoms, centre - arms)  # which favours no axis
        structures[f"translation_{number}"] = moved(atoms, atoms.positions + shift)
        structures[f"permutation_{number}"] = atoms[order]
    crystal = species.atoms(CRYSTAL)
    structures["crystal"] = crystal
    structures["wrapping"] = moved(crystal, crystal.positions + WRAPS @ crystal.cell.array)
    structures["other_cell"] = with_cell(crystal, OTHER_CELL @ crystal.cell.array)
    return structures


def measure(setup: AuditSetup, earlier: Card) -> tuple[dict[str, Check], list[Finding]]:
    """For each operation, the largest change of an energy in eV."""
    checks = {}
    findings: dict[str, Finding] = {}
    for operation in OPERATIONS:
        checks[operation], finding = _check(setup, operation)
        if finding is not None:
            findings[operation] = finding
    if "translation" in findings:  # wrapping includes a translation
        findings.pop("periodic", None)
    return checks, list(findings.values())


def facts(checks: dict[str, Check]) -> list[Fact]:
    return [check.fact(operation.capitalize()) for operation, check in checks.items()]


SECTION = PotentialSection("symmetry", dict[str, Check], measure, facts, probes=probes)


def rotation_error(card: Card) -> float:
    """How far a rotation changes the energy of a small molecule, in eV. 0 if that is only noise."""
    check = card["symmetry"]["rotation"]
    if check.ok is False:
        return check.error
    return 0.0


def _molecules(species: Species) -> Probes:
    return distorted_molecules(species) | user_molecules(species)


def _check(setup: AuditSetup, operation: str) -> tuple[Check, Finding | None]:
    if operation == "periodic":
        pairs = [("crystal", "wrapping"), ("crystal", "other_cell")]
        allowance = LATTICE_SUM_ERROR
    else:
        molecules = _molecules(setup.species)
        pairs = [(name, f"{operation}_{number}") for number, name in enumerate(molecules)]
        allowance = 0.0

    energies = np.array([setup.potential.energies(pair) for pair in pairs])
    errors = np.abs(energies[:, 1] - energies[:, 0])
    if np.isnan(errors).all():
        return Check(None, None), None
    error = float(np.nanmax(errors))
    noise = setup.energy_noise([name for pair in pairs for name in pair])
    if error <= max(MARGIN * noise, allowance):
        return Check(True, error), None
    text = (
        f"{OPERATIONS[operation]} changes its energy by up to {error:.1e} eV, "
        f"where its noise is {noise:.0e}."
    )
    worst_pair = pairs[np.nanargmax(errors)]
    return Check(False, error), ProbeFinding(operation, Kind.VIOLATION, text, worst_pair)
