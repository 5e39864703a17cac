"""A network as an interatomic potential: an energy, with forces and stress as its gradients."""

from collections.abc import Mapping
from copy import copy
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch_geometric.data import Batch

from app.config.blame import CodeError
from app.config.schema import ModelConfig
from app.geometry.graph import Graph
from app.models.layers.bases import envelope
from app.models.layers.graph import edge_vectors, full_precision, gather, safe_norm
from app.subjects.batching import to_batch
from app.subjects.building import build_network, declared_bound, embed


class Prediction(NamedTuple):
    energy: Tensor  # [frames], in eV above the atoms' reference energies
    forces: Tensor | None  # [atoms, 3]
    virial: Tensor | None  # [frames, 3, 3]: dE/dε, which is the stress times the volume


class EnergyModel(nn.Module):
    """E = scale · w · network(frame),  F = −dE/dx,  σ = (dE/dε) / V

    Args:
        model: The network. Its pooled output may have any width.
        cutoff: In Å. The batch's `edge_weight` falls smoothly to 0 there.
        scale: In eV, the typical size of the targets.
        neighbours: The typical sum of the envelope over an atom's edges.
        reference: The energy of an atom of each element. It is too large to add in float32, so
            it is no part of the output.
    """

    def __init__(
        self,
        model: ModelConfig,
        cutoff: float,
        scale: float,
        neighbours: float,
        reference: Mapping[int, float],
        seed: int = 0,
        dtype: torch.dtype = torch.float32,
    ) -> None:
        super().__init__()
        self.cutoff, self.scale, self.reference = cutoff, scale, reference
        self.edge_scale = max(neighbours, 1.0) ** -0.5
        self.network = build_network(model, seed, dtype)
        self.bound = declared_bound(self.network, model)
        width = self._width(dtype)
        first = torch.randn(width, generator=torch.Generator().manual_seed(seed)) / width
        self.head = nn.Parameter((first if width > 1 else torch.ones(1)).to(dtype))

    def forward(self, batch: Batch, forces: bool = True, stress: bool = False) -> Prediction:
        if not (forces or stress):
            return Prediction(self._energy(copy(batch)), None, None)
        keeps_graph = torch.is_grad_enabled() and self.training
        with torch.inference_mode(False), torch.enable_grad():
            batch = batch.clone() if batch.pos.is_inference() else copy(batch)
            pos = batch.pos = batch.pos.detach().requires_grad_()
            strain = pos.new_zeros(batch.num_graphs, 3, 3, requires_grad=stress)
            if stress:
                of_atom = gather(strain, batch.batch)
                batch.pos = pos + (of_atom * pos[:, None]).sum(dim=2)
                of_edge = gather(of_atom, batch.edge_index[0])
                batch.shift = batch.shift + (of_edge * batch.shift[:, None]).sum(dim=2)
            energy = self._energy(batch)
            if not energy.requires_grad:
                raise CodeError("The network's output has no gradient, so it gives no forces.")
            slope, *virial = torch.autograd.grad(
                energy.sum(),
                [pos, strain] if stress else [pos],
                create_graph=keeps_graph,
                materialize_grads=True,
            )
        symmetric = (virial[0] + virial[0].mT) / 2 if stress else None
        return Prediction(energy if keeps_graph else energy.detach(), -slope, symmetric)

    def _energy(self, batch: Batch) -> Tensor:
        embedding = self._embed(batch)
        with full_precision(embedding):
            return self.scale * (embedding.to(self.head) @ self.head)

    def _embed(self, batch: Batch) -> Tensor:
        length = safe_norm(edge_vectors(batch))
        batch.edge_weight = self.edge_scale * envelope(length, self.cutoff)
        return embed(self.network, batch)

    @torch.no_grad()
    def _width(self, dtype: torch.dtype) -> int:
        z, pos = [min(self.reference)] * 3, torch.eye(3).numpy() * self.cutoff / 2
        triangle = to_batch([Graph.from_arrays(z, pos, [(0, 1), (0, 2), (1, 2)])], dtype)
        self.network.eval()
        width = self._embed(triangle).shape[1]
        self.network.train()
        return width
