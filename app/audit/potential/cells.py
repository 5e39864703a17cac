"""One crystal, however its cell is chosen: the energy an atom, forces and stress must agree."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from ase import Atoms

from app.audit.card import Card, Fact
from app.audit.potential.audit_setup import AuditSetup
from app.audit.potential.findings import ProbeFinding
from app.audit.potential.noise import MARGIN
from app.audit.potential.section import Check, PotentialSection
from app.audit.potential.species import Species
from app.audit.potential.specimens import (
    SKEW,
    crystals,
    first_molecule,
    simplest_crystal,
    triclinic,
)
from app.audit.potential.structures import moved, rounded, strained, with_cell
from app.audit.potential.symmetry import LATTICE_SUM_ERROR, OTHER_CELL
from app.report.blocks import Finding, Kind
from app.subjects.potential import Probes

TOLERANCE = 1e-3  # of the largest force or stress; lattice sums differ by less
WIDE_VACUUM = 30.0  # Å, beyond the reach of any local potential
ACROSS_VACUUM = 2e-3  # eV an atom, which electrostatics may add across that vacuum
MOST_DOUBLED = 150  # atoms; a larger crystal is not doubled, to save time
CHANGES = {
    "short_cell": "A cell shorter than its cutoff, against a supercell of it,",
    "supercell": "Doubling a cell",
    "other_cell": "Another choice of cell vectors",
    "outside": "Moving atoms by whole cell vectors",
    "directions": "Filling an open direction with vacuum",
    "box": "Putting a molecule in a large periodic box",
}
TITLES = {"outside": "Atoms outside the cell", "directions": "Periodic directions"}


@dataclass(frozen=True)
class EquivalentCells:
    """Two probes that describe one structure.

    Attributes:
        change: What differs between them; a key of `CHANGES`.
        probes: The second has the atoms of the first in their order, once or several times.
        has_vacuum: Whether the second is periodic across vacuum where the first is open.
    """

    change: str
    probes: Probes
    has_vacuum: bool = False


@dataclass(frozen=True)
class Disagreement:
    """How the labels of two equivalent cells differ."""

    energy_error: float  # eV an atom
    quantity: str | None = None  # the first of energy, forces and stress that differs too much
    amount: str = ""  # by how much, with its unit


def probes(species: Species) -> Probes:
    structures: Probes = {}
    for cells in _equivalent_cells(species):
        structures |= cells.probes
    return structures


def measure(setup: AuditSetup, earlier: Card) -> tuple[dict[str, Check], list[Finding]]:
    """For each change, the largest error in eV an atom up to the first structure that fails."""
    checks = dict.fromkeys(CHANGES, Check(None, None))
    findings = []
    for cells in _equivalent_cells(setup.species):
        so_far = checks[cells.change]
        disagreement = _compare(setup, cells)
        if disagreement is None or so_far.ok is False:
            continue
        error = max(disagreement.energy_error, so_far.error or 0)
        checks[cells.change] = Check(disagreement.quantity is None, error)
        if disagreement.quantity is not None:
            findings.append(_finding(cells, disagreement.quantity, disagreement.amount))
    return checks, [_with_diagnosis(setup, finding) for finding in findings]


def facts(checks: dict[str, Check]) -> list[Fact]:
    rows = []
    for change, check in checks.items():
        title = TITLES.get(change, change.replace("_", " ").capitalize())
        rows.append(check.fact(title))
    return rows


SECTION = PotentialSection("cells", dict[str, Check], measure, facts, probes=probes)


def _equivalent_cells(species: Species) -> Iterator[EquivalentCells]:
    primitive = simplest_crystal(species, species.backbone, species.backbone)
    skewed = strained(primitive, SKEW - np.eye(3))
    supercell = rounded(skewed.repeat(2))
    yield EquivalentCells("short_cell", {"one_atom_cell": skewed, "one_atom_supercell": supercell})

    for name, crystal in crystals(species).items():
        for change, rewritten in _rewritten(crystal).items():
            yield EquivalentCells(change, {name: crystal, f"{name}_{change}": rewritten})

    crystal = triclinic(species)
    for pbc in product((True, False), repeat=3):
        if all(pbc):
            continue
        stretches = np.where(pbc, 1, 1 + WIDE_VACUUM / crystal.cell.lengths())
        partly_open = with_cell(crystal, crystal.cell, pbc)
        padded = with_cell(crystal, crystal.cell.array * stretches[:, None])
        both = {_pbc_name(pbc): partly_open, f"{_pbc_name(pbc)}_vacuum": padded}
        yield EquivalentCells("directions", both, has_vacuum=True)

    molecule = first_molecule(species)
    free = with_cell(molecule, np.zeros((3, 3)))
    in_a_box = with_cell(molecule, WIDE_VACUUM * np.eye(3), pbc=True)
    yield EquivalentCells("box", {"no_cell": free, "periodic_box": in_a_box}, has_vacuum=True)


def _rewritten(crystal: Atoms) -> dict[str, Atoms]:
    """The same crystal in other ways, by the change."""
    cell = crystal.cell.array
    wraps = np.random.default_rng(0).integers(-2, 3, (len(crystal), 3)) * crystal.pbc
    versions = {"outside": moved(crystal, crystal.positions + wraps @ cell)}
    if len(crystal) <= MOST_DOUBLED:
        repeats = [1, 1, 1]
        first_periodic_axis = crystal.pbc.argmax()
        repeats[first_periodic_axis] = 2
        versions["supercell"] = rounded(crystal.repeat(repeats))
    if crystal.pbc.all():
        versions["other_cell"] = with_cell(crystal, OTHER_CELL @ cell[[1, 2, 0]])
    return versions


def _pbc_name(pbc: Sequence[bool]) -> str:
    """Such as pbc_TTF, for a slab."""
    letters = {True: "T", False: "F"}
    return "pbc_" + "".join(letters[is_periodic] for is_periodic in pbc)


def _compare(setup: AuditSetup, cells: EquivalentCells) -> Disagreement | None:
    """None if one of the two has no label."""
    names = list(cells.probes)
    labels = setup.potential.all_of(names)
    if labels is None:
        return None
    first, second = labels
    first_size, second_size = map(len, cells.probes.values())
    allowance = LATTICE_SUM_ERROR
    if cells.has_vacuum:
        allowance = ACROSS_VACUUM

    energy_error = abs(first.energy / first_size - second.energy / second_size)
    if energy_error > max(MARGIN * setup.energy_noise(names) / first_size, allowance):
        return Disagreement(energy_error, "energy", f"{energy_error:.2g} eV an atom")

    if first.forces is not None and second.forces is not None:
        expected = np.tile(first.forces, (second_size // first_size, 1))
        force_error = np.abs(expected - second.forces).max()
        noise = MARGIN * (setup.force_noise(first.forces) + allowance)
        if force_error > noise + TOLERANCE * np.abs(first.forces).max():
            return Disagreement(energy_error, "forces", f"up to {force_error:.2g} eV/Å")

    # Vacuum changes the volume, and with it the stress.
    if first.stress is not None and second.stress is not None and not cells.has_vacuum:
        stress_error = np.abs(first.stress - second.stress).max()
        if stress_error > LATTICE_SUM_ERROR + TOLERANCE * np.abs(first.stress).max():
            return Disagreement(energy_error, "stress", f"up to {stress_error:.2g} eV/Å³")
    return Disagreement(energy_error)


def _finding(cells: EquivalentCells, quantity: str, amount: str) -> ProbeFinding:
    names = list(cells.probes)
    text = f"{CHANGES[cells.change]} changes its {quantity} by {amount}, on {names[0]}."
    kind = Kind.VIOLATION
    if cells.has_vacuum:  # a real interaction may reach across it
        kind = Kind.WARNING
    return ProbeFinding(cells.change, kind, text, names, shows=quantity)


def _with_diagnosis(setup: AuditSetup, finding: ProbeFinding) -> Finding:
    """Name the bug, where two energies are equal that should not be."""
    are_equal = setup.have_equal_energies
    axis = _axis_without_images(setup)
    if finding.key == "short_cell" and are_equal("one_atom_cell", "one_atom"):
        key = "own_images"
        diagnosis = "An atom does not feel its own periodic images."
    elif finding.key in ("short_cell", "other_cell") and axis is not None:
        key = "missing_images"
        diagnosis = f"It misses the periodic images along cell vector {axis + 1}."
    elif finding.key == "directions" and are_equal("pbc_FFF", "triclinic"):
        key = "pbc_ignored"
        diagnosis = "It ignores pbc, and takes every cell for periodic."
    elif finding.key == "directions" and are_equal("pbc_TTF", "pbc_FFF_vacuum"):
        key = "slab_as_molecule"
        diagnosis = "It takes a slab or a wire for a molecule."
    else:
        return finding
    return replace(finding, key=key, text=f"{diagnosis} {finding.text}")


def _axis_without_images(setup: AuditSetup) -> int | None:
    """The first cell vector along which added vacuum does not change the crystal's energy."""
    for axis in range(3):
        pbc = [True, True, True]
        pbc[axis] = False
        if setup.have_equal_energies("triclinic", f"{_pbc_name(pbc)}_vacuum"):
            return axis
    return None
