"""Whether two atoms meet a wall at short range, or fall into a hole."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize_scalar

from app.audit.card import Card, Fact, Section
from app.audit.potential.bench import NOT_MEASURED, VISITED, Bench, ProbeFinding, region
from app.audit.potential.dimers import (
    DISTANCES,
    SPACING,
    Curve,
    above_separate,
    curves,
    formula,
    line,
)
from app.audit.potential.lines import Line
from app.audit.potential.species import bond_length
from app.report.blocks import Finding, Kind, judged
from app.report.wording import listed

COLLAPSED = 0.1  # of the barrier; a wall that falls back this low is none
LEAST_HOLE = 0.1  # eV


@dataclass(frozen=True)
class Repulsion:
    """Energies are in eV above that of the separate atoms."""

    ok: bool | None
    fault: str | None = None  # "hole" or "no wall"
    bond: float | None = None  # the lowest energy at an ordinary distance
    barrier: float | None = None  # the highest on the way in
    wall: float | None = None  # the lowest where the atoms all but coincide
    lowest: float | None = None  # at the fault
    distance: float | None = None  # of the fault, in Å


def measure(bench: Bench, earlier: Card) -> tuple[dict[str, Repulsion], list[Finding]]:
    walls, findings = {}, []
    for symbol, curve in curves(bench).items():
        walls[symbol], found = _wall(bench, symbol, curve)
        findings += found
    return walls, [
        one for fault in ("hole", "no wall") for one in _in_brief(fault, walls, findings)
    ]


def _in_brief(
    fault: str, walls: dict[str, Repulsion], findings: list[ProbeFinding]
) -> list[Finding]:
    """Many faults of one kind behind high barriers make one finding, on the lowest barrier."""
    by_pair = {one.key.removeprefix("repulsion_"): one for one in findings}
    pairs = sorted(
        (p for p in by_pair if walls[p].fault == fault), key=lambda p: walls[p].barrier or 0
    )
    extreme = [pair for pair in pairs if by_pair[pair].region != VISITED]
    if len(extreme) > 3:
        first, others = by_pair[extreme[0]], listed(list(map(formula, extreme[1:])))
        by_pair[extreme[0]] = replace(first, text=f"{first.text} The same holds for {others}.")
        pairs = [pair for pair in pairs if pair not in extreme[1:]]
    return [by_pair[pair] for pair in pairs]


def facts(walls: dict[str, Repulsion]) -> list[Fact]:
    return [
        (
            f"Wall of {formula(symbol)}",
            judged(wall.fault or ("ok" if wall.ok else NOT_MEASURED), wall.ok),
        )
        for symbol, wall in walls.items()
    ]


SECTION = Section("repulsion", dict[str, Repulsion], measure, facts)


def _wall(bench: Bench, pair: str, curve: Curve) -> tuple[Repulsion, list[ProbeFinding]]:
    energies, covalent = above_separate(curve.energies), bond_length(*bench.species.pairs[pair])
    is_short = 0.5 * covalent >= DISTANCES
    zones = ~is_short, is_short, np.clip(0.3 * covalent, 0.2, 0.5) >= DISTANCES
    bonded, short, closest = (np.where(zone, energies, np.nan) for zone in zones)
    if np.isnan(bonded).all() or np.isnan(closest).all():
        return Repulsion(None), []
    at_bond, bond, wall = (
        int(np.nanargmin(bonded)),
        float(np.nanmin(bonded)),
        float(np.nanmin(closest)),
    )
    dimer, zero = line(pair, bench.species.pairs[pair]), curve.energies[at_bond] - bond
    dips = [
        i
        for i in np.flatnonzero(is_short[:-1] & (np.diff(energies) > 0)).tolist()
        if not energies[i] > energies[max(i - 1, 0)]
    ]
    lowest: list[tuple[float, float]] = [
        (energies[i], DISTANCES[i]) for i in np.flatnonzero(np.isfinite(short))
    ]
    lowest += [_extreme(bench, dimer, DISTANCES[i], zero, 1) for i in dips[-2:]]
    energy, distance = min(lowest)
    if not (is_hole := energy < bond - LEAST_HOLE):
        energy, distance = wall, DISTANCES[np.nanargmin(closest)]
    top = int(np.nanargmax(np.where(distance <= DISTANCES, energies, np.nan)))
    barrier = float(energies[top])
    steepens = (np.diff(energies[:4]) < 0).all() and (np.diff(energies[:4], 2) > 0).all()
    if not is_hole and (
        wall > COLLAPSED * barrier or (steepens and energies[0] >= energies[:at_bond].max())
    ):
        return Repulsion(True, None, bond, barrier, wall), []
    if is_short[top]:
        barrier = max(barrier, _extreme(bench, dimer, DISTANCES[top], zero, -1)[0])
    fault, inside = "hole" if is_hole else "no wall", dimer.probe(distance)
    text = (
        f"{formula(pair)} has {'a hole' if is_hole else fault}: at {distance:.2g} Å its energy is "
        f"{energy:,.{int(abs(energy) < 100)}f} eV, from 0 for separate atoms and {bond:.1f} "
        "at best for a bond"
    )
    if bench.reference and (real := bench.reference_gap(curve.names[at_bond], inside)):
        text += f"; {bench.reference.name} puts it {real:,.0f} eV above the bond"
    text += f". The barrier on the way in is {barrier:,.0f} eV." if barrier > 1 else "."
    where, sentence = region(barrier / 2)
    kind = Kind.VIOLATION if is_hole and where == VISITED else Kind.WARNING
    way_in, worst = [inside, *curve.names[: at_bond + 1]], [inside, curve.names[at_bond]]
    finding = ProbeFinding(
        f"repulsion_{pair}", kind, f"{text} {sentence}", way_in, worst, region=where
    )
    return Repulsion(False, fault, bond, barrier, wall, float(energy), float(distance)), [finding]


def _extreme(bench: Bench, dimer: Line, near: float, zero: float, sign: int) -> tuple[float, float]:
    """The energy and the distance of a minimum, or with `sign` -1 a maximum, between the probes."""

    def signed(distance: float) -> float:
        return float(
            np.nan_to_num(sign * (dimer.values(bench, [distance]).item() - zero), nan=1e30)
        )

    span, effort = (near - SPACING, near + SPACING), {"xatol": 2e-3, "maxiter": 12}
    found = minimize_scalar(signed, bounds=span, method="bounded", options=effort)
    value, distance = min((float(found.fun), float(found.x)), (signed(near), near))
    return sign * value, distance
