"""What two atoms show: the cutoff, jumps in the energy, and the wall at short range."""

from dataclasses import dataclass

import numpy as np
from ase import Atoms
from ase.data import atomic_numbers, covalent_radii
from numpy.lib.stride_tricks import sliding_window_view

from app.experiments.potential.noise import MARGIN
from app.experiments.potential.section import WARNING, Bench, Check, Finding
from app.experiments.potential.species import Species, boxed
from app.geometry.graph import Array

SPACING = 0.1  # Å
EVEN = np.arange(2, 81) * SPACING
DISTANCES = np.append(EVEN, [8.5, 9, 10, 12, 20]).round(1)
OUTSIDE = 1e-3  # Å added to each, so that an atom at a round cutoff is outside it
COLLAPSED = 0.1  # of the barrier; a wall that falls back this low is none
SMOOTH_FROM = 0.6  # Å
LEAST_JUMP, LEAST_FORCE, LEAST_HOLE = 1e-6, 1e-8, 0.1  # eV, eV/Å, eV


@dataclass(frozen=True)
class Curve:
    """Over `DISTANCES`, with NaN where a probe has no label."""

    names: list[str]
    energies: Array
    pushes: Array  # the force that drives the atoms apart


@dataclass(frozen=True)
class Repulsion:
    """Energies are in eV above that of the separate atoms."""

    ok: bool | None
    fault: str | None = None  # "hole" or "no wall"
    bond: float | None = None  # the lowest energy at an ordinary distance
    barrier: float | None = None  # the highest on the way in
    wall: float | None = None  # the lowest where the atoms all but coincide


def probes(species: Species) -> dict[str, Atoms]:
    return {
        _name(symbol, distance): boxed(
            [atomic_numbers[symbol]] * 2, [(0, 0, 0), (0, 0, distance + OUTSIDE)]
        )
        for symbol in species.symbols
        for distance in DISTANCES
    }


def curves(bench: Bench) -> dict[str, Curve]:
    found = {}
    for symbol in bench.species.symbols:
        names = [_name(symbol, distance) for distance in DISTANCES]
        forces = [getattr(bench.potential.label(name), "forces", None) for name in names]
        pushes = np.array(
            [np.nan if one is None else (one[1, 2] - one[0, 2]) / 2 for one in forces]
        )
        found[symbol] = Curve(names, bench.potential.energies(names), pushes)
    return found


def above_separate(energies: Array) -> Array:
    """From the farthest distance that has an energy."""
    known = energies[np.isfinite(energies)]
    return energies - known[-1] if len(known) else energies


def cutoff(bench: Bench, curve: Curve) -> float | None:
    """The distance from which the atoms feel nothing; infinite if the probes end before it."""
    known = np.flatnonzero(np.isfinite(curve.energies))
    if len(known) < len(DISTANCES) / 2:
        return None
    noise = bench.noise.at(curve.energies[known[-1:]])
    is_felt = np.abs(above_separate(curve.energies)) > max(MARGIN * noise, LEAST_FORCE / 10)
    is_felt |= np.abs(curve.pushes) > LEAST_FORCE + MARGIN * np.nan_to_num(abs(curve.pushes[-1]))
    if not is_felt.any():
        return None
    beyond = known[known > np.flatnonzero(is_felt)[-1]]
    return float(DISTANCES[beyond[0]]) if len(beyond) > 1 else np.inf


def smoothness(bench: Bench, found: dict[str, Curve]) -> tuple[Check, list[Finding]]:
    jumps = {symbol: _jumps(bench, curve) for symbol, curve in found.items()}
    jumps = {symbol: sizes for symbol, sizes in jumps.items() if np.isfinite(sizes).any()}
    if not jumps:
        return Check(None, None), []
    symbol = max(jumps, key=lambda symbol: np.nanmax(jumps[symbol]))
    at = int(np.nanargmax(jumps[symbol]))
    if not (size := float(jumps[symbol][at])):
        return Check(True, 0.0), []
    text = f"The energy of {symbol}2 jumps by {size:.1e} eV"
    text += f" between {EVEN[at]:.1f} and {EVEN[at + 1]:.1f} Å."
    return Check(False, size), [
        Finding("smoothness", WARNING, text, found[symbol].names[at : at + 2])
    ]


def repulsion(bench: Bench, symbol: str, curve: Curve) -> tuple[Repulsion, list[Finding]]:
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
    finding = Finding(f"repulsion_{symbol}", WARNING, text, curve.names[: max(at_bond, at + 5) + 1])
    return Repulsion(False, fault, bond, barrier, wall), [finding]


def _jumps(bench: Bench, curve: Curve) -> Array:
    """For each step of the even distances, the jump in it, or zero, or NaN where that is unknown.

    A step has a jump if its change of energy stands out from the two steps on each side, and also
    from what the nearby forces would do. So neither wrong forces nor a narrow feature count as one.
    """
    energies, pushes = curve.energies[: len(EVEN)], curve.pushes[: len(EVEN)]
    steps = sliding_window_view(np.diff(energies), 5)
    own, others = steps[:, 2], steps[:, [0, 1, 3, 4]]
    worked = sliding_window_view(-SPACING * pushes, 4)[1:-1]
    noise = np.array(
        [bench.noise.at(np.nan_to_num(energies[i : i + 2])) for i in range(2, len(own) + 2)]
    )
    least = np.maximum(MARGIN * noise, LEAST_JUMP)
    stands_out = _beyond(own, others) > least
    stands_out &= ~(_beyond(own, worked) <= least) & (EVEN[2:-3] >= SMOOTH_FROM)
    sizes = np.abs(own - others[:, 1:3].mean(axis=1)) * stands_out
    return np.pad(sizes, 2, constant_values=np.nan)


def _beyond(values: Array, rows: Array) -> Array:
    """How far each value lies outside its row's range, widened by half on each side."""
    low, high = rows.min(axis=1), rows.max(axis=1)
    return np.abs(values - (low + high) / 2) - (high - low)


def _name(symbol: str, distance: float) -> str:
    return f"dimer_{symbol}_{distance:.1f}"
