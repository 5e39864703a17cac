"""How far a model's output moves under what should leave it alone."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from app.config.blame import CodeError
from app.experiments.audit.probes import generic_graphs
from app.experiments.audit.section import Measured
from app.geometry.graph import Graph, lengths
from app.geometry.motion import MIRROR, displaced, random_rotation, relabelled, rotated
from app.subjects.network import NetworkSubject
from app.subjects.separation import INVARIANT
from app.subjects.subject import Subject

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
}


@dataclass(frozen=True)
class Symmetry:
    """An error of None is NaN, or a precision that the model refuses."""

    ok: bool
    declared: bool
    error: float | None
    error_float32: float | None
    error_bf16: float | None


def measure(subject: NetworkSubject) -> Measured[dict[str, Symmetry]]:
    checks = {}
    for name in CAUSES:
        error = relative_error(subject, name)
        checks[name] = Symmetry(
            ok=error is not None and error < INVARIANT,
            declared=name != "reflection" or subject.bound.group == "O3",
            error=error,
            error_float32=_error_if_it_runs(subject.in_float32, name, autocast=False),
            error_bf16=_error_if_it_runs(subject.in_float32, name, autocast=True),
        )
    broken = {
        name: check.error for name, check in checks.items() if check.declared and not check.ok
    }
    if "rotation" in broken:  # the reflection includes a rotation
        broken.pop("reflection", None)
    return Measured(checks, [_violation(name, error) for name, error in broken.items()])


@np.errstate(all="ignore")
def relative_error(subject: Subject, name: str) -> float | None:
    """max ‖f(moved graph) − f(graph)‖ / max ‖f(graph)‖, at the worst of the subject's weights."""
    graphs, rng, errors = generic_graphs(), np.random.default_rng(0), []
    for function in subject.functions:
        before = function(graphs)
        if name == "batching":
            after = np.concatenate([function([graph]) for graph in graphs])
        else:
            after = function([MOVES[name](graph, rng) for graph in graphs])
        if after.shape != before.shape:
            return None
        errors.append(lengths(after - before).max() / lengths(before).max())
    worst = float(np.max(errors))
    return worst if np.isfinite(worst) else None


def _error_if_it_runs(subject: NetworkSubject, name: str, autocast: bool) -> float | None:
    try:
        with torch.autocast("cpu", torch.bfloat16, enabled=autocast):
            return relative_error(subject, name)
    except CodeError:
        return None


def _violation(name: str, error: float | None) -> str:
    size = "not finite" if error is None else f"{error:.1e}"
    return f"Breaks {name} (relative error {size}): {CAUSES[name]}."
