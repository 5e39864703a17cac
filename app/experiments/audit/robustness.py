"""Whether outputs and gradients stay finite where geometry degenerates."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import nn

from app.experiments.audit.probes import DEGENERATE
from app.geometry.graph import Graph
from app.models.batching import to_batch
from app.models.blame import INTERFACE, ModelError, blaming
from app.models.building import embed
from app.models.separation import awake_networks


def check_robustness(model: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    networks = {
        dtype: awake_networks(model, dtype=dtype)[0] for dtype in (torch.float64, torch.float32)
    }
    report = {}
    for name, graph in DEGENERATE.items():
        faults = (_fault(network, graph, dtype) for dtype, network in networks.items())
        fault = next(filter(None, faults), None)
        report[name] = {"ok": fault is None, "fault": fault}
    return report


def _fault(network: nn.Module, graph: Graph, dtype: torch.dtype) -> str | None:
    batch = to_batch([graph, graph], dtype)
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
    except ModelError as error:
        return str(error).removesuffix(f". {INTERFACE}")
    if not all(gradient.isfinite().all() for gradient in gradients):
        return "the weights' gradient is not finite"
    return None if forces.isfinite().all() else "the positions' gradient is not finite"
