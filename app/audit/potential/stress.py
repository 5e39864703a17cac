"""Whether a potential's stress is the slope of its energy under strain, and if not, why."""

from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np
from ase import Atoms, units
from ase.stress import voigt_6_to_full_3x3_strain

from app.audit.card import Card, Fact, Section
from app.audit.potential.bench import NOT_MEASURED, Bench, ProbeFinding
from app.audit.potential.noise import MARGIN
from app.audit.potential.species import VACUUM, Species, strained
from app.audit.potential.specimens import crystals, rewritten
from app.geometry.graph import Array
from app.report.blocks import Finding, Kind, judged

STEP, FINER = 2e-3, 2e-4  # of the strain; the second is for a step that may have crossed a jump
AGREE, KINKS = 2e-3, 5  # of the largest component; times that, for a miss of no known cause
COMPONENTS = ("xx", "yy", "zz", "yz", "xz", "xy")
UNITS = {"GPa": 1 / units.GPa, "kbar": 10 / units.GPa, "bar": 1 / units.bar}
UNITS |= {"Hartree/bohr³": units.Bohr**3 / units.Hartree}


@dataclass(frozen=True)
class Stress:
    """`ok` is None for a calculator that has no stress."""

    ok: bool | None
    error: float | None = None  # the largest miss, over the largest component
    cause: str | None = None  # "unit", "sign", "voigt_order", "left_handed", "slab" or "unknown"
    cells: dict[str, bool] | None = None


@dataclass(frozen=True)
class Trial:
    given: Array
    slope: Array
    allowance: float
    volume: float

    def fits(self, stress: Array) -> bool:
        return bool(np.abs(stress - self.slope).max() <= self.allowance)


def cells(species: Species) -> dict[str, Atoms]:
    found = crystals(species)
    crystal = found["triclinic"]
    tall = crystal.cell.array + np.outer([0, 0, 1], [0, 0, 2 * VACUUM])
    return found | {"slab": rewritten(crystal, tall, (True, True, False))}


def probes(species: Species) -> dict[str, Atoms]:
    found = cells(species)
    for name, atoms in list(found.items()):
        found |= {
            key: one for k in range(6) for key, one in _both_ways(name, atoms, k, STEP).items()
        }
    crystal = found["triclinic"]
    return found | {"left_handed": rewritten(crystal, crystal.cell[[1, 0, 2]])}


def measure(bench: Bench, earlier: Card) -> tuple[Stress, list[Finding]]:
    names = {name: name for name in cells(bench.species)} | {"left_handed": "triclinic"}
    tried = {name: _trial(bench, name, like) for name, like in names.items()}
    if not (trials := {name: trial for name, trial in tried.items() if trial}):
        return Stress(None), []
    agrees = {name: _agrees(trial) for name, trial in trials.items()}
    error = max(
        np.abs(t.given - t.slope).max() / max(np.abs(t.slope).max(), t.allowance)
        for t in trials.values()
    )
    if all(agrees.values()):
        return Stress(True, float(error), None, agrees), []
    name = next(name for name in trials if not agrees[name])
    cause, text = _diagnosis(name, trials[name])
    behind = ["triclinic", name] if name == "left_handed" else [name]
    key = "stress" if cause == "unknown" else f"stress_{cause}"
    return Stress(False, float(error), cause, agrees), [
        ProbeFinding(key, Kind.VIOLATION, text, behind, shows="stress")
    ]


def facts(stress: Stress) -> list[Fact]:
    state = {True: "ok", False: f"FAILS ({stress.cause})", None: NOT_MEASURED}[stress.ok]
    return [("Stress", judged(state.replace("_", " "), stress.ok))]


SECTION = Section("stress", Stress, measure, facts)


def _both_ways(name: str, atoms: Atoms, component: int, step: float) -> dict[str, Atoms]:
    strain = voigt_6_to_full_3x3_strain(np.eye(6)[component]) - np.eye(3)
    return {
        f"{name}_{COMPONENTS[component]}_{size:+g}": strained(atoms, size * strain)
        for size in (-step, step)
    }


def _trial(bench: Bench, name: str, like: str) -> Trial | None:
    """The stress of one probe, against the energies about another of the same crystal."""
    potential, atoms = bench.potential, bench.potential.probes[like]
    if (given := getattr(potential.label(name), "stress", None)) is None:
        return None

    def slope(component: int, step: float) -> float:
        labels = [potential.ask(*one) for one in _both_ways(like, atoms, component, step).items()]
        behind, ahead = (getattr(label, "energy", np.nan) for label in labels)
        return (ahead - behind) / (2 * step * atoms.get_volume())

    slopes = np.array([slope(component, STEP) for component in range(6)])
    if np.isnan(slopes).any():
        return None
    noise = MARGIN * bench.noise_of([name]) / (STEP * atoms.get_volume())
    allowance = noise + AGREE * np.abs(slopes).max()
    for component in np.flatnonzero(np.abs(given - slopes) > allowance).tolist():
        if abs(slope(component, FINER) - given[component]) <= allowance:
            slopes[component] = slope(component, FINER)
    return Trial(given, slopes, allowance, atoms.get_volume())


def _agrees(trial: Trial) -> bool:
    is_close = replace(trial, allowance=KINKS * trial.allowance).fits(trial.given)
    return trial.fits(trial.given) or (is_close and _diagnosis("", trial)[0] == "unknown")


def _diagnosis(name: str, trial: Trial) -> tuple[str, str]:
    given, slope = trial.given, trial.slope
    factor = float(given @ slope / (slope @ slope or 1))
    is_scaled = bool(factor) and trial.fits(given / factor)
    if name == "left_handed" and trial.fits(-given):
        return name, (
            "In a left-handed cell its stress has the opposite sign, as from a signed volume. A "
            "relaxation of such a cell runs the wrong way."
        )
    if name == "slab":
        how = f"{factor:.3g} times" if is_scaled else "not"
        return (
            name,
            f"For a slab its stress is {how} the slope of its energy over the cell's volume.",
        )
    if trial.fits(-given):
        return "sign", "Its stress has the wrong sign. ASE's is +dE/dε over the volume."
    for unit, size in (UNITS | {"eV, as a virial,": trial.volume}).items():
        if trial.fits(np.sign(factor) * given / size):
            sign = ", and has the wrong sign" if factor < 0 else ""
            return "unit", f"Its stress is in {unit} and not in eV/Å³{sign}."
    order = min(map(list, permutations(range(6))), key=lambda one: np.abs(given[one] - slope).sum())
    if trial.fits(given[order]):
        own = ", ".join(COMPONENTS[k] for k in np.argsort(order))
        text = f"Its stress comes as {own}. ASE's Voigt order is {', '.join(COMPONENTS)}."
        return "voigt_order", text
    worst = int(np.abs(given - slope).argmax())
    how = (
        f"it is {factor:.3g} times as large"
        if is_scaled
        else (f"{COMPONENTS[worst]} is {given[worst]:.3g} eV/Å³, and the slope {slope[worst]:.3g}")
    )
    return "unknown", f"On {name}, its stress is not the slope of its energy: {how}."
