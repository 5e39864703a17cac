"""How far a network's output moves under what should leave it alone."""

import warnings
from collections.abc import Callable

import numpy as np
import torch

from app.config.blame import CodeError
from app.geometry.graph import Graph, lengths
from app.geometry.motion import MIRROR, displaced, random_rotation, relabelled, rewrapped, rotated
from app.oracle.hierarchy import TESTS
from app.subjects.network import Function, NetworkSubject
from app.subjects.probes import generic_crystals, generic_graphs, symmetric_molecules
from app.subjects.readout import readout_error
from app.subjects.separation import COPIES, MAGNIFIED

# For each symmetry, a random move that should leave the output as it is.
MOVES: dict[str, Callable[[Graph, np.random.Generator], Graph]] = {
    "rotation": lambda graph, rng: rotated(graph, random_rotation(rng)),
    "reflection": lambda graph, rng: rotated(graph, random_rotation(rng) @ MIRROR),
    "translation": lambda graph, rng: displaced(graph, rng.normal(scale=3, size=3)),
    "permutation": lambda graph, rng: relabelled(graph, rng.permutation(len(graph))),
    "periodic": rewrapped,
}


@np.errstate(all="ignore")
def relative_error(subject: NetworkSubject, name: str) -> float | None:
    """Measure max ‖f(moved graph) − f(graph)‖ / max ‖f(graph)‖, on graphs without symmetry.

    Args:
        subject: The network f.
        name: A key of `MOVES`, or `"batching"` for each graph alone against all in one batch, or
            `"readout"` for the equivariance of its tensor features.

    Returns:
        The error at the worst of its sets of weights, or None if that is not a finite number.
    """
    rng = np.random.default_rng(0)
    errors = []
    for function in subject.functions:
        if name == "readout":
            is_exact = subject.dtype == torch.float64
            errors.append(readout_error(function, subject.bound.group, is_exact))
        else:
            errors.append(_invariance_error(function, name, rng))
    worst = float(np.max(errors))
    if not np.isfinite(worst):
        return None
    return worst


def _invariance_error(function: Function, name: str, rng: np.random.Generator) -> float:
    graphs = generic_graphs()
    if name == "periodic":
        graphs = generic_crystals()
    before = function(graphs)
    if name == "batching":
        after = np.concatenate([function([graph]) for graph in graphs])
    else:
        after = function([MOVES[name](graph, rng) for graph in graphs])
    if after.shape != before.shape:
        return np.nan
    return lengths(after - before).max() / lengths(before).max()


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
        # The outputs are `[sets of weights, copies, width]`.
        changes = lengths(outputs - outputs[:, :1]).max(axis=1)
        sizes = lengths(outputs).max(axis=1)
        error = float((changes / sizes).max())
        if np.isfinite(error) and error > max(MAGNIFIED, subject.invariance_limit):
            return name, error
    return None


def error_if_it_runs(subject: NetworkSubject, name: str, autocast: bool = False) -> float | None:
    """The `relative_error`, or None if the network fails. `autocast` runs it in bfloat16."""
    try:
        with torch.autocast("cpu", torch.bfloat16, enabled=autocast), warnings.catch_warnings():
            if autocast:
                warnings.simplefilter("ignore")  # torch warns of slow paths in bfloat16
            return relative_error(subject, name)
    except CodeError:
        return None


def is_rounding(subject: NetworkSubject, error: float | None) -> bool:
    """Whether a relative error is so small that the network's rounding explains it."""
    return error is not None and error < subject.invariance_limit


def follows_shift(subject: NetworkSubject) -> bool:
    """Whether it handles periodic edges, so that it can be given crystals."""
    if not TESTS[subject.bound.test].periodic:
        return False
    return is_rounding(subject, error_if_it_runs(subject, "periodic"))


def require_signal(subject: NetworkSubject) -> None:
    """Refuse a network whose output is NaN or constant.

    A constant would pass every symmetry check and fail every pair, and prove nothing.
    """
    name = subject.model.name
    for function in subject.functions:
        values = function(generic_graphs())
        if not np.isfinite(values).all():
            raise CodeError(
                f"{name} gives NaN or infinity on ordinary graphs; there is nothing to audit."
            )
        if (values == values[0]).all():
            raise CodeError(
                f"{name} gives the same output (zero, or a constant) for different graphs, even "
                "with its zero weights made random. That is no evidence of invariance."
            )
