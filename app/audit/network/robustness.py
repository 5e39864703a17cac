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
from app.subjects.batching import to_batch
from app.subjects.building import INTERFACE, embed
from app.subjects.network import NetworkSubject

DEGENERATE = {
    "straight_chain": chain([(x, 0, 0) for x in range(5)]),
    "coincident_nodes": chain([(0, 0, 0), (1, 0, 0), (1, 0, 0), (1, 1, 0), (1, 0, 0)]),
    "isolated_nodes": plain([(0, 0, 0), (1, 0.2, 0), (1.3, 1, 0.4), (9, 9, 9)], [(0, 1), (1, 2)]),
    "no_edges": plain([(0, 0, 0), (9, 9, 9)], []),
    "dense_graph": connect(plain(1.1 * np.indices((2, 2, 4)).reshape(3, -1).T, []), 5.0),
}


@dataclass(frozen=True)
class Robustness:
    ok: bool
    fault: str | None


def measure(subject: NetworkSubject, earlier: Card) -> tuple[dict[str, Robustness], list[Finding]]:
    checks, findings = {}, []
    for key, graph in DEGENERATE.items():
        fault = _fault(subject, graph) or _fault(subject.in_float32, graph)
        checks[key], name = Robustness(fault is None, fault), key.replace("_", " ")
        if fault:
            shown = as_they_are("The graph on which it fails.", {name: graph})
            findings.append(Finding(key, Kind.WARNING, f"On {name}, {fault}.", [shown]))
    return checks, findings


def facts(checks: dict[str, Robustness]) -> list[Fact]:
    return [
        (key.replace("_", " ").capitalize(), judged("finite" if check.ok else "FAILS", check.ok))
        for key, check in checks.items()
    ]


SECTION = Section("robustness", dict[str, Robustness], measure, facts)


def _fault(subject: NetworkSubject, graph: Graph) -> str | None:
    network, batch = subject.networks[0], to_batch([graph, graph], subject.dtype)
    pos = batch.pos.requires_grad_()
    batch.pos = pos.clone()  # which the model may change in place
    inputs = [pos, *(weight for weight in network.parameters() if weight.requires_grad)]
    try:
        output = embed(network, batch)
        if not output.isfinite().all():
            return "the output is not finite"
        if not output.requires_grad:
            return None
        with blaming(type(network), "failed in the backward pass"):
            forces, *gradients = torch.autograd.grad(
                output.square().sum(), inputs, materialize_grads=True
            )
    except CodeError as error:
        return str(error).removesuffix(f". {INTERFACE}")
    if not all(gradient.isfinite().all() for gradient in gradients):
        return "the weights' gradient is not finite"
    return None if forces.isfinite().all() else "the positions' gradient is not finite"
