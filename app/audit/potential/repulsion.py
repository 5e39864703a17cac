"""Whether two atoms meet a wall at short range, or fall into a hole."""

from dataclasses import dataclass

import numpy as np
from ase.data import atomic_numbers, covalent_radii

from app.audit.card import Card, Fact, Section
from app.audit.potential.bench import NOT_MEASURED, Bench, ProbeFinding
from app.audit.potential.dimers import DISTANCES, Curve, above_separate, curves
from app.report.blocks import Finding, Kind, judged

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


def measure(bench: Bench, earlier: Card) -> tuple[dict[str, Repulsion], list[Finding]]:
    walls, findings = {}, []
    for symbol, curve in curves(bench).items():
        walls[symbol], found = _wall(bench, symbol, curve)
        findings += found
    return walls, findings


def facts(walls: dict[str, Repulsion]) -> list[Fact]:
    return [
        (f"Wall of {symbol}2", judged(wall.fault or ("ok" if wall.ok else NOT_MEASURED), wall.ok))
        for symbol, wall in walls.items()
    ]


SECTION = Section("repulsion", dict[str, Repulsion], measure, facts)


def _wall(bench: Bench, symbol: str, curve: Curve) -> tuple[Repulsion, list[Finding]]:
    energies, covalent = above_separate(curve.energies), 2 * covalent_radii[atomic_numbers[symbol]]
    is_short = min(0.5 * covalent, 0.8) >= DISTANCES
    zones = ~is_short, is_short, np.clip(0.3 * covalent, 0.2, 0.5) >= DISTANCES
    bonded, short, closest = (np.where(zone, energies, np.nan) for zone in zones)
    if np.isnan(bonded).all() or np.isnan(closest).all():
        return Repulsion(None), []
    at_bond, bond, wall = (
        int(np.nanargmin(bonded)),
        float(np.nanmin(bonded)),
        float(np.nanmin(closest)),
    )
    is_hole = np.nanmin(short) < bond - LEAST_HOLE
    at = int(np.nanargmin(short if is_hole else closest))
    barrier = float(np.nanmax(energies[at:]))
    if not is_hole and wall > COLLAPSED * barrier:
        return Repulsion(True, None, bond, barrier, wall), []
    fault, energy = "hole" if is_hole else "no wall", energies[at]
    text = (
        f"{symbol}2 has {'a hole' if is_hole else fault}: at {DISTANCES[at]:g} Å its energy is "
        f"{energy:,.{int(abs(energy) < 100)}f} eV, from 0 for separate atoms and {bond:.1f} "
        "at best for a bond"
    )
    if bench.reference and (real := bench.reference_gap(curve.names[at_bond], curve.names[at])):
        text += f"; {bench.reference.name} puts it {real:,.0f} eV above the bond"
    text += f". The barrier on the way in is {barrier:,.0f} eV." if barrier > 1 else "."
    way_in, worst = curve.names[: max(at_bond, at + 5) + 1], [curve.names[i] for i in (at, at_bond)]
    finding = ProbeFinding(f"repulsion_{symbol}", Kind.WARNING, text, way_in, worst)
    return Repulsion(False, fault, bond, barrier, wall), [finding]
