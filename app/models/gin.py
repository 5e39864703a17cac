"""GIN (Xu et al. 2019): sums of neighbours, as strong as WL. It ignores positions."""

import torch
from torch import Tensor, nn
from torch_geometric.data import Batch
from torch_geometric.nn import GINConv

from app.errors import InputError
from app.models import bounds
from app.models.layers.bases import mlp
from app.models.layers.embedding import TypeEmbedding
from app.models.layers.graph import pool
from app.models.network import Network


class GIN(Network):
    """h_v ← MLP((1 + ε) h_v + Σ_u h_u). The readout joins the sums of all layers."""

    def __init__(self, num_layers: int, width: int = 32, normalise: bool | None = None) -> None:
        super().__init__(num_layers, width, normalise=normalise)
        if normalise:
            raise InputError("model.normalise=true would have no effect: GIN keeps its plain sums.")
        self.bound = bounds.gin(num_layers)
        self.embedding = TypeEmbedding(width)
        self.layers = nn.ModuleList(
            GINConv(mlp(width, width, width, activation=nn.ReLU).append(nn.ReLU()), train_eps=True)
            for _ in range(num_layers)
        )

    def forward(self, batch: Batch) -> Tensor:
        states = [self.embedding(batch)]
        for layer in self.layers:
            states.append(self.tame(layer(states[-1], batch.edge_index)))
        return pool(torch.cat(states, dim=1), batch)
