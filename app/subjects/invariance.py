"""How far a network's output moves under what should leave it alone."""

import warnings
from collections.abc import Callable

import numpy as np
import torch

from app.config.blame import CodeError
from app.geometry.graph import Graph, lengths
from app.geometry.motion import MIRROR, displaced, random_rotation, relabelled, rewrapped, rotated
from app.oracle.hierarchy import TESTS
from app.subjects.network import NetworkSubject
from app.subjects.probes import generic_crystals, generic_graphs, symmetric_molecules
from app.subjects.readout import readout_error
from app.subjects.separation import COPIES, MAGNIFIED

MOVES: dict[str, Callable[[Graph, np.random.Generator], Graph]] = {
    "rotation": lambda graph, rng: rotated(graph, random_rotation(rng)),
    "reflection": lambda graph, rng: rotated(graph, random_rotation(rng) @ MIRROR),
    "translation": lambda graph, rng: displaced(graph, rng.normal(scale=3, size=3)),
    "permutation": lambda graph, rng: relabelled(graph, rng.permutation(len(graph))),
    "periodic": rewrapped,
}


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
            after = function([MOVES[name](graph, rng) for graph in graphs])
        if after.shape != before.shape:
            return None
        errors.append(lengths(after - before).max() / lengths(before).max())
    worst = float(np.max(errors))
    return worst if np.isfinite(worst) else None


@np.errstate(all="ignore")
def on_symmetric_molecules(subject: NetworkSubject) -> tuple[str, float] | None:
    """The first symmetric molecule on which it breaks rotation, with the relative error.

    Networks that average over frames are exact elsewhere. A square root or an arc cosine may
    magnify the rounding on these molecules, and NaN is left to the check of robustness.
    """
    rng = np.random.default_rng(0)
    for name, molecule in symmetric_molecules().items():
        copies = [MOVES["rotation"](molecule, rng) for _ in range(COPIES)]
        try:
            outputs = np.array([function(copies) for function in subject.functions])
        except CodeError:  # as on an element that it lacks
            continue
        changes = lengths(outputs - outputs[:, :1]).max(axis=1)
        error = float((changes / lengths(outputs).max(axis=1)).max())
        if np.isfinite(error) and error > max(MAGNIFIED, subject.invariance_limit):
            return name, error
    return None


def error_if_it_runs(subject: NetworkSubject, name: str, autocast: bool = False) -> float | None:
    try:
        with (
            torch.autocast("cpu", torch.bfloat16, enabled=autocast),
            warnings.catch_warnings(action="ignore" if autocast else None),  # of slow paths in bf16
        ):
            return relative_error(subject, name)
    except CodeError:
        return None


def is_rounding(subject: NetworkSubject, error: float | None) -> bool:
    return error is not None and error < subject.invariance_limit


def follows_shift(subject: NetworkSubject) -> bool:
    return TESTS[subject.bound.test].periodic and is_rounding(
        subject, error_if_it_runs(subject, "periodic")
    )


def require_signal(subject: NetworkSubject) -> None:
    """A constant would pass every symmetry check and fail every pair, and prove nothing."""
    name = subject.model.name
    for values in (function(generic_graphs()) for function in subject.functions):
        if not np.isfinite(values).all():
            raise CodeError(
                f"{name} gives NaN or infinity on ordinary graphs; there is nothing to audit."
            )
        if (values == values[0]).all():
            raise CodeError(
                f"{name} gives the same output (zero, or a constant) for different graphs, even "
                "with its zero weights made random. That is no evidence of invariance."
            )
