"""The wells of each dimer's curve. A real dimer has one, or two where its states cross.

Few potentials are trained on dimers, and many ripple there. So further wells are a fault only if a
real molecule or crystal, as it is stretched, has more than one too.
"""

from dataclasses import dataclass

import numpy as np
from scipy.signal import find_peaks

from app.audit.card import Card, Fact
from app.audit.potential.audit_setup import AuditSetup
from app.audit.potential.dimers import DISTANCES, DimerCurve, dimer_curves, formula
from app.audit.potential.findings import ACCESSIBLE_ENERGY, VISITED, ProbeFinding
from app.audit.potential.noise import MARGIN
from app.audit.potential.section import NOT_MEASURED, PotentialSection
from app.audit.potential.species import Species
from app.audit.potential.specimens import near_equilibrium
from app.audit.potential.structures import uniformly_strained
from app.report.blocks import Finding, Kind, judged
from app.report.wording import listed, some_of
from app.subjects.potential import Probes

LEAST_DEPTH = 0.025  # eV; kT at room temperature, so a shallower well holds no atom
MOST_WELLS = 2  # of a real dimer
LEAST_ANSWERED = 0.5  # of the distances; gaps in a curve would hide its wells
STRAINS = np.arange(-6, 17) * 0.025


@dataclass(frozen=True)
class Well:
    distance: float  # Å
    depth: float  # eV below the lower of its two rims


def probes(species: Species) -> Probes:
    """The first real structure, under uniform strain."""
    name, atoms = next(iter(near_equilibrium(species).items()))
    return {f"strain_{name}_{strain:.3f}": uniformly_strained(atoms, strain) for strain in STRAINS}


def measure(setup: AuditSetup, earlier: Card) -> tuple[dict[str, list[Well]], list[Finding]]:
    """By the pair of elements."""
    curves = dimer_curves(setup)
    wells_by_pair = {}
    for pair, curve in curves.items():
        if np.isfinite(curve.energies).mean() > LEAST_ANSWERED:
            wells_by_pair[pair] = _wells(setup, curve)
    rippled = [pair for pair, wells in wells_by_pair.items() if len(wells) > 1]
    if not rippled:
        return wells_by_pair, []

    worst, *further = sorted(rippled, key=lambda pair: -len(wells_by_pair[pair]))
    wells = wells_by_pair[worst]
    distances = listed([f"{well.distance:.1f}" for well in wells])
    depths = listed([f"{well.depth:.2g}" for well in wells])
    text = (
        f"{formula(worst)} has {len(wells)} minima, at {distances} Å, {depths} eV deep. "
        "Real dimers have one or two."
    )
    kind = Kind.NOTE
    if len(wells) > MOST_WELLS and _count_wells_under_strain(setup) > 1:
        kind = Kind.WARNING
        structure = next(iter(near_equilibrium(setup.species)))
        text += f" Under strain {structure} has several too, and a relaxation can end in any."
    if further:
        text += f" There is also more than one for {some_of([formula(pair) for pair in further])}."
    names = curves[worst].names
    name_at = dict(zip(DISTANCES.tolist(), names, strict=True))
    bottoms = [name_at[well.distance] for well in wells]
    return wells_by_pair, [ProbeFinding("minima", kind, text, names, bottoms, region=VISITED)]


def facts(wells_by_pair: dict[str, list[Well]]) -> list[Fact]:
    if not wells_by_pair:
        return [("Minima of a dimer", NOT_MEASURED)]
    most = max(len(wells) for wells in wells_by_pair.values())
    is_ok = None  # more wells alone are no fault
    if most <= MOST_WELLS:
        is_ok = True
    return [("Minima of a dimer", judged(f"up to {most}", is_ok))]


SECTION = PotentialSection("minima", dict[str, list[Well]], measure, facts, probes=probes)


def _least_depth(setup: AuditSetup) -> float:
    return max(LEAST_DEPTH, MARGIN * setup.noise.energy)


def _wells(setup: AuditSetup, curve: DimerCurve) -> list[Well]:
    """The wells outside the wall. What lies behind it is for the check of repulsion."""
    is_answered = np.isfinite(curve.energies)
    energies = curve.interaction[is_answered]
    distances = DISTANCES[is_answered]
    wall = np.flatnonzero(energies > 2 * ACCESSIBLE_ENERGY).max(initial=0)  # for two atoms
    bottoms, shapes = find_peaks(-energies[wall:], prominence=_least_depth(setup))
    wells = []
    for bottom, depth in zip(bottoms, shapes["prominences"], strict=True):
        wells.append(Well(float(distances[wall + bottom]), float(depth)))
    return wells


def _count_wells_under_strain(setup: AuditSetup) -> int:
    energies = setup.potential.energies(list(probes(setup.species)))
    bottoms, _ = find_peaks(-energies[np.isfinite(energies)], prominence=_least_depth(setup))
    return len(bottoms)
