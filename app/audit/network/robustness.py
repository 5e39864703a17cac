"""Whether outputs and gradients stay finite where geometry degenerates or is dense."""

from dataclasses import dataclass

import numpy as np
import torch

from app.audit.card import Card, Fact, Section
from app.config.blame import CodeError, blaming
from app.families.shapes import chain, plain
from app.geometry.graph import Graph
from app.geometry.neighbours import connect
from app.report.blocks import Finding, Kind, judged
from app.report.structures import as_they_are
from app.subjects.building import INTERFACE, embed
from app.subjects.network import NetworkSubject, differentiable_batch

_GRID = 1.1 * np.indices((2, 2, 4)).reshape(3, -1).T  # 16 atoms, 1.1 Å apart
HARD_GRAPHS = {
    "straight_chain": chain([(x, 0, 0) for x in range(5)]),
    "coincident_nodes": chain([(0, 0, 0), (1, 0, 0), (1, 0, 0), (1, 1, 0), (1, 0, 0)]),
    "isolated_nodes": plain([(0, 0, 0), (1, 0.2, 0), (1.3, 1, 0.4), (9, 9, 9)], [(0, 1), (1, 2)]),
    "no_edges": plain([(0, 0, 0), (9, 9, 9)], []),
    "dense_graph": connect(plain(_GRID, []), 5.0),
}


@dataclass(frozen=True)
class Robustness:
    """Whether all stays finite on one graph, and if not, the `fault` in words."""

    ok: bool
    fault: str | None


def measure(subject: NetworkSubject, earlier: Card) -> tuple[dict[str, Robustness], list[Finding]]:
    """Run it forwards and backwards on each hard graph, in float64 and in float32."""
    checks = {}
    findings = []
    for key, graph in HARD_GRAPHS.items():
        fault = _fault(subject, graph) or _fault(subject.in_float32, graph)
        checks[key] = Robustness(fault is None, fault)
        if fault:
            name = key.replace("_", " ")
            shown = as_they_are("The graph on which it fails.", {name: graph})
            findings.append(Finding(key, Kind.WARNING, f"On {name}, {fault}.", [shown]))
    return checks, findings


def facts(checks: dict[str, Robustness]) -> list[Fact]:
    rows: list[Fact] = []
    for key, check in checks.items():
        name = key.replace("_", " ").capitalize()
        if check.ok:
            rows.append((name, judged("finite", True)))
        else:
            rows.append((name, judged("FAILS", False)))
    return rows


SECTION = Section("robustness", dict[str, Robustness], measure, facts)


def _fault(subject: NetworkSubject, graph: Graph) -> str | None:
    network = subject.networks[0]
    batch, pos = differentiable_batch([graph, graph], subject.dtype)
    weights = [weight for weight in network.parameters() if weight.requires_grad]
    try:
        output = embed(network, batch)
        if not output.isfinite().all():
            return "the output is not finite"
        if not output.requires_grad:
            return None
        with blaming(type(network), "failed in the backward pass"):
            by_positions, *by_weights = torch.autograd.grad(
                output.square().sum(), [pos, *weights], materialize_grads=True
            )
    except CodeError as error:
        return str(error).removesuffix(f". {INTERFACE}")
    if not all(gradient.isfinite().all() for gradient in by_weights):
        return "the weights' gradient is not finite"
    if not by_positions.isfinite().all():
        return "the positions' gradient is not finite"
    return None
