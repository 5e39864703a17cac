"""The energy of each two elements' atoms over their distance, and the cutoff that it shows."""

from dataclasses import dataclass

import numpy as np
from ase import Atoms

from app.audit.card import Card, Section
from app.audit.potential.bench import Bench
from app.audit.potential.lines import Line
from app.audit.potential.noise import MARGIN
from app.audit.potential.species import Species, boxed
from app.geometry.graph import Array
from app.report.blocks import Finding

SPACING = 0.1  # Å
EVEN = np.arange(2, 81) * SPACING
DISTANCES = np.append(EVEN, [8.5, 9, 10, 12, 20]).round(1)
OUTSIDE = 1e-3  # Å added to each, so that an atom at a round cutoff is outside it
LEAST_FORCE = 1e-8  # eV/Å


@dataclass(frozen=True)
class Curve:
    """Over `DISTANCES`, with NaN where a probe has no label."""

    names: list[str]
    energies: Array
    pushes: Array  # the force that drives the atoms apart


def line(name: str, numbers: tuple[int, int]) -> Line:
    def dimer(distance: float) -> Atoms:
        return boxed(numbers, [(0, 0, 0), (0, 0, distance + OUTSIDE)])

    return Line(f"dimer_{name}", dimer, EVEN, digits=1)


def formula(name: str) -> str:
    return name if "-" in name else f"{name}2"


def probes(species: Species) -> dict[str, Atoms]:
    lines = (line(*pair) for pair in species.pairs.items())
    return {one.probe(distance): one.build(distance) for one in lines for distance in DISTANCES}


def curves(bench: Bench) -> dict[str, Curve]:
    found = {}
    for pair, numbers in bench.species.pairs.items():
        names = list(map(line(pair, numbers).probe, DISTANCES))
        forces = [getattr(bench.potential.label(name), "forces", None) for name in names]
        pushes = np.array(
            [np.nan if one is None else (one[1, 2] - one[0, 2]) / 2 for one in forces]
        )
        found[pair] = Curve(names, bench.potential.energies(names), pushes)
    return found


def above_separate(energies: Array) -> Array:
    """From the farthest distance that has an energy."""
    known = energies[np.isfinite(energies)]
    return energies - known[-1] if len(known) else energies


def cutoff(bench: Bench, curve: Curve) -> float | None:
    """The distance from which the atoms feel nothing; infinite if the probes end before it."""
    known = np.flatnonzero(np.isfinite(curve.energies))
    if len(known) < len(DISTANCES) / 4:
        return None
    noise = bench.noise.at(curve.energies[known[-1:]])
    is_felt = np.abs(above_separate(curve.energies)) > max(MARGIN * noise, LEAST_FORCE / 10)
    is_felt |= np.abs(curve.pushes) > LEAST_FORCE + MARGIN * np.nan_to_num(abs(curve.pushes[-1]))
    if not is_felt.any():
        return None
    beyond = known[known > np.flatnonzero(is_felt)[-1]]
    if known[-1] + 1 < len(DISTANCES) and len(beyond) < 2:  # it fails once they are out of range
        return float(DISTANCES[known[-1] + 1])
    return float(DISTANCES[beyond[0]]) if len(beyond) > 1 else np.inf


def measure(bench: Bench, earlier: Card) -> tuple[dict[str, list[float | None]], list[Finding]]:
    found = {"distances": DISTANCES.tolist()}
    for symbol, curve in curves(bench).items():
        found[symbol] = [
            one if np.isfinite(one) else None for one in above_separate(curve.energies).tolist()
        ]
    return found, []


SECTION = Section("dimers", dict[str, list[float | None]], measure)
