"""Whether the energy of two atoms jumps, as it does at a hard cutoff."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from app.audit.card import Card, Fact, Section
from app.audit.potential.bench import Bench, Check, ProbeFinding
from app.audit.potential.dimers import EVEN, SPACING, Curve, curves
from app.audit.potential.noise import MARGIN
from app.geometry.graph import Array
from app.report.blocks import Finding, Kind

SMOOTH_FROM = 0.6  # Å
LEAST_JUMP = 1e-6  # eV


def measure(bench: Bench, earlier: Card) -> tuple[Check, list[Finding]]:
    found = curves(bench)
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
        ProbeFinding("smoothness", Kind.WARNING, text, found[symbol].names[at : at + 2])
    ]


def facts(check: Check) -> list[Fact]:
    return [check.fact("Smoothness")]


SECTION = Section("smoothness", Check, measure, facts)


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
