"""The smallest structures, on which empty lists of neighbours or triplets make programs crash."""

from typing import NamedTuple

import numpy as np
from ase import Atoms

from app.audit.card import Card, Fact
from app.audit.potential.audit_setup import AuditSetup
from app.audit.potential.dimers import SPACING
from app.audit.potential.findings import ProbeFinding
from app.audit.potential.section import NOT_MEASURED, PotentialSection
from app.audit.potential.species import Species
from app.audit.potential.specimens import FIRST_MOLECULE, first_molecule
from app.audit.potential.structures import boxed
from app.report.blocks import Finding, Kind, judged
from app.subjects.potential import Potential, Probes, Unlabelled

APART = 25.0  # Å, beyond any cutoff
RETRIES = 2  # a failure now and then is not one of this case


class SmallCase(NamedTuple):
    key: str  # of its finding
    words: str
    also_fails: tuple[str, ...] = ()  # the cases that fail along with it, and get no finding then


# By the name of the probe. `one_atom_cell` and `no_cell` are probes of `cells.py`.
CASES = {
    "isolated_atom": SmallCase(
        "isolated_atom", "an atom with no neighbour", ("two_atoms_apart", "one_atom")
    ),
    "two_atoms_apart": SmallCase("no_edges", "two atoms out of each other's range", ("one_atom",)),
    "one_atom": SmallCase("single_atom", "a single atom", ("one_atom_cell",)),
    "one_atom_cell": SmallCase("one_atom_cell", "a cell with one atom"),
    "one_bond": SmallCase(
        "no_triplets", "two bonded atoms, which form no triplet", ("two_atoms_apart", "one_atom")
    ),
    "no_cell": SmallCase("no_cell", "a molecule without a cell"),
}
WITH_THE_FIRST_MOLECULE = ("isolated_atom", "no_cell")


def probes(species: Species) -> Probes:
    z = species.backbone
    molecule = first_molecule(species)
    far_away = molecule.positions[0] + (APART, 0, 0)
    return {
        "isolated_atom": boxed([*molecule.numbers, z], [*molecule.positions, far_away]),
        "two_atoms_apart": boxed([z, z], [(0, 0, 0), (APART, 0, 0)]),
        "one_atom": boxed([z], [(0, 0, 0)]),
        "one_bond": boxed([z, z], [(0, 0, 0), (species.bond_length(z, z), 0, 0)]),
    }


def measure(setup: AuditSetup, earlier: Card) -> tuple[dict[str, bool | None], list[Finding]]:
    """For each case, whether the potential answers. None where that cannot be told."""
    works = {name: _works(setup.potential, name) for name in CASES}
    failed = [name for name in CASES if works[name] is False]
    explained: set[str] = set()
    for name in failed:
        explained.update(CASES[name].also_fails)
    return works, [_finding(setup.potential, name) for name in failed if name not in explained]


def facts(works: dict[str, bool | None]) -> list[Fact]:
    failed = [name.replace("_", " ") for name, ok in works.items() if ok is False]
    if failed:
        return [("Small cases", judged(f"FAILS: {', '.join(failed)}", False))]
    if any(works.values()):
        return [("Small cases", judged("ok", True))]
    return [("Small cases", NOT_MEASURED)]


SECTION = PotentialSection("small_cases", dict[str, bool | None], measure, facts, probes=probes)


def is_a_failed_small_case(card: Card, atoms: Atoms) -> bool:
    """Whether a crash on this structure is already reported, as one of the small cases."""
    cutoff = card["reach"].cutoff or APART
    distances = atoms.get_all_distances()
    np.fill_diagonal(distances, np.inf)
    is_alone = distances.min(axis=1) > cutoff - SPACING  # the cutoff is known to that much
    is_like = {
        "isolated_atom": is_alone.any(),
        "two_atoms_apart": is_alone.all(),
        "one_atom": len(atoms) == 1,
        "one_atom_cell": len(atoms) == 1,
        "one_bond": len(atoms) <= 3,
        "no_cell": atoms.cell.rank == 0,
    }
    works = card["small_cases"]
    return any(is_like[name] and works[name] is False for name in CASES)


def _works(potential: Potential, name: str) -> bool | None:
    if name in WITH_THE_FIRST_MOLECULE and potential.label(FIRST_MOLECULE) is None:
        return None  # it fails on that molecule anyway
    if isinstance(potential.errors.get(name), Unlabelled):
        return None
    for _ in range(RETRIES):
        potential.label_or_retry(name)
    return name in potential.labels


def _finding(potential: Potential, name: str) -> Finding:
    case = CASES[name]
    text = f"It fails on {case.words}: {potential.failures[name]}."
    kind = Kind.WARNING
    if name == "no_cell":  # as many codes for solids do, and no simulation runs into it
        kind = Kind.NOTE
        text += " Give molecules a box, as with atoms.center(vacuum=8)."
    return ProbeFinding(case.key, kind, text, [name])
