"""Whether two molecules far apart have twice the energy of one."""

import numpy as np

from app.audit.card import Card
from app.audit.potential.audit_setup import AuditSetup
from app.audit.potential.findings import ProbeFinding
from app.audit.potential.noise import MARGIN
from app.audit.potential.section import Check, PotentialSection, single_row
from app.audit.potential.species import Species
from app.audit.potential.specimens import FIRST_MOLECULE, first_molecule
from app.audit.potential.structures import boxed
from app.report.blocks import Finding, Kind
from app.subjects.potential import Probes

NEAR = 20  # Å between the two copies
FAR = 40  # Å
FADING = 4  # electrostatics and dispersion are real, and fade eightfold or more from NEAR to FAR


def probes(species: Species) -> Probes:
    molecule = first_molecule(species)
    numbers = np.tile(molecule.numbers, 2)
    structures = {}
    for gap in (NEAR, FAR):
        shifted = molecule.positions + np.array([gap, 0, 0])
        structures[f"copies_{gap}"] = boxed(numbers, np.vstack([molecule.positions, shifted]))
    return structures


def measure(setup: AuditSetup, earlier: Card) -> tuple[Check, list[Finding]]:
    """The error is the interaction energy of the far copies, in eV."""
    names = [FIRST_MOLECULE, f"copies_{NEAR}", f"copies_{FAR}"]
    energies = setup.potential.energies(names)
    if np.isnan(energies).any():
        return Check(None, None), []
    single, near_copies, far_copies = energies.tolist()
    near_interaction = abs(near_copies - 2 * single)
    far_interaction = abs(far_copies - 2 * single)
    allowed = max(MARGIN * setup.energy_noise(names), near_interaction / FADING)
    if far_interaction <= allowed:
        return Check(True, far_interaction), []
    text = f"Two molecules {FAR} Å apart miss twice the energy of one by {far_interaction:.1e} eV."
    finding = ProbeFinding("extensivity", Kind.WARNING, text, [FIRST_MOLECULE, f"copies_{FAR}"])
    return Check(False, far_interaction), [finding]


SECTION = PotentialSection("extensivity", Check, measure, single_row("Extensivity"), probes=probes)
