"""Whether a network keeps the symmetries that it declares, in each precision."""

from dataclasses import dataclass

import numpy as np

from app.audit.card import Card, Fact, Section
from app.geometry.graph import Graph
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

# The field of a check that holds the error in each precision.
PRECISIONS = {"error": "float64", "error_float32": "float32", "error_bf16": "bf16"}
# The symmetries that are checked, each with the advice for a network that breaks it.
ADVICE = {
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
LONG_NAMES = {"periodic": "periodic boundaries", "readout": "the equivariance of its readout"}
# These checks include other moves, and have nothing to add when one of those fails.
IMPLIED_BY = {
    "reflection": ["rotation"],
    "periodic": ["translation"],
    "readout": ["rotation", "reflection", "translation", "permutation", "batching"],
}


@dataclass(frozen=True)
class Symmetry:
    """How well a network keeps one symmetry.

    An error is the change of the output relative to its size. It is None for NaN, for an input
    that the network refuses, and for a symmetry that does not apply.

    Attributes:
        ok: Whether the error in float64 is no more than rounding.
        declared: Whether its bound promises this symmetry.
        error: In float64.
        error_float32: In float32.
        error_bf16: Under autocast to bfloat16.
        molecule: The symmetric molecule on which it fails, if it fails on no other graph.
    """

    ok: bool
    declared: bool
    error: float | None
    error_float32: float | None
    error_bf16: float | None
    molecule: str | None = None


NOT_APPLICABLE = Symmetry(ok=True, declared=False, error=None, error_float32=None, error_bf16=None)


def measure(subject: NetworkSubject, earlier: Card) -> tuple[dict[str, Symmetry], list[Finding]]:
    """Check each symmetry. A broken one is reported unless another broken one explains it."""
    checks = {name: _check(subject, name) for name in ADVICE}
    broken = _broken(checks)
    findings = []
    for name in broken:
        is_explained = any(simpler in broken for simpler in IMPLIED_BY.get(name, ()))
        if not is_explained:
            findings.append(_finding(subject, name, checks[name]))
    return checks, findings


def can_be_placed(subject: NetworkSubject, card: Card) -> bool:
    """Whether copies of one graph agree, at least in the mean over rotations.

    Without that, no bound can be measured.
    """
    checks = card["symmetry"]
    if not checks["rotation"].ok and not subject.averaged:
        return False
    return all(checks[name].ok for name in ("translation", "permutation", "batching"))


def facts(checks: dict[str, Symmetry]) -> list[Fact]:
    broken = _broken(checks)
    if broken:
        return [("Symmetries", judged(f"breaks {', '.join(broken)}", False))]
    return [("Symmetries", judged("all kept", True))]


def blocks(checks: dict[str, Symmetry]) -> list[Block]:
    rows: list[Row] = []
    for name, check in applicable(checks).items():
        if check.ok:
            state = judged("ok", True)
        elif check.declared:
            state = judged("BROKEN", False)
        else:
            state = Cell("not declared")
        errors = [scientific(getattr(check, key)) for key in PRECISIONS]
        rows.append([name, *errors, state])
    return [Table(["Relative error", *PRECISIONS.values(), ""], rows)]


SECTION = Section("symmetry", dict[str, Symmetry], measure, facts, blocks)


def applicable(checks: dict[str, Symmetry]) -> dict[str, Symmetry]:
    """The checks that are shown: the declared ones, and reflection in any case."""
    return {name: check for name, check in checks.items() if check.declared or name == "reflection"}


def _broken(checks: dict[str, Symmetry]) -> list[str]:
    return [name for name, check in checks.items() if check.declared and not check.ok]


def _check(subject: NetworkSubject, name: str) -> Symmetry:
    if name == "periodic" and not TESTS[subject.bound.test].periodic:
        return NOT_APPLICABLE
    if name == "readout" and not subject.has_equivariant_readout:
        return NOT_APPLICABLE
    declared = name != "reflection" or subject.bound.group == "O3"
    if name == "readout":
        subject = subject.with_equivariant_readout

    error = _error_in_float64(subject, name)
    molecule = None
    if name == "rotation" and is_rounding(subject, error):
        failure = on_symmetric_molecules(subject)
        if failure is not None:
            molecule, error = failure
    return Symmetry(
        ok=is_rounding(subject, error),
        declared=declared,
        error=error,
        error_float32=error_if_it_runs(subject.in_float32, name),
        error_bf16=error_if_it_runs(subject.in_float32, name, autocast=True),
        molecule=molecule,
    )


def _error_in_float64(subject: NetworkSubject, name: str) -> float | None:
    """A model may well refuse crystals. If it fails on molecules, there is nothing to audit."""
    if name == "periodic":
        return error_if_it_runs(subject, name)
    return relative_error(subject, name)


def _finding(subject: NetworkSubject, name: str, check: Symmetry) -> Finding:
    text = f"Breaks {LONG_NAMES.get(name, name)}"
    if check.molecule:
        text += f" on {check.molecule}"
    if check.error is None:
        text += " (no finite output)"
    else:
        text += f" (relative error {check.error:.1e})"
    text += f": {_advice(subject, name, check)}."

    shown = []
    if name in MOVES:
        graph = _example(name, check)
        moved = MOVES[name](graph, np.random.default_rng(0))
        graphs = {"a graph": graph, "its moved copy": moved}
        shown.append(as_they_are("These should get one output.", graphs))

    if name == "periodic":  # it is still sound on molecules
        return Finding(name, Kind.WARNING, text, shown)
    return Finding(name, Kind.VIOLATION, text, shown)


def _advice(subject: NetworkSubject, name: str, check: Symmetry) -> str:
    if name == "periodic" and (subject.bound.cutoff or not subject.bound.local):
        return NO_CELL
    if name == "rotation" and check.molecule:
        return NO_AXES
    if name == "rotation" and subject.averaged:
        return f"unless it is meant to learn that symmetry, {ADVICE[name]}"
    return ADVICE[name]


def _example(name: str, check: Symmetry) -> Graph:
    """A graph on which the check was made."""
    if check.molecule:
        return symmetric_molecules()[check.molecule]
    if name == "periodic":
        return generic_crystals()[0]
    return generic_graphs()[0]
