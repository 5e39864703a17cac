"""Whether the gradient by the positions, which gives the forces, is that of the output."""

from dataclasses import dataclass

import numpy as np
import torch

from app.audit.card import Card, Fact, Section
from app.config.blame import CodeError, blaming
from app.geometry.graph import Array, Graph
from app.geometry.motion import displaced
from app.report.blocks import Finding, Kind, judged
from app.subjects.building import embed
from app.subjects.network import NetworkSubject, differentiable_batch, outputs
from app.subjects.probes import generic_graphs

DIRECTIONS = 4  # random ones, along which the slopes are compared
STEPS = (1e-5, 1e-7, 1e-3)  # Å; a small one steps over fewer kinks, a large one over rounding
TOLERANCE = 1e-5  # relative; far above the error of central differences in float64
UNCERTAINTY_FACTOR = 10  # an error must also be this many times that of the differences themselves


@dataclass(frozen=True)
class Gradients:
    """The gradient of autograd, against finite differences.

    Attributes:
        ok: Whether the two agree.
        error: Their relative difference. None where there is no finite gradient.
    """

    ok: bool
    error: float | None


def measure(subject: NetworkSubject, earlier: Card) -> tuple[Gradients, list[Finding]]:
    """Compare autograd with central differences, on a graph without symmetry."""
    try:
        error, uncertainty = _error_and_uncertainty(subject.networks[0], generic_graphs()[1])
    except CodeError as failure:
        return _wrong(None, f"It has no gradient: {failure}")
    if not np.isfinite(error):
        return _wrong(None, "Its gradient is not finite.")
    if error <= max(TOLERANCE, UNCERTAINTY_FACTOR * uncertainty):
        return Gradients(True, error), []
    return _wrong(
        error,
        f"Its gradient by the positions is off by {100 * error:.2g}%, and so would its forces "
        "be: look for detach, no_grad or NumPy in the geometry.",
    )


def facts(value: Gradients) -> list[Fact]:
    if value.error is None:
        text = "WRONG"
    elif value.ok:
        text = f"right, to {value.error:.0e}"
    else:
        text = f"WRONG, by {value.error:.0e}"
    return [("Position gradients", judged(text, value.ok))]


SECTION = Section("gradients", Gradients, measure, facts)


def _wrong(error: float | None, text: str) -> tuple[Gradients, list[Finding]]:
    return Gradients(False, error), [Finding("gradients", Kind.WARNING, text)]


def _error_and_uncertainty(network: torch.nn.Module, graph: Graph) -> tuple[float, float]:
    """The relative error of autograd, at the step where central differences are most certain.

    Their uncertainty is by how much they change when the step is doubled.
    """
    rng = np.random.default_rng(0)
    directions = rng.normal(size=(DIRECTIONS, len(graph), 3))
    width = outputs(network, [graph]).shape[1]
    mixtures = rng.normal(size=(DIRECTIONS, width))  # each makes one number of the outputs
    gradients = _gradients(network, graph, mixtures)
    by_autograd = np.einsum("mni,dni->dm", gradients, directions)

    def central_differences(step: float) -> Array:
        """The slope of each mixture along each direction: `[directions, mixtures]`."""
        forwards = [displaced(graph, step * direction) for direction in directions]
        backwards = [displaced(graph, -step * direction) for direction in directions]
        ahead, behind = np.split(outputs(network, forwards + backwards), 2)
        return (ahead - behind) @ mixtures.T / (2 * step)

    comparisons = []
    for step in STEPS:
        fine = central_differences(step)
        coarse = central_differences(2 * step)
        size = max(np.linalg.norm(fine), np.linalg.norm(by_autograd)) or 1.0
        uncertainty = np.linalg.norm(fine - coarse) / size
        error = np.linalg.norm(fine - by_autograd) / size
        comparisons.append((uncertainty, error))
    uncertainty, error = min(comparisons)
    return float(error), float(uncertainty)


def _gradients(network: torch.nn.Module, graph: Graph, mixtures: Array) -> Array:
    """The gradient of each mixture of the outputs: `[mixtures, nodes, 3]`."""
    batch, pos = differentiable_batch([graph] * len(mixtures), torch.float64)
    total = (embed(network, batch) * torch.tensor(mixtures)).sum()
    if not total.requires_grad:
        return np.zeros((len(mixtures), len(graph), 3))
    with blaming(type(network), "failed in the backward pass"):
        [gradient] = torch.autograd.grad(total, pos, materialize_grads=True)
    return gradient.numpy().reshape(len(mixtures), -1, 3)
