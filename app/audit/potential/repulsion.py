"""Whether two atoms meet a wall at short range, or fall into a hole.

A *hole* is a place inside half the bond length that lies below the bond. There is *no wall* if the
energy rises on the way in and then falls back, or never rises.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar

from app.audit.card import Card, Fact
from app.audit.potential.audit_setup import AuditSetup
from app.audit.potential.dimers import (
    DISTANCES,
    SPACING,
    DimerCurve,
    dimer_curves,
    dimer_line,
    formula,
)
from app.audit.potential.findings import VISITED, ProbeFinding, region_behind, who_gets_there
from app.audit.potential.lines import ProbeLine
from app.audit.potential.section import NOT_MEASURED, PotentialSection
from app.geometry.graph import Array
from app.report.blocks import Finding, Kind, judged
from app.report.wording import listed

HOLE = "hole"
NO_WALL = "no wall"
SHORT = 0.5  # of the usual bond length; no real bond is shorter
COINCIDENT = 0.3  # of that length, within which the atoms all but coincide
COINCIDENT_LIMITS = (DISTANCES[0], DISTANCES[3])  # the probes at about 0.2 and 0.5 Å
COLLAPSED = 0.1  # of the barrier; a wall that falls back this low is none
LEAST_HOLE = 0.1  # eV below the bond, a few kT at room temperature
MOST_LISTED = 3  # findings of one fault behind high barriers; more are merged into one
NO_ANSWER = 1e30  # eV, which keeps a minimiser away from a structure without a label


@dataclass(frozen=True)
class Repulsion:
    """One dimer at short range. Energies are in eV above that of the separate atoms.

    Attributes:
        ok: None if the curve has no labels there.
        fault: `HOLE` or `NO_WALL`.
        bond: The lowest energy at an ordinary distance.
        barrier: The highest energy on the way in.
        wall: The lowest energy where the atoms all but coincide.
        lowest: The energy at the fault.
        distance: That of the fault, in Å.
    """

    ok: bool | None
    fault: str | None = None
    bond: float | None = None
    barrier: float | None = None
    wall: float | None = None
    lowest: float | None = None
    distance: float | None = None


class CurvePoint(NamedTuple):
    """These sort by their energy."""

    energy: float  # eV above the separate atoms
    distance: float  # Å


def measure(setup: AuditSetup, earlier: Card) -> tuple[dict[str, Repulsion], list[Finding]]:
    """By the pair of elements."""
    walls = {}
    finding_by_pair = {}
    for pair, curve in dimer_curves(setup).items():
        walls[pair], finding = _judge(setup, pair, curve)
        if finding is not None:
            finding_by_pair[pair] = finding
    findings = []
    for fault in (HOLE, NO_WALL):
        pairs = [pair for pair in walls if walls[pair].fault == fault]
        pairs.sort(key=lambda pair: walls[pair].barrier or 0)
        findings += _merged({pair: finding_by_pair[pair] for pair in pairs})
    return walls, findings


def facts(walls: dict[str, Repulsion]) -> list[Fact]:
    rows: list[Fact] = []
    for pair, wall in walls.items():
        text = wall.fault or NOT_MEASURED
        if wall.ok:
            text = "ok"
        rows.append((f"Wall of {formula(pair)}", judged(text, wall.ok)))
    return rows


SECTION = PotentialSection("repulsion", dict[str, Repulsion], measure, facts)


def _merged(finding_by_pair: dict[str, ProbeFinding]) -> list[Finding]:
    """Many faults that simulations do not reach make one finding, that of the first."""
    findings = dict(finding_by_pair)
    extreme = [pair for pair, finding in findings.items() if finding.region != VISITED]
    if len(extreme) > MOST_LISTED:
        first, *further = extreme
        formulas = listed([formula(pair) for pair in further])
        text = f"{findings[first].text} The same holds for {formulas}."
        findings[first] = replace(findings[first], text=text)
        for pair in further:
            del findings[pair]
    return list(findings.values())


def _judge(
    setup: AuditSetup, pair: str, curve: DimerCurve
) -> tuple[Repulsion, ProbeFinding | None]:
    numbers = setup.species.pairs[pair]
    bond_length = setup.species.bond_length(*numbers)
    energies = curve.interaction
    is_short = np.less_equal(DISTANCES, SHORT * bond_length)
    coincident_within = np.clip(COINCIDENT * bond_length, *COINCIDENT_LIMITS)
    bond_index = _lowest_among(energies, ~is_short)
    wall_index = _lowest_among(energies, np.less_equal(DISTANCES, coincident_within))
    if bond_index is None or wall_index is None:
        return Repulsion(None), None
    bond = float(energies[bond_index])
    wall = float(energies[wall_index])
    line = dimer_line(pair, numbers)
    separate_atoms = curve.energies[bond_index] - bond

    # The lowest point at short range may lie between two probes.
    candidates = []
    for index in np.flatnonzero(is_short & np.isfinite(energies)).tolist():
        candidates.append(CurvePoint(energies[index], DISTANCES[index]))
    for index in _dips(energies, is_short)[-2:]:
        candidates.append(_extremum(setup, line, DISTANCES[index], separate_atoms, sign=1))
    lowest = min(candidates)
    fault = HOLE
    if lowest.energy >= bond - LEAST_HOLE:
        fault = NO_WALL
        lowest = CurvePoint(wall, DISTANCES[wall_index])

    top_index = int(np.nanargmax(np.where(lowest.distance <= DISTANCES, energies, np.nan)))
    barrier = float(energies[top_index])
    if fault == NO_WALL and (wall > COLLAPSED * barrier or _steepens(energies, bond_index)):
        return Repulsion(True, None, bond, barrier, wall), None
    if is_short[top_index]:
        top = _extremum(setup, line, DISTANCES[top_index], separate_atoms, sign=-1)
        barrier = max(barrier, top.energy)

    at_fault = line.probe_name(lowest.distance)
    at_bond = curve.names[bond_index]
    text = _describe(pair, fault, lowest, bond)
    reference_gap = setup.reference_gap(at_bond, at_fault)
    if setup.reference is not None and reference_gap:
        text += f"; {setup.reference.name} puts it {reference_gap:,.0f} eV above the bond"
    if barrier > 1:
        text += f". The barrier on the way in is {barrier:,.0f} eV"
    region = region_behind(barrier / 2)  # for each of the two atoms
    text += f". {who_gets_there(region)}"
    kind = Kind.WARNING
    if fault == HOLE and region == VISITED:
        kind = Kind.VIOLATION
    way_in = [at_fault, *curve.names[: bond_index + 1]]
    finding = ProbeFinding(
        f"repulsion_{pair}", kind, text, way_in, worst=[at_fault, at_bond], region=region
    )
    value = Repulsion(
        False, fault, bond, barrier, wall, float(lowest.energy), float(lowest.distance)
    )
    return value, finding


def _lowest_among(energies: Array, is_candidate: Array) -> int | None:
    """The index of the lowest of those energies. None if all are NaN."""
    candidates = np.where(is_candidate, energies, np.nan)
    if np.isnan(candidates).all():
        return None
    return int(np.nanargmin(candidates))


def _dips(energies: Array, is_short: Array) -> list[int]:
    """The indices of the local minima at short range, from the innermost."""
    dips = []
    for index in np.flatnonzero(is_short[:-1]).tolist():
        rises_outwards = energies[index + 1] > energies[index]
        falls_inwards = index > 0 and energies[index - 1] < energies[index]
        if rises_outwards and not falls_inwards:
            dips.append(index)
    return dips


def _steepens(energies: Array, bond_index: int) -> bool:
    """Whether the curve climbs ever faster at its four innermost points, to its highest."""
    innermost = energies[:4]
    climbs = (np.diff(innermost) < 0).all()
    is_convex = (np.diff(innermost, 2) > 0).all()
    return bool(climbs and is_convex and energies[0] >= energies[:bond_index].max())


def _extremum(
    setup: AuditSetup, line: ProbeLine, near: float, separate_atoms: float, sign: int
) -> CurvePoint:
    """The minimum, or with `sign` -1 the maximum, within one spacing of the distance `near`."""

    def objective(distance: float) -> float:
        energy = line.values(setup, [distance]).item() - separate_atoms
        return float(np.nan_to_num(sign * energy, nan=NO_ANSWER))

    bounds = (near - SPACING, near + SPACING)
    effort = {"xatol": 2e-3, "maxiter": 12}
    optimum = minimize_scalar(objective, bounds=bounds, method="bounded", options=effort)
    between_probes = CurvePoint(float(optimum.fun), float(optimum.x))
    at_the_probe = CurvePoint(objective(near), near)
    best = min(between_probes, at_the_probe)
    return CurvePoint(sign * best.energy, best.distance)


def _describe(pair: str, fault: str, lowest: CurvePoint, bond: float) -> str:
    what = {HOLE: "a hole", NO_WALL: "no wall"}[fault]
    energy = f"{lowest.energy:,.0f}"
    if abs(lowest.energy) < 100:
        energy = f"{lowest.energy:.1f}"
    return (
        f"{formula(pair)} has {what}: at {lowest.distance:.2g} Å its energy is {energy} eV, "
        f"from 0 for separate atoms and {bond:.1f} at best for a bond"
    )
