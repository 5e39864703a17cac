"""Whether the stress is the slope of the energy under strain, and if it is not, why."""

from dataclasses import dataclass, replace

import numpy as np
from ase import Atoms
from ase.stress import voigt_6_to_full_3x3_strain

from app.audit.card import Card, Fact
from app.audit.potential.audit_setup import AuditSetup
from app.audit.potential.findings import ProbeFinding
from app.audit.potential.noise import MARGIN
from app.audit.potential.section import NOT_MEASURED, PotentialSection
from app.audit.potential.species import Species
from app.audit.potential.specimens import crystals, triclinic
from app.audit.potential.stress_mistakes import COMPONENTS, Mistakes, mistakes_behind
from app.audit.potential.structures import VACUUM, strained, with_cell
from app.geometry.graph import Array
from app.report.blocks import Block, Finding, Kind, Row, Table, judged
from app.report.wording import listed
from app.subjects.potential import Potential, Probes

STEP = 2e-3  # of the strain
FINER_STEP = 2e-4  # for a component whose first step may have crossed a jump
TOLERANCE = 2e-3  # of the largest component; central differences are no better at this step
KINK_ALLOWANCE = 5  # times the allowance, for an error of no known cause, as kinks give one


@dataclass(frozen=True)
class Component:
    stated: float  # by the potential
    slope: float  # dE/dε over the volume, in eV/Å³
    ok: bool


@dataclass(frozen=True)
class Stress:
    """The section's value.

    Attributes:
        ok: None for a calculator that has no stress.
        error: The largest error of a component, over the largest component.
        cause: "unit", "sign", "voigt_order", "shear", "left_handed", "slab" or "unknown". Of
            several mistakes it is the first.
        cells: For each cell that was tried, whether its stress is right.
        components: Those of the first wrong cell, by their names.
    """

    ok: bool | None
    error: float | None = None
    cause: str | None = None
    cells: dict[str, bool] | None = None
    components: dict[str, Component] | None = None


@dataclass(frozen=True)
class StressComparison:
    """The stress of one cell, beside what it should be.

    Attributes:
        stated: The potential's stress `[6]` in Voigt order, which should be in eV/Å³.
        slope: dE/dε over the volume `[6]`, by central differences, in eV/Å³.
        allowance: By how much a component may differ, in eV/Å³.
        volume: In Å³.
    """

    stated: Array
    slope: Array
    allowance: float
    volume: float

    def fits(self, stress: Array) -> bool:
        return bool(np.abs(stress - self.slope).max() <= self.allowance)

    def mistakes(self) -> Mistakes:
        return mistakes_behind(self.stated, self.slope, self.allowance, self.volume)

    def components(self) -> dict[str, Component]:
        components = {}
        for name, stated, slope in zip(COMPONENTS, self.stated, self.slope, strict=True):
            is_right = bool(abs(stated - slope) <= self.allowance)
            components[name] = Component(float(stated), float(slope), is_right)
        return components

    @property
    def relative_error(self) -> float:
        size = max(np.abs(self.slope).max(), self.allowance)
        return float(np.abs(self.stated - self.slope).max() / size)


def probes(species: Species) -> Probes:
    cells = _cells(species)
    structures = dict(cells)
    for name, atoms in cells.items():
        for component in range(6):
            structures |= _strained_both_ways(name, atoms, component, STEP)
    crystal = cells["triclinic"]
    structures["left_handed"] = with_cell(crystal, crystal.cell[[1, 0, 2]])
    return structures


def measure(setup: AuditSetup, earlier: Card) -> tuple[Stress, list[Finding]]:
    comparisons = {}
    for name in (*_cells(setup.species), "left_handed"):
        comparison = _compare(setup, name)
        if comparison is not None:
            comparisons[name] = comparison
    if not comparisons:
        return Stress(None), []

    error = max(comparison.relative_error for comparison in comparisons.values())
    is_right = {name: _is_right(comparison) for name, comparison in comparisons.items()}
    wrong_cells = [name for name in comparisons if not is_right[name]]
    if not wrong_cells:
        return Stress(True, error, None, is_right), []

    name = wrong_cells[0]
    cause, text = _diagnosis(name, comparisons[name])
    key = f"stress_{cause}"
    if cause == "unknown":
        key = "stress"
    names = [name]
    if name == "left_handed":
        names = ["triclinic", name]
    stress = Stress(False, error, cause, is_right, comparisons[name].components())
    finding = ProbeFinding(
        key, Kind.VIOLATION, text, names, shows="stress", evidence=blocks(stress)
    )
    return stress, [finding]


def facts(stress: Stress) -> list[Fact]:
    text = {True: "ok", False: f"FAILS ({stress.cause})", None: NOT_MEASURED}[stress.ok]
    return [("Stress", judged(text.replace("_", " "), stress.ok))]


def blocks(stress: Stress) -> list[Block]:
    """The six components of a wrong stress, beside what they should be."""
    if stress.components is None:
        return []
    rows: list[Row] = []
    for name, component in stress.components.items():
        ratio = "none"
        if component.slope:
            ratio = f"{component.stated / component.slope:.3g}"
        stated = judged(f"{component.stated:.4g}", component.ok)
        rows.append([name, stated, f"{component.slope:.4g}", ratio])
    return [Table(["Component", "its stress", "slope of its energy (eV/Å³)", "ratio"], rows)]


SECTION = PotentialSection("stress", Stress, measure, facts, blocks, probes=probes)


def _cells(species: Species) -> Probes:
    crystal = triclinic(species)
    tall_cell = crystal.cell.array.copy()
    tall_cell[2, 2] += 2 * VACUUM
    slab = with_cell(crystal, tall_cell, pbc=(True, True, False))
    return crystals(species) | {"slab": slab}


def _strained_both_ways(name: str, atoms: Atoms, component: int, step: float) -> Probes:
    unit_strain = voigt_6_to_full_3x3_strain(np.eye(6)[component]) - np.eye(3)
    structures = {}
    for size in (-step, step):
        structures[f"{name}_{COMPONENTS[component]}_{size:+g}"] = strained(
            atoms, size * unit_strain
        )
    return structures


def _slope(potential: Potential, name: str, component: int, step: float) -> float:
    """One component of dE/dε over the volume, in eV/Å³. NaN if an energy is missing."""
    atoms = potential.probes[name]
    both_ways = _strained_both_ways(name, atoms, component, step)
    behind, ahead = [potential.ask(probe, structure) for probe, structure in both_ways.items()]
    if behind is None or ahead is None:
        return np.nan
    return (ahead.energy - behind.energy) / (2 * step * atoms.get_volume())


def _compare(setup: AuditSetup, name: str) -> StressComparison | None:
    """None if the stress or an energy is missing."""
    potential = setup.potential
    label = potential.label(name)
    if label is None or label.stress is None:
        return None
    crystal = name
    if name == "left_handed":  # it is the triclinic crystal, with two cell vectors swapped
        crystal = "triclinic"
    slopes = np.array([_slope(potential, crystal, component, STEP) for component in range(6)])
    if np.isnan(slopes).any():
        return None

    volume = potential.probes[crystal].get_volume()
    noise = MARGIN * setup.energy_noise([name]) / (STEP * volume)
    allowance = noise + TOLERANCE * np.abs(slopes).max()
    for component in np.flatnonzero(np.abs(label.stress - slopes) > allowance).tolist():
        finer_slope = _slope(potential, crystal, component, FINER_STEP)
        if abs(finer_slope - label.stress[component]) <= allowance:
            slopes[component] = finer_slope
    return StressComparison(label.stress, slopes, allowance, volume)


def _is_right(comparison: StressComparison) -> bool:
    if comparison.fits(comparison.stated):
        return True
    lenient = replace(comparison, allowance=KINK_ALLOWANCE * comparison.allowance)
    if not lenient.fits(comparison.stated):
        return False
    mistakes = comparison.mistakes()
    return not mistakes or "shear" in mistakes  # a factor fits so small a shear by chance


def _diagnosis(name: str, comparison: StressComparison) -> tuple[str, str]:
    """The cause of a wrong stress and a sentence on it."""
    stated = comparison.stated
    slope = comparison.slope
    factor = float(stated @ slope / (slope @ slope or 1))  # by least squares
    is_a_multiple = factor != 0 and comparison.fits(stated / factor)

    if name == "left_handed" and comparison.fits(-stated):
        return "left_handed", (
            "In a left-handed cell its stress has the opposite sign, as from a signed volume. A "
            "relaxation of such a cell runs the wrong way."
        )
    if name == "slab":
        how = "not"
        if is_a_multiple:
            how = f"{factor:.3g} times"
        text = f"For a slab its stress is {how} the slope of its energy over the cell's volume."
        return "slab", text
    mistakes = comparison.mistakes()
    if mistakes:
        return next(iter(mistakes)), " ".join(mistakes.values())

    if is_a_multiple:
        how = f"it is {factor:.3g} times as large"
    else:
        wrong = []
        for axes, component in comparison.components().items():
            if not component.ok:
                wrong.append(f"{axes} is {component.stated:.3g} for {component.slope:.3g}")
        how = f"{listed(wrong)} eV/Å³"
    return "unknown", f"On {name}, its stress is not the slope of its energy: {how}."
