"""Rotors and pairs of the suite: a potential's energy difference, beside the oracle's verdict.

One trained number can agree by accident. So each pair is tried along a path, of three angles or
three sizes, and counts as unseen only if it is all along.
"""

from dataclasses import dataclass
from itertools import chain

import numpy as np
from ase import Atoms

from app.audit.card import Card, Fact, Section
from app.audit.potential.bench import NOT_MEASURED, Bench, ProbeFinding
from app.audit.potential.noise import MARGIN
from app.audit.potential.orientations import is_real_difference
from app.audit.potential.paths import CHAINS, FOLDS, HEIGHT, SPACING, Path, paths_of, rotor_name
from app.audit.potential.species import Species, control
from app.audit.potential.symmetry import rotation_error
from app.families.suite.catalogue import CHEMISTRY
from app.files.in_memory import from_atoms
from app.geometry.graph import Pair
from app.oracle.bound import Bound
from app.oracle.demands import Demands
from app.report.blocks import Block, Cell, Finding, Kind, Row, State, Table
from app.report.wording import counted, rotor_phrase, some_of

SEEN, UNSEEN, SAME = "seen", "not seen", "mirror images, rightly equal"
OUT_OF_REACH, WITHIN_REACH, BEYOND = "out of reach", "within reach but not seen", "beats the bound"
REASONS = {
    WITHIN_REACH: ", though its layers reach far enough",
    OUT_OF_REACH: ", whose difference is out of its reach",
    UNSEEN: "",
}

_ALLOWED: dict[tuple, bool] = {}  # by the bound and the two structures


@dataclass(frozen=True)
class PairEnergy:
    about: str
    difference: float  # eV, the largest along the path
    noise: float
    separated: bool
    allowed: bool | None  # by GWL at the given layers and cutoff
    outcome: str
    reference: float | None  # eV, at the path's first point


def probes(species: Species) -> dict[str, Atoms]:
    structures: dict[str, Atoms] = {}
    for name, path in paths_of(species).items():
        structures |= {key: atoms.copy() for key, atoms in path.structures.items()}
        structures[f"{name}_control"] = control(structures[path.steps[0][0]])
    return structures


def measure(bench: Bench, earlier: Card) -> tuple[dict[str, PairEnergy], list[Finding]]:
    checks = [*earlier["symmetry"].values(), earlier["extensivity"]]
    is_symmetric = all(check.ok is not False for check in checks)
    paths = paths_of(bench.species)
    blur = _blur(bench, paths)
    results = {}
    for name, path in paths.items():
        differences = np.ptp([bench.potential.energies(step) for step in path.steps], axis=1)
        if np.isnan(differences).any():
            continue
        difference = float(differences.max())
        names = list(path.structures)
        noise = max(bench.noise_of(names), blur * bench.pull(names))
        clear = [path.steps[i] for i in np.argsort(-differences) if differences[i] > MARGIN * noise]
        separated = any(
            is_real_difference(bench, first, second, rotation_error(earlier))
            for first, second in clear[:2]
        )
        if clear and not separated:  # it is all error of rotation
            noise = difference
        allowed = None
        if bench.bound is not None:
            allowed = any(_is_allowed(bench, step, bench.bound) for step in path.steps)
        if separated:
            outcome = BEYOND if allowed is False and is_symmetric else SEEN
        elif name.startswith("chirality"):
            outcome = SAME
        else:
            outcome = {None: UNSEEN, True: WITHIN_REACH, False: OUT_OF_REACH}[allowed]
        real = None if separated else bench.reference_gap(*path.steps[0])
        results[name] = PairEnergy(path.about, difference, noise, separated, allowed, outcome, real)
    return results, _findings(bench, results, paths)


def facts(found: dict[str, PairEnergy]) -> list[Fact]:
    seen = sum(one.separated for one in found.values())
    return [("Sees", f"{seen} of {counted(len(found), 'pair')}")]


def blocks(found: dict[str, PairEnergy]) -> list[Block]:
    header = ["Pair, in eV", "difference", "noise", "outcome"]
    if any(one.reference is not None for one in found.values()):
        header.append("reference")
    rows: list[Row] = []
    for name, one in found.items():
        outcome = Cell(
            one.outcome,
            {SEEN: State.GOOD, SAME: State.GOOD, BEYOND: State.BAD}.get(one.outcome, State.WEAK),
        )
        real = "" if one.reference is None else f"{abs(one.reference):.1e}"
        row: Row = [name, f"{one.difference:.1e}", f"{one.noise:.0e}", outcome, real]
        rows.append(row[: len(header)])
    return [Table(header, rows)]


def tensor_order(bench: Bench, earlier: Card) -> tuple[int | None, list[Finding]]:
    """The highest fold that it sees turn, on the shortest chain whose stars share no edge."""
    found, cutoff = earlier["pairs"], earlier["reach"].cutoff
    spans = {size: bench.species.stretch * ((size - 1) * SPACING + 2 * HEIGHT) for size in CHAINS}
    size = next(
        (size for size, span in spans.items() if span > (cutoff or np.inf) - 0.1), CHAINS[-1]
    )
    rotors = {fold: found[name] for fold in FOLDS if (name := rotor_name(fold, size)) in found}
    highest = max((fold for fold, one in rotors.items() if one.separated), default=0)
    is_known = all(fold in rotors for fold in FOLDS if fold > highest)  # a probe may have failed
    return highest if is_known else None, []


def _order_facts(order: int | None) -> list[Fact]:
    return [("Sees rotors turn", rotor_phrase(order, NOT_MEASURED))]


SECTION = Section("pairs", dict[str, PairEnergy], measure, facts, blocks)
TENSOR_ORDER = Section("tensor_order", int | None, tensor_order, _order_facts)


def _blur(bench: Bench, paths: dict[str, Path]) -> float:
    """In Å: how far copies of one structure differ in energy, over the size of their forces."""
    copies = [(path.steps[0][0], f"{name}_control") for name, path in paths.items()]
    misses = np.array(
        [np.ptp(bench.potential.energies(two)) / max(bench.pull(two), 1) for two in copies]
    )
    return float(np.sqrt(np.nanmean(misses**2))) if np.isfinite(misses).any() else 0.0


def _findings(bench: Bench, found: dict[str, PairEnergy], paths: dict[str, Path]) -> list[Finding]:
    findings: list[Finding] = []
    if beyond := [name for name, one in found.items() if one.outcome == BEYOND]:
        text = f"It separates {some_of(beyond)}, which the given layers and cutoff cannot."
        findings.append(ProbeFinding("bound", Kind.VIOLATION, text, paths[beyond[0]].steps[0]))
    for outcome in REASONS:
        if blind := [name for name, one in found.items() if one.outcome == outcome]:
            real = [name for name in blind if name.startswith(CHEMISTRY)]
            real = [name for name in real if "cumulene" not in name] or real  # as `reach` has them
            name = max(real or blind, key=lambda name: abs(found[name].reference or 0))
            shapes = "structures" if real else "made-up shapes"
            text = f"It gives one energy to both {shapes} of {name}"
            if found[name].difference == found[name].noise:
                text += ", but for its error of rotation"
            text += REASONS[outcome]
            text += f"{bench.reference_says(found[name].reference)}. {found[name].about}"
            if len(blind) > 1:
                text += f" The same holds for {counted(len(blind) - 1, 'more pair')}."
            findings.append(ProbeFinding(name, Kind.BLIND_SPOT, text, list(paths[name].structures)))
    return findings


def _is_allowed(bench: Bench, step: tuple[str, str], bound: Bound) -> bool:
    """It does not depend on the potential, so audits side by side ask the oracle only once."""
    probes = [bench.potential.probes[name] for name in step]
    arrays = [(atoms.numbers, atoms.positions, atoms.cell.array, atoms.pbc) for atoms in probes]
    question = bound, *(array.tobytes() for array in chain(*arrays))
    if question not in _ALLOWED:
        first, second = (from_atoms(atoms).graph for atoms in probes)
        pair = bound.as_seen(Pair((first, second), rounded=True))
        _ALLOWED[question] = Demands(pair, bound.group).allows(bound)
    return _ALLOWED[question]
