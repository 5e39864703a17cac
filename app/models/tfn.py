"""Tensor field networks (Thomas et al. 2018): convolutions with spherical-harmonic filters."""

from typing import cast

import torch
from torch import Tensor, nn
from torch.nn.functional import silu
from torch_geometric.data import Batch

from app.models import bounds
from app.models.layers.convolution import Convolution
from app.models.layers.embedding import TypeEmbedding
from app.models.layers.filters import EdgeFilters
from app.models.layers.graph import full_precision, gather, pool, sum_into
from app.models.layers.irreps import Mix, added, check_orders, order_of_row
from app.models.network import Network

TRANSPORT = 5.0  # makes up for the gate and for the other paths


class Layer(nn.Module):
    """Convolution, self-interaction, then η(V + b) for l = 0 and η(‖V‖ + b) V above."""

    def __init__(
        self, ell_in: int, max_ell: int, width: int, group: str, normalise: bool | None
    ) -> None:
        super().__init__()
        self.convolution = Convolution(ell_in, max_ell, width, group, normalise)
        self.centre = Mix([1] * (ell_in + 1), width)  # the filter at distance zero
        self.bias = nn.Parameter(torch.zeros(max_ell + 1, width))
        self.order_of_row: Tensor  # of the tensors, counted from l = 1
        self.register_buffer("order_of_row", order_of_row(max_ell)[1:] - 1, persistent=False)

    def forward(self, features: Tensor, edges: EdgeFilters) -> Tensor:
        neighbours = self.convolution(features, edges)
        with full_precision(features):
            v = added(neighbours, self.centre(features))
        scalars, tensors = v.split([1, len(self.order_of_row)])
        first, others = self.bias[:, None].split([1, len(self.bias) - 1])
        gates = gather(torch.sigmoid(self.norms(tensors) + others), self.order_of_row)
        return torch.cat([silu(scalars + first), gates * tensors])

    def norms(self, tensors: Tensor) -> Tensor:
        """‖V‖ of each order from 1 on, smoothed at zero: `[l, nodes, channels]`."""
        return (sum_into(tensors.square(), self.order_of_row, len(self.bias) - 1) + 0.01).sqrt()


class TFN(Network):
    """Nodes hold `width` channels of each order up to `max_ell`."""

    stackable = True

    def __init__(
        self,
        num_layers: int,
        width: int = 16,
        max_ell: int = 2,
        group: str = "O3",
        max_radius: float | None = None,
        readout: str = "invariant",
        normalise: bool | None = None,
        long_range: bool | None = None,
    ) -> None:
        super().__init__(num_layers, width, max_radius, readout, normalise=normalise)
        check_orders(max_ell, group)
        self.max_ell, self.group = max_ell, group
        self.bound = bounds.tfn(num_layers, self.equivariant, max_ell, group)
        self.embedding = TypeEmbedding(width)
        self.layers = nn.ModuleList(
            Layer(max_ell if t else 0, max_ell, width, group, normalise) for t in range(num_layers)
        )
        for layer in self.layers if long_range else ():
            cast(Layer, layer).convolution.favour_transport(TRANSPORT)

    def forward(self, batch: Batch) -> Tensor:
        edges = EdgeFilters(batch, self.max_ell, self.max_radius, self.group)
        features = self.embedding(batch)[None]
        for layer in self.layers:
            features = self.tame(layer(features, edges), dims=(0, 2))
        if not self.equivariant:
            # What the last layer gathers from two sides meets only in the norms.
            features = torch.cat([features[:1], cast(Layer, layer).norms(features[1:])])
        return pool(features.transpose(0, 1).flatten(1), batch)
