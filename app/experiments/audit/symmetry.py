"""How far a model's output moves under what should leave it alone."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from app.config.blame import CodeError
from app.experiments.audit.probes import generic_crystals, generic_graphs
from app.experiments.audit.readout import readout_error
from app.experiments.audit.section import Measured
from app.geometry.graph import Graph, lengths
from app.geometry.motion import MIRROR, displaced, random_rotation, relabelled, rewrapped, rotated
from app.oracle.hierarchy import TESTS
from app.subjects.network import NetworkSubject
from app.subjects.subject import invariance_limit

MOVES: dict[str, Callable[[Graph, np.random.Generator], Graph]] = {
    "rotation": lambda graph, rng: rotated(graph, random_rotation(rng)),
    "reflection": lambda graph, rng: rotated(graph, random_rotation(rng) @ MIRROR),
    "translation": lambda graph, rng: displaced(graph, rng.normal(scale=3, size=3)),
    "permutation": lambda graph, rng: relabelled(graph, rng.permutation(len(graph))),
}
CAUSES = {
    "rotation": "look for absolute coordinates, or a non-linearity on vector components",
    "reflection": "if the model is meant to see chirality, declare model.bound.group=SO3",
    "translation": "the output depends on absolute coordinates",
    "permutation": "the output depends on the order of the nodes",
    "batching": "a graph's output depends on the rest of its batch",
    "periodic": "add batch.shift to every edge's vector. The periodic pairs are skipped",
    "readout": "look for a non-linearity or a bias on the components of its tensors",
}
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


def measure(subject: NetworkSubject) -> Measured[dict[str, Symmetry]]:
    checks = {name: _check(subject, name) for name in CAUSES}
    broken = {name: check for name, check in checks.items() if check.declared and not check.ok}
    findings = {
        name: _finding(name, check.error)
        for name, check in broken.items()
        if not broken.keys() & IMPLIED_BY.get(name, ())
    }
    warnings = [findings.pop("periodic")] if "periodic" in findings else []
    return Measured(checks, list(findings.values()), warnings=warnings)


def follows_shift(subject: NetworkSubject) -> bool:
    return not TESTS[subject.bound.test].on_request and _is_rounding(
        subject, _error_if_it_runs(subject, "periodic")
    )


def _check(subject: NetworkSubject, name: str) -> Symmetry:
    lacks = {
        "readout": not subject.has_equivariant_readout,
        "periodic": TESTS[subject.bound.test].on_request,
    }
    if lacks.get(name):
        return Symmetry(True, False, None, None, None)
    declared = name != "reflection" or subject.bound.group == "O3"
    if name == "readout":
        subject = subject.with_equivariant_readout
    # A model may well refuse crystals. If it fails on molecules, there is nothing to audit.
    error = (_error_if_it_runs if name == "periodic" else relative_error)(subject, name)
    return Symmetry(
        ok=_is_rounding(subject, error),
        declared=declared,
        error=error,
        error_float32=_error_if_it_runs(subject.in_float32, name),
        error_bf16=_error_if_it_runs(subject.in_float32, name, autocast=True),
    )


@np.errstate(all="ignore")
def relative_error(subject: NetworkSubject, name: str) -> float | None:
    """max ‖f(moved graph) − f(graph)‖ / max ‖f(graph)‖, at the worst of the subject's weights."""
    graphs = generic_crystals() if name == "periodic" else generic_graphs()
    rng, errors = np.random.default_rng(0), []
    for function in subject.functions:
        if name == "readout":
            errors.append(
                readout_error(function, subject.bound.group, subject.dtype == torch.float64)
            )
            continue
        before = function(graphs)
        if name == "batching":
            after = np.concatenate([function([graph]) for graph in graphs])
        else:
            move = rewrapped if name == "periodic" else MOVES[name]
            after = function([move(graph, rng) for graph in graphs])
        if after.shape != before.shape:
            return None
        errors.append(lengths(after - before).max() / lengths(before).max())
    worst = float(np.max(errors))
    return worst if np.isfinite(worst) else None


def _error_if_it_runs(subject: NetworkSubject, name: str, autocast: bool = False) -> float | None:
    try:
        with torch.autocast("cpu", torch.bfloat16, enabled=autocast):
            return relative_error(subject, name)
    except CodeError:
        return None


def _is_rounding(subject: NetworkSubject, error: float | None) -> bool:
    return error is not None and error < invariance_limit(subject)


def _finding(name: str, error: float | None) -> str:
    size = "no finite output" if error is None else f"relative error {error:.1e}"
    return f"Breaks {LAWS.get(name, name)} ({size}): {CAUSES[name]}."
