"""Whether a network keeps the symmetries that it declares, in each precision."""

from dataclasses import dataclass

import numpy as np

from app.audit.card import Card, Fact, Section
from app.oracle.hierarchy import TESTS
from app.report.blocks import Block, Cell, Finding, Kind, Row, Table, judged
from app.report.structures import as_they_are
from app.report.wording import scientific
from app.subjects.invariance import (
    MOVES,
    error_if_it_runs,
    is_rounding,
    on_symmetric_molecules,
    relative_error,
)
from app.subjects.network import NetworkSubject
from app.subjects.probes import generic_crystals, generic_graphs, symmetric_molecules

PRECISIONS = {"error": "float64", "error_float32": "float32", "error_bf16": "bf16"}
CAUSES = {
    "rotation": "look for absolute coordinates, or a non-linearity on vector components",
    "reflection": "if the model is meant to see chirality, declare model.bound.group=SO3",
    "translation": "the output depends on absolute coordinates",
    "permutation": "the output depends on the order of the nodes",
    "batching": "a graph's output depends on the rest of its batch",
    "periodic": "add batch.shift to every edge's vector. The periodic pairs are skipped",
    "readout": "look for a non-linearity or a bias on the components of its tensors",
}
NO_CELL = "it builds its own graph, and gets no cell. The periodic pairs are skipped"
NO_AXES = (
    "it keeps it on graphs without symmetry. Look for axes or frames that are taken from the "
    "structure, or for a vanishing vector that is normalised"
)
LAWS = {"periodic": "periodic boundaries", "readout": "the equivariance of its readout"}
# These checks include other moves, and have nothing to add when one of those fails.
IMPLIED_BY = {
    "reflection": ["rotation"],
    "periodic": ["translation"],
    "readout": ["rotation", "reflection", "translation", "permutation", "batching"],
}


@dataclass(frozen=True)
class Symmetry:
    """An error of None is NaN, an input that the model refuses, or a law that does not apply."""

    ok: bool
    declared: bool
    error: float | None
    error_float32: float | None
    error_bf16: float | None
    molecule: str | None = None  # the symmetric one on which it fails, if it does on no other graph


def measure(subject: NetworkSubject, earlier: Card) -> tuple[dict[str, Symmetry], list[Finding]]:
    checks = {name: _check(subject, name) for name in CAUSES}
    broken = _broken(checks)
    causes = [name for name in broken if not set(broken) & set(IMPLIED_BY.get(name, ()))]
    advice = dict(CAUSES)
    if subject.bound.cutoff or not subject.bound.local:
        advice["periodic"] = NO_CELL
    if subject.averaged:
        advice["rotation"] = f"unless it is meant to learn that symmetry, {CAUSES['rotation']}"
    if checks["rotation"].molecule:
        advice["rotation"] = NO_AXES
    return checks, [_finding(name, checks[name], advice[name]) for name in causes]


def can_be_placed(subject: NetworkSubject, card: Card) -> bool:
    """Whether copies of one graph agree, at least in the mean over rotations."""
    checks = card["symmetry"]
    keeps_rotation = checks["rotation"].ok or subject.averaged
    return keeps_rotation and all(
        checks[name].ok for name in ("translation", "permutation", "batching")
    )


def facts(checks: dict[str, Symmetry]) -> list[Fact]:
    broken = ", ".join(_broken(checks))
    return [("Symmetries", judged(f"breaks {broken}" if broken else "all kept", not broken))]


def blocks(checks: dict[str, Symmetry]) -> list[Block]:
    rows: list[Row] = []
    for name, check in applicable(checks).items():
        state = judged("ok" if check.ok else "BROKEN", check.ok)
        errors = (scientific(getattr(check, key)) for key in PRECISIONS)
        rows.append([name, *errors, state if check.ok or check.declared else Cell("not declared")])
    return [Table(["Relative error", *PRECISIONS.values(), ""], rows)]


SECTION = Section("symmetry", dict[str, Symmetry], measure, facts, blocks)


def applicable(checks: dict[str, Symmetry]) -> dict[str, Symmetry]:
    return {name: one for name, one in checks.items() if one.declared or name == "reflection"}


def _broken(checks: dict[str, Symmetry]) -> list[str]:
    return [name for name, check in checks.items() if check.declared and not check.ok]


def _check(subject: NetworkSubject, name: str) -> Symmetry:
    lacks = {
        "readout": not subject.has_equivariant_readout,
        "periodic": not TESTS[subject.bound.test].periodic,
    }
    if lacks.get(name):
        return Symmetry(True, False, None, None, None)
    declared = name != "reflection" or subject.bound.group == "O3"
    if name == "readout":
        subject = subject.with_equivariant_readout
    # A model may well refuse crystals. If it fails on molecules, there is nothing to audit.
    error = (error_if_it_runs if name == "periodic" else relative_error)(subject, name)
    molecule = None
    if name == "rotation" and is_rounding(subject, error):
        molecule, error = on_symmetric_molecules(subject) or (None, error)
    return Symmetry(
        ok=is_rounding(subject, error),
        declared=declared,
        error=error,
        error_float32=error_if_it_runs(subject.in_float32, name),
        error_bf16=error_if_it_runs(subject.in_float32, name, autocast=True),
        molecule=molecule,
    )


def _finding(name: str, check: Symmetry, cause: str) -> Finding:
    size = "no finite output" if check.error is None else f"relative error {check.error:.1e}"
    place = f" on {check.molecule}" if check.molecule else ""
    text = f"Breaks {LAWS.get(name, name)}{place} ({size}): {cause}."
    shown = []
    if name in MOVES:
        graph = (generic_crystals() if name == "periodic" else generic_graphs())[0]
        if check.molecule:
            graph = symmetric_molecules()[check.molecule]
        graphs = {"a graph": graph, "its moved copy": MOVES[name](graph, np.random.default_rng(0))}
        shown = [as_they_are("These should get one output.", graphs)]
    return Finding(name, Kind.WARNING if name == "periodic" else Kind.VIOLATION, text, shown)
