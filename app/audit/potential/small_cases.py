"""The smallest structures, on which empty lists of neighbours or triplets make programs crash."""

import numpy as np
from ase import Atoms

from app.audit.card import Card, Fact, Section
from app.audit.potential.bench import NOT_MEASURED, Bench, ProbeFinding
from app.audit.potential.noise import base, molecules
from app.audit.potential.species import Species, bond_length, boxed
from app.report.blocks import Finding, Kind, judged
from app.subjects.potential import Unlabelled

APART = 25.0  # Å
# By probe: the key of its finding, and the case in words.
CASES = {
    "isolated_atom": ("isolated_atom", "an atom with no neighbour"),
    "two_atoms_apart": ("no_edges", "two atoms out of each other's range"),
    "one_atom": ("single_atom", "a single atom"),
    "one_atom_cell": ("one_atom_cell", "a cell with one atom"),
    "one_bond": ("no_triplets", "two bonded atoms, which form no triplet"),
    "no_cell": ("no_cell", "a molecule without a cell"),
}
OF_A_MOLECULE = ("isolated_atom", "no_cell")
# The cases that fail along with another.
ALSO = {"isolated_atom": ("two_atoms_apart", "one_atom"), "two_atoms_apart": ("one_atom",)}
ALSO |= {"one_atom": ("one_atom_cell",), "one_bond": ("two_atoms_apart", "one_atom")}


def probes(species: Species) -> dict[str, Atoms]:
    z, molecule = species.parts[6], molecules(species)[0]
    beside = np.vstack([molecule.positions, molecule.positions[0] + (APART, 0, 0)])
    return {
        "isolated_atom": boxed([*molecule.numbers, z], beside),
        "two_atoms_apart": boxed([z, z], [(0, 0, 0), (APART, 0, 0)]),
        "one_atom": boxed([z], [(0, 0, 0)]),
        "one_bond": boxed([z, z], [(0, 0, 0), (bond_length(z, z), 0, 0)]),
    }


def measure(bench: Bench, earlier: Card) -> tuple[dict[str, bool | None], list[Finding]]:
    potential, works = bench.potential, dict.fromkeys(CASES)
    for name in CASES:
        if name in OF_A_MOLECULE and potential.label(base(0)) is None:
            continue  # it fails on that molecule anyway
        if not isinstance(potential.errors.get(name), Unlabelled):
            for _ in range(2):  # a failure now and then is not one of this case
                if name not in potential.labels:
                    potential.ask_again(name)
            works[name] = name in potential.labels
    failed = [name for name in CASES if works[name] is False]
    explained, findings = {other for name in failed for other in ALSO.get(name, ())}, []
    for name in (name for name in failed if name not in explained):
        key, case = CASES[name]
        text = f"It fails on {case}: {potential.failures[name]}."
        kind = Kind.WARNING
        if name == "no_cell":  # as many codes for solids do, and no simulation runs into it
            kind = Kind.NOTE
            text += " Give molecules a box, as with atoms.center(vacuum=8)."
        findings.append(ProbeFinding(key, kind, text, [name]))
    return works, list(findings)


def facts(works: dict[str, bool | None]) -> list[Fact]:
    if failed := [name.replace("_", " ") for name, ok in works.items() if ok is False]:
        return [("Small cases", judged(f"FAILS: {', '.join(failed)}", False))]
    return [("Small cases", judged("ok", True) if any(works.values()) else NOT_MEASURED)]


SECTION = Section("small_cases", dict[str, bool | None], measure, facts)


def explains(card: Card, atoms: Atoms) -> bool:
    """Whether a failure on this structure is one of the small cases that failed."""
    works, cutoff = card["small_cases"], card["reach"].cutoff or APART
    distances = atoms.get_all_distances() + np.diag(np.full(len(atoms), np.inf))
    is_alone = distances.min(axis=1) > cutoff - 0.1
    cases = {
        "isolated_atom": is_alone.any(),
        "two_atoms_apart": is_alone.all(),
        "one_atom": len(atoms) == 1,
        "one_atom_cell": len(atoms) == 1,
        "one_bond": len(atoms) <= 3,
        "no_cell": not atoms.cell.rank,
    }
    return any(holds and works[name] is False for name, holds in cases.items())
