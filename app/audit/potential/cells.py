"""One crystal, however it is written: the energy an atom, the forces and the stress must agree."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from ase import Atoms

from app.audit.card import Card, Fact, Section
from app.audit.potential.bench import Bench, Check, ProbeFinding
from app.audit.potential.noise import MARGIN, molecules
from app.audit.potential.species import Species, moved, rounded, strained
from app.audit.potential.specimens import SKEW, crystals, rewritten, simplest_crystal
from app.audit.potential.symmetry import LATTICE_SUMS, OTHER_CELL
from app.report.blocks import Finding, Kind

AGREE = 1e-3  # relative, for forces and stress
FAR, ACROSS_VACUUM = (
    30.0,
    2e-3,
)  # Å of vacuum, and the eV an atom that electrostatics adds across it
MOST_DOUBLED = 150  # atoms
MIXES = [mix for mix in product((True, False), repeat=3) if not all(mix)]
CHANGES = {
    "short_cell": "A cell shorter than its cutoff, against a supercell of it,",
    "supercell": "Doubling a cell",
    "other_cell": "Another choice of cell vectors",
    "outside": "Moving atoms by whole cell vectors",
    "directions": "Filling an open direction with vacuum",
    "box": "Putting a molecule in a large periodic box",
}


@dataclass(frozen=True)
class Writing:
    """Two probes of one structure. The second has the first's atoms in their order, or repeats."""

    check: str
    probes: dict[str, Atoms]
    has_vacuum: bool = False


def writings(species: Species) -> Iterator[Writing]:
    lone = strained(simplest_crystal(*[species.parts[6]] * 2), SKEW - np.eye(3))
    yield Writing(
        "short_cell", {"one_atom_cell": lone, "one_atom_supercell": rounded(lone.repeat(2))}
    )
    for name, atoms in crystals(species).items():
        cell, rng = atoms.cell.array, np.random.default_rng(0)
        wraps = rng.integers(-2, 3, (len(atoms), 3)) * atoms.pbc
        others = {"outside": moved(atoms, atoms.positions + wraps @ cell)}
        if len(atoms) <= MOST_DOUBLED:
            others["supercell"] = rounded(
                atoms.repeat(1 + np.eye(3, dtype=int)[atoms.pbc.argmax()])
            )
        if atoms.pbc.all():
            others["other_cell"] = rewritten(atoms, OTHER_CELL @ cell[[1, 2, 0]])
        for check, other in others.items():
            yield Writing(check, {name: atoms, f"{name}_{check}": other})
    crystal = crystals(species)["triclinic"]
    for mix in MIXES:
        padded = crystal.cell.array * np.where(mix, 1, 1 + FAR / crystal.cell.lengths())[:, None]
        both = rewritten(crystal, pbc=mix), rewritten(crystal, padded)
        yield Writing(
            "directions", dict(zip((_open(mix), f"{_open(mix)}_vacuum"), both, strict=True)), True
        )
    molecule = molecules(species)[0]
    both = rewritten(molecule, np.zeros((3, 3))), rewritten(molecule, FAR * np.eye(3), True)
    yield Writing("box", dict(zip(("no_cell", "periodic_box"), both, strict=True)), True)


def probes(species: Species) -> dict[str, Atoms]:
    return {name: atoms for one in writings(species) for name, atoms in one.probes.items()}


def measure(bench: Bench, earlier: Card) -> tuple[dict[str, Check], list[Finding]]:
    checks, findings = dict.fromkeys(CHANGES, Check(None, None)), {}
    for writing in writings(bench.species):
        if (compared := _compared(bench, writing)) is None or writing.check in findings:
            continue
        (error, miss), key = compared, writing.check
        checks[key] = Check(miss is None, max(error, checks[key].error or 0))
        if miss is not None:
            shows, amount = miss
            text = f"{CHANGES[key]} changes its {amount}, on {next(iter(writing.probes))}."
            kind = Kind.WARNING if writing.has_vacuum else Kind.VIOLATION
            findings[key] = ProbeFinding(key, kind, text, list(writing.probes), shows=shows)
    return checks, [_with_its_cause(bench, finding) for finding in findings.values()]


def facts(checks: dict[str, Check]) -> list[Fact]:
    names = {"outside": "Atoms outside the cell", "directions": "Periodic directions"}
    return [c.fact(names.get(key, key.replace("_", " ").capitalize())) for key, c in checks.items()]


SECTION = Section("cells", dict[str, Check], measure, facts)


def _open(mix: tuple[bool, ...]) -> str:
    return "pbc_" + "".join("FT"[int(one)] for one in mix)


def _compared(bench: Bench, writing: Writing) -> tuple[float, tuple[str, str] | None] | None:
    """The difference of the energies an atom, and the first quantity that differs too much."""
    names, (few, many) = list(writing.probes), map(len, writing.probes.values())
    if (labels := bench.potential.all_of(names)) is None:
        return None
    (one, other), allowance = labels, ACROSS_VACUUM if writing.has_vacuum else LATTICE_SUMS
    error = abs(one.energy / few - other.energy / many)
    if error > max(MARGIN * bench.noise_of(names) / few, allowance):
        return error, ("energy", f"energy by {error:.2g} eV an atom")
    if one.forces is not None and other.forces is not None:
        miss = np.abs(np.tile(one.forces, (many // few, 1)) - other.forces).max()
        least = MARGIN * (bench.force_noise(one.forces) + allowance)
        if miss > least + AGREE * np.abs(one.forces).max():
            return error, ("forces", f"forces by up to {miss:.2g} eV/Å")
    if one.stress is not None and other.stress is not None and not writing.has_vacuum:
        miss = np.abs(one.stress - other.stress).max()
        if miss > LATTICE_SUMS + AGREE * np.abs(one.stress).max():
            return error, ("stress", f"stress by up to {miss:.2g} eV/Å³")
    return error, None


def _with_its_cause(bench: Bench, finding: ProbeFinding) -> Finding:
    """From the energies that are equal, and should not be."""
    same, cause = bench.are_equal, None
    missing = [
        k for k in range(3) if same("triclinic", _open(tuple(np.arange(3) != k)) + "_vacuum")
    ]
    if finding.key == "short_cell" and same("one_atom_cell", "one_atom"):
        cause = "own_images", "An atom does not feel its own periodic images."
    elif finding.key in ("short_cell", "other_cell") and missing:
        cause = (
            "missing_images",
            f"It misses the periodic images along cell vector {missing[0] + 1}.",
        )
    elif finding.key == "directions" and same("pbc_FFF", "triclinic"):
        cause = "pbc_ignored", "It ignores pbc, and takes every cell for periodic."
    elif finding.key == "directions" and same("pbc_TTF", "pbc_FFF_vacuum"):
        cause = "slab_as_molecule", "It takes a slab or a wire for a molecule."
    return replace(finding, key=cause[0], text=f"{cause[1]} {finding.text}") if cause else finding
