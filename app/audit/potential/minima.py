"""The wells of each dimer's curve. A real dimer has one, or two where its states cross.

Few potentials are trained on dimers, and many ripple there. So further wells are a fault only if a
real molecule or crystal, as it is stretched, has more than one too.
"""

from dataclasses import dataclass

import numpy as np
from ase import Atoms
from scipy.signal import find_peaks

from app.audit.card import Card, Fact, Section
from app.audit.potential.bench import NOT_MEASURED, VISITED, WITHIN_REACH, Bench, ProbeFinding
from app.audit.potential.dimers import DISTANCES, Curve, above_separate, curves, formula
from app.audit.potential.noise import MARGIN
from app.audit.potential.species import Species, strained
from app.audit.potential.specimens import at_rest
from app.report.blocks import Finding, Kind, judged
from app.report.wording import listed, some_of

LEAST_DEPTH = 0.025  # eV; kT at room temperature, so a shallower well holds no atom
MOST_WELLS = 2
STRAINS = np.arange(-6, 17) * 0.025


@dataclass(frozen=True)
class Well:
    distance: float  # Å
    depth: float  # eV below the lower of its two rims


def probes(species: Species) -> dict[str, Atoms]:
    """The first structure at rest, under uniform strain."""
    name, atoms = next(iter(at_rest(species).items()))
    return {f"strain_{name}_{size:.3f}": strained(atoms, size * np.eye(3)) for size in STRAINS}


def measure(bench: Bench, earlier: Card) -> tuple[dict[str, list[Well]], list[Finding]]:
    by_pair = {pair: curve for pair, curve in curves(bench).items() if _is_answered(curve)}
    wells = {pair: _wells(bench, curve) for pair, curve in by_pair.items()}
    several = sorted((pair for pair in wells if len(wells[pair]) > 1), key=lambda p: -len(wells[p]))
    if not several:
        return wells, []
    pair, *others = several
    distances = listed([f"{well.distance:g}" for well in wells[pair]])
    depths = listed([f"{well.depth:.2g}" for well in wells[pair]])
    text = f"{formula(pair)} has {len(wells[pair])} minima, at {distances} Å, {depths} eV deep."
    is_spurious = len(wells[pair]) > MOST_WELLS and _wells_under_strain(bench) > 1
    text += " Real dimers have one or two."
    if is_spurious:
        structure = next(iter(at_rest(bench.species)))
        text += f" Under strain {structure} has several too, and a relaxation can end in any."
    if others:
        text += f" There is also more than one for {some_of(list(map(formula, others)))}."
    names = by_pair[pair].names
    bottoms = [names[DISTANCES.tolist().index(well.distance)] for well in wells[pair]]
    kind = Kind.WARNING if is_spurious else Kind.NOTE
    return wells, [ProbeFinding("minima", kind, text, names, bottoms, region=VISITED)]


def facts(wells: dict[str, list[Well]]) -> list[Fact]:
    if not wells:
        return [("Minima of a dimer", NOT_MEASURED)]
    most = max(map(len, wells.values()))
    return [("Minima of a dimer", judged(f"up to {most}", most <= MOST_WELLS or None))]


SECTION = Section("minima", dict[str, list[Well]], measure, facts)


def _is_answered(curve: Curve) -> bool:
    return bool(np.isfinite(curve.energies).mean() > 0.5)


def _wells(bench: Bench, curve: Curve) -> list[Well]:
    """Those outside the wall. What lies behind it is for the check of repulsion."""
    known = np.flatnonzero(np.isfinite(curve.energies))
    energies = above_separate(curve.energies)[known]
    wall = np.flatnonzero(energies > 2 * WITHIN_REACH).max(initial=0)
    least = max(LEAST_DEPTH, MARGIN * bench.noise.energy)
    bottoms, shapes = find_peaks(-energies[wall:], prominence=least)
    distances = DISTANCES[known[wall + bottoms]]
    return list(map(Well, distances.tolist(), shapes["prominences"].tolist()))


def _wells_under_strain(bench: Bench) -> int:
    energies = bench.potential.energies(list(probes(bench.species)))
    least = max(LEAST_DEPTH, MARGIN * bench.noise.energy)
    return len(find_peaks(-energies[np.isfinite(energies)], prominence=least)[0])
