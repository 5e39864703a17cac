"""How far a model's output moves under what should leave it alone."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import nn

from app.experiments.audit.probes import generic_graphs
from app.geometry.graph import Graph
from app.geometry.motion import MIRROR, displaced, random_rotation, relabelled, rotated
from app.models.blame import ModelError
from app.models.separation import INVARIANT, awake_networks, outputs

MOVES: dict[str, Callable[[Graph, np.random.Generator], Graph]] = {
    "rotation": lambda graph, rng: rotated(graph, random_rotation(rng)),
    "reflection": lambda graph, rng: rotated(graph, random_rotation(rng) @ MIRROR),
    "translation": lambda graph, rng: displaced(graph, rng.normal(scale=3, size=3)),
    "permutation": lambda graph, rng: relabelled(graph, rng.permutation(len(graph))),
}


def check_symmetry(
    model: Mapping[str, Any], networks: Sequence[nn.Module], group: str
) -> dict[str, dict[str, Any]]:
    """`networks` are in float64. An error of None is NaN, or a precision that the model refuses."""
    singles, report = awake_networks(model, dtype=torch.float32), {}
    for name in (*MOVES, "batching"):
        error = relative_error(networks, name, torch.float64)
        report[name] = {
            "ok": error is not None and error < INVARIANT,
            "declared": name != "reflection" or group == "O3",
            "error": error,
            "error_float32": _error_if_it_runs(singles, name, autocast=False),
            "error_bf16": _error_if_it_runs(singles, name, autocast=True),
        }
    return report


def relative_error(networks: Sequence[nn.Module], name: str, dtype: torch.dtype) -> float | None:
    """The largest over networks and graphs, relative to the size of the outputs."""
    graphs, rng, errors = generic_graphs(), np.random.default_rng(0), []
    for network in networks:
        before = outputs(network, graphs, dtype)
        if name == "batching":
            after = torch.cat([outputs(network, [graph], dtype) for graph in graphs])
        else:
            after = outputs(network, [MOVES[name](graph, rng) for graph in graphs], dtype)
        if after.shape != before.shape:
            return None
        errors.append((after - before).norm(dim=1).max() / before.norm(dim=1).max())
    worst = torch.stack(errors).max()
    return float(worst) if worst.isfinite() else None


def _error_if_it_runs(networks: Sequence[nn.Module], name: str, autocast: bool) -> float | None:
    try:
        with torch.autocast("cpu", torch.bfloat16, enabled=autocast):
            return relative_error(networks, name, torch.float32)
    except ModelError:
        return None
