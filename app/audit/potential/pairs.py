"""Rotors and pairs of the suite: a potential's energy difference, beside the oracle's verdict.

One trained number can agree by accident. So each pair is tried along a path, of three angles or
three sizes, and counts as unseen only if it is all along.
"""

from dataclasses import dataclass
from functools import cache
from itertools import chain

import numpy as np
from ase import Atoms

from app.audit.card import Card, Fact, Section
from app.audit.potential.bench import NOT_MEASURED, Bench, ProbeFinding
from app.audit.potential.noise import MARGIN
from app.audit.potential.species import Species, control
from app.families.suite.catalogue import suite_pair
from app.families.suite.rotors import rotor
from app.files.in_memory import from_atoms
from app.geometry.graph import Graph, Pair
from app.geometry.motion import scaled
from app.oracle.bound import Bound
from app.oracle.demands import Demands
from app.oracle.matching.isomorphism import isomorphism
from app.report.blocks import Block, Cell, Finding, Kind, Row, State, Table
from app.report.wording import counted, rotor_phrase, some_of

FOLDS, CHAINS = range(2, 7), (5, 6, 7)
SPACING, HEIGHT = 1.3, 0.38  # Å, of the rotors
SIZES = (1.0, 0.94, 1.06)
OF_THE_SUITE = (
    *(f"depth_chain_{size}" for size in (3, 5, 7, 9, 13)),
    *(f"depth_diastereomers_{hops}" for hops in (2, 6)),
    "body_order_complete_icosahedron_6",
    "body_order_three_body_1_1_1",
    "body_order_four_body_3_1",
    "tensor_order_rotor_3_3_2",
    "chirality_stereocentre_1",
    "chirality_helix_5",
    "periodic_glide_1_1_1_3",
    "periodic_polytypes_ll_lr",
)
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


@dataclass(frozen=True)
class Path:
    about: str
    structures: dict[str, Graph]
    steps: list[tuple[str, str]]  # the two structures to compare, at each point


def probes(species: Species) -> dict[str, Atoms]:
    found: dict[str, Atoms] = {}
    for name, path in _paths(species).items():
        found |= {key: species.atoms(graph) for key, graph in path.structures.items()}
        found[f"{name}_control"] = control(found[path.steps[0][0]])
    return found


def measure(bench: Bench, earlier: Card) -> tuple[dict[str, PairEnergy], list[Finding]]:
    checks = [*earlier["symmetry"].values(), earlier["extensivity"]]
    bound, is_symmetric = bench.bound, all(check.ok is not False for check in checks)
    found, paths = {}, _paths(bench.species)
    blur = _blur(bench, paths)
    for name, path in paths.items():
        energies = np.array([bench.potential.energies(step) for step in path.steps])
        if np.isnan(energies).any():
            continue
        difference, names = float(np.ptp(energies, axis=1).max()), list(path.structures)
        noise = max(bench.noise_of(names), blur * bench.pull(names))
        separated, mirrored = difference > MARGIN * noise, name.startswith("chirality")
        allowed = (
            None if bound is None else any(_is_allowed(bench, step, bound) for step in path.steps)
        )
        outcome = (
            SAME if mirrored else {None: UNSEEN, True: WITHIN_REACH, False: OUT_OF_REACH}[allowed]
        )
        if separated:
            outcome = BEYOND if allowed is False and is_symmetric else SEEN
        real = None if separated else bench.reference_gap(*path.steps[0])
        found[name] = PairEnergy(path.about, difference, noise, separated, allowed, outcome, real)
    return found, _findings(bench, found, paths)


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
    rotors = {fold: found[name] for fold in FOLDS if (name := _rotor(fold, size)) in found}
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
            name = max(blind, key=lambda name: abs(found[name].reference or 0))
            text = f"It gives one energy to both structures of {name}{REASONS[outcome]}"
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


@cache
def _paths(species: Species) -> dict[str, Path]:
    paths = {}
    for size in CHAINS:
        for fold in FOLDS:
            name = _rotor(fold, size)
            turns = {f"{name}_{part}": part * 90 / fold for part in range(3)}
            eclipsed, halfway, staggered = turns
            paths[name] = Path(
                f"Two {fold}-fold stars on a straight chain of {size}, eclipsed or staggered.",
                {
                    key: rotor((fold, fold), size, turn, SPACING, height=HEIGHT)
                    for key, turn in turns.items()
                },
                [(eclipsed, staggered), (eclipsed, halfway)],
            )
    for name in OF_THE_SUITE:
        pair = suite_pair(name)
        first, second = (from_atoms(species.atoms(graph)).graph for graph in pair.graphs)
        if isomorphism(first, second, "SO3", 0.02):  # with too few elements
            continue
        steps = [(f"{name}_{size:g}_a", f"{name}_{size:g}_b") for size in SIZES]
        structures = {
            key: scaled(graph, size)
            for size, step in zip(SIZES, steps, strict=True)
            for key, graph in zip(step, pair.graphs, strict=True)
        }
        paths[name] = Path(pair.about, structures, steps)
    return paths


def _rotor(fold: int, size: int) -> str:
    return f"rotor_{fold}_on_{size}"
