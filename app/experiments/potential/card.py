"""The report card of a potential: all probes, and every section's reading of their labels."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from ase import Atoms

from app.errors import InputError
from app.experiments.potential import consistency, dimers, failures, noise, pairs, reach, symmetry
from app.experiments.potential.dimers import Repulsion
from app.experiments.potential.pairs import PairEnergy
from app.experiments.potential.reach import Reach
from app.experiments.potential.section import BLIND_SPOT, VIOLATION, WARNING, Bench, Check, Finding
from app.experiments.potential.species import Species
from app.oracle.bound import Bound
from app.report.wording import counted, some_of
from app.subjects.potential import Potential

SECTIONS = (noise, symmetry, consistency, dimers, reach, pairs)


@dataclass(frozen=True)
class PotentialCard:
    """The content of a potential's `audit.json`."""

    model: str
    versions: Mapping[str, str]
    elements: list[str]
    bound: Bound | None
    reference: str | None
    summary: str
    findings: list[Finding]
    noise: dict[str, float | None]
    symmetry: dict[str, Check]
    extensivity: Check
    forces: Check
    smoothness: Check
    repulsion: dict[str, Repulsion]
    reach: Reach
    tensor_order: int | None
    pairs: dict[str, PairEnergy]
    dimers: dict[str, list[float | None]]  # by element, over "distances"
    failures: dict[str, str]  # by probe
    violations: list[str]
    warnings: list[str]
    notes: list[str]
    kind: str = "potential"


def all_probes(species: Species) -> dict[str, Atoms]:
    return {name: one for section in SECTIONS for name, one in section.probes(species).items()}


def declared(layers: int | None, cutoff: float | None) -> Bound | None:
    if (layers is None) != (cutoff is None):
        raise InputError("The oracle's verdict needs both layers and cutoff.")
    return None if layers is None else Bound("gwl", layers, cutoff=cutoff)


def potential_card(
    potential: Potential,
    species: Species,
    bound: Bound | None = None,
    reference: Potential | None = None,
    announce: Callable[[str], None] = lambda stage: None,
) -> PotentialCard:
    bench = Bench(potential, species, noise.measure(potential), reference)
    for number, name in enumerate(potential.probes, start=1):
        announce(f"{potential.name}: probe {number} of {len(potential.probes)}")
        potential.label(name)
    curves = dimers.curves(bench)
    symmetries, broken = symmetry.measure(bench)
    extensivity, not_additive = consistency.extensivity(bench)
    forces, not_conservative = consistency.forces(bench)
    smoothness, jumps = dimers.smoothness(bench, curves)
    walls = {symbol: dimers.repulsion(bench, symbol, curve) for symbol, curve in curves.items()}
    cutoffs = {symbol: dimers.cutoff(bench, curve) for symbol, curve in curves.items()}
    reached, out_of_sight = reach.measure(bench, cutoffs)
    energies, confused = pairs.measure(bench, bound, is_symmetric=not broken and not not_additive)
    holes = [finding for _, findings in walls.values() for finding in findings]
    findings = [*failures.measure(potential), *broken, *not_additive, *not_conservative, *jumps]
    findings += [*holes, *out_of_sight, *confused]
    texts = {
        kind: [one.text for one in findings if one.kind == kind]
        for kind in (VIOLATION, WARNING, BLIND_SPOT)
    }
    faults, blind = len(texts[VIOLATION] + texts[WARNING]), len(texts[BLIND_SPOT])
    answered = f"{len(potential.probes)} probes"
    if len(potential.labels) < len(potential.probes):
        answered += f", of which it answered {len(potential.labels)}"
    return PotentialCard(
        model=potential.name,
        versions={**(reference.versions if reference else {}), **potential.versions},
        elements=species.symbols,
        bound=bound,
        reference=reference.name if reference else None,
        summary=f"{potential.name} shows {counted(faults, 'fault')} and "
        f"{counted(blind, 'blind spot')} on {answered}.",
        findings=findings,
        noise={"energy": bench.noise.energy, "forces": bench.noise.forces},
        symmetry=symmetries,
        extensivity=extensivity,
        forces=forces,
        smoothness=smoothness,
        repulsion={symbol: wall for symbol, (wall, _) in walls.items()},
        reach=reached,
        tensor_order=pairs.tensor_order(bench, energies, reached.cutoff),
        pairs=energies,
        dimers={"distances": dimers.DISTANCES.tolist()}
        | {
            symbol: _listed(dimers.above_separate(curve.energies))
            for symbol, curve in curves.items()
        },
        failures=potential.failures,
        violations=texts[VIOLATION],
        warnings=texts[WARNING],
        notes=[*potential.notes, *_notes(bench, bound, reached.cutoff)],
    )


def _notes(bench: Bench, bound: Bound | None, cutoff: float | None) -> list[str]:
    notes = []
    for potential in filter(None, (bench.potential, bench.reference)):
        by_reason: dict[str, list[str]] = {}
        for name, reason in potential.failures.items():
            by_reason.setdefault(reason, []).append(name)
        notes += [
            f"{potential.name} has no label for {some_of(names, 3)}: {reason}."
            for reason, names in list(by_reason.items())[:8]
        ]
    if bench.noise.forces is None:
        notes.append("There are no forces, so the checks that need them are left out.")
    if bound and bound.cutoff and cutoff and cutoff > bound.cutoff + dimers.SPACING:
        notes.append(
            f"Its dimers reach {cutoff:g} Å, beyond the given cutoff of {bound.cutoff:g} Å."
        )
    return notes


def _listed(values: np.ndarray) -> list[float | None]:
    return [value if np.isfinite(value) else None for value in values.tolist()]
