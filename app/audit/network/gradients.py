"""Whether the gradient by the positions, which gives the forces, is that of the output."""

from dataclasses import dataclass

import numpy as np
import torch

from app.audit.card import Card, Fact, Section
from app.config.blame import CodeError, blaming
from app.geometry.graph import Array, Graph
from app.geometry.motion import displaced
from app.report.blocks import Finding, Kind, judged
from app.subjects.batching import to_batch
from app.subjects.building import embed
from app.subjects.network import NetworkSubject, outputs
from app.subjects.probes import generic_graphs

DIRECTIONS = 4
STEPS = (1e-5, 1e-7, 1e-3)  # Å; a small one steps over fewer kinks, a large one over rounding
AGREE = 1e-5


@dataclass(frozen=True)
class Gradients:
    ok: bool
    error: float | None  # relative to finite differences; None where there is no finite gradient


def measure(subject: NetworkSubject, earlier: Card) -> tuple[Gradients, list[Finding]]:
    try:
        error, doubt = _error(subject.networks[0], generic_graphs()[1])
    except CodeError as failure:
        error, text = np.nan, f"It has no gradient: {failure}"
    else:
        if np.isfinite(error) and error <= max(AGREE, 10 * doubt):
            return Gradients(True, error), []
        text = "Its gradient is not finite."
    if np.isfinite(error):
        text = (
            f"Its gradient by the positions is off by {100 * error:.2g}%, and so would its forces "
            "be: look for detach, no_grad or NumPy in the geometry."
        )
    value = Gradients(False, error if np.isfinite(error) else None)
    return value, [Finding("gradients", Kind.WARNING, text)]


def facts(value: Gradients) -> list[Fact]:
    state = "right, to" if value.ok else "WRONG, by"
    text = "WRONG" if value.error is None else f"{state} {value.error:.0e}"
    return [("Position gradients", judged(text, value.ok))]


SECTION = Section("gradients", Gradients, measure, facts)


def _error(network: torch.nn.Module, graph: Graph) -> tuple[float, float]:
    """Autograd against central differences, and how far those of two steps are from each other."""
    rng = np.random.default_rng(0)
    directions = rng.normal(size=(DIRECTIONS, len(graph), 3))
    mixtures = rng.normal(size=(DIRECTIONS, outputs(network, [graph]).shape[1]))
    exact = np.einsum("mni,dni->dm", _gradients(network, graph, mixtures), directions)

    def slopes(step: float) -> Array:
        moved = [displaced(graph, sign * step * d) for sign in (1, -1) for d in directions]
        ahead, behind = np.split(outputs(network, moved), 2)
        return (ahead - behind) @ mixtures.T / (2 * step)

    found = []
    for step in STEPS:
        fine, coarse = slopes(step), slopes(2 * step)
        size = max(np.linalg.norm(fine), np.linalg.norm(exact)) or 1.0
        found.append((np.linalg.norm(fine - coarse) / size, np.linalg.norm(fine - exact) / size))
    doubt, error = min(found)
    return float(error), float(doubt)


def _gradients(network: torch.nn.Module, graph: Graph, mixtures: Array) -> Array:
    """Of each mixture of the outputs: `[mixtures, nodes, 3]`."""
    batch = to_batch([graph] * len(mixtures), torch.float64)
    pos = batch.pos.requires_grad_()
    batch.pos = pos.clone()  # which the model may change in place
    total = (embed(network, batch) * torch.tensor(mixtures)).sum()
    if not total.requires_grad:
        return np.zeros((len(mixtures), len(graph), 3))
    with blaming(type(network), "failed in the backward pass"):
        [gradient] = torch.autograd.grad(total, pos, materialize_grads=True)
    return gradient.numpy().reshape(len(mixtures), -1, 3)
