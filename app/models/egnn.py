"""E-GNN (Satorras et al. 2021): messages from distances, which also move the coordinates."""

from typing import cast

import torch
from torch import Tensor, nn
from torch_geometric.data import Batch

from app.models import bounds
from app.models.layers.bases import mlp
from app.models.layers.embedding import TypeEmbedding
from app.models.layers.graph import edge_vectors, faded, gather, pool, safe_norm, sum_into
from app.models.network import Network


class EGCL(nn.Module):
    """m_ij = φ_e(h_i, h_j, ‖x_ij‖²),  x_i ← x_i + Σ_j x_ij φ_x(m_ij),  h_i ← φ_h(h_i, Σ_j m_ij)"""

    def __init__(self, width: int, moves: bool, normalise: bool | None, long_range: bool) -> None:
        super().__init__()
        self.normalise = normalise
        self.phi_e = mlp(2 * width + 1, width, width).append(nn.SiLU())
        self.phi_x = mlp(width, width, 1).append(nn.Tanh()) if moves else None
        if long_range and self.phi_x is not None:  # a weight near 1, where a random one may be 0
            last = cast(nn.Linear, self.phi_x[-2])
            last.weight.data *= 0.3
            last.bias.data += 2.0
        self.phi_h = mlp(2 * width, width, width)

    def forward(self, h: Tensor, x: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        sender, receiver = batch.edge_index
        x_ij = edge_vectors(batch, x)
        squared = x_ij.square().sum(dim=1, keepdim=True)
        m = self.phi_e(torch.cat([gather(h, receiver), gather(h, sender), squared.log1p()], dim=1))
        if self.phi_x is not None:
            step = x_ij / safe_norm(x_ij, floor=1.0)[:, None] * self.phi_x(m)
            x = x + sum_into(faded(step, batch), receiver, len(x), self.normalise)
        m_i = sum_into(faded(m, batch), receiver, len(h), self.normalise)
        return h + self.phi_h(torch.cat([h, m_i], dim=1)), x


class EGNN(Network):
    """The equivariant readout adds how far the coordinates have moved, a vector."""

    stackable = True

    def __init__(
        self,
        num_layers: int,
        width: int = 32,
        readout: str = "invariant",
        normalise: bool | None = None,
        long_range: bool | None = None,
    ) -> None:
        super().__init__(num_layers, width, readout=readout, normalise=normalise)
        self.bound = bounds.egnn(num_layers, self.equivariant)
        self.embedding = TypeEmbedding(width)
        self.layers = nn.ModuleList(
            EGCL(width, self.equivariant or t < num_layers - 1, normalise, bool(long_range))
            for t in range(num_layers)
        )

    def forward(self, batch: Batch) -> Tensor:
        h, x = self.embedding(batch), batch.pos
        for layer in self.layers:
            h, x = layer(self.tame(h), x, batch)
        return pool(torch.cat([h, x - batch.pos], dim=1) if self.equivariant else h, batch)
