"""Tensor field networks (Thomas et al. 2018): convolutions with spherical-harmonic filters."""

import torch
from torch import Tensor, nn
from torch.nn.functional import silu
from torch_geometric.data import Batch

from app.models.layers.convolution import Convolution, Edges
from app.models.layers.graph import TypeEmbedding, full_precision, pool, safe_norm
from app.models.layers.irreps import Features, Mix, added, check_orders, flattened
from app.models.network import Network
from app.oracle.bound import Bound


def norms(x: Tensor) -> Tensor:
    """‖V‖ of each channel: `[nodes, 1, channels]`."""
    return safe_norm(x, dim=1, floor=0.1)[:, None]


class Layer(nn.Module):
    """Convolution, self-interaction, then η(V + b) for l = 0 and η(‖V‖ + b) V above."""

    def __init__(self, ell_in: int, max_ell: int, width: int, group: str, normalise: bool) -> None:
        super().__init__()
        self.convolution = Convolution(ell_in, max_ell, width, group, normalise)
        self.centre = Mix([width] * (ell_in + 1), width)  # the filter at distance zero
        self.bias = nn.Parameter(torch.zeros(max_ell + 1, width))

    def forward(self, features: Features, edges: Edges) -> Features:
        neighbours = self.convolution(features, edges)
        with full_precision(features[0]):
            scalars, *tensors = added(neighbours, self.centre(features))
        first, *biases = self.bias.unbind()
        gated = [torch.sigmoid(norms(x) + b) * x for x, b in zip(tensors, biases, strict=True)]
        return [silu(scalars + first), *gated]


class TFN(Network):
    """Nodes hold `width` channels of each order up to `max_ell`."""

    stackable = True

    def __init__(
        self,
        num_layers: int,
        width: int = 16,
        max_ell: int = 2,
        group: str = "O3",
        max_radius: float = 10.0,
        readout: str = "invariant",
        normalise: bool = False,
    ) -> None:
        super().__init__(width, max_radius, readout)
        check_orders(max_ell, group)
        self.max_ell, self.max_radius, self.group = max_ell, max_radius, group
        # After one layer the norms are three-body terms.
        test = "igwl_3" if num_layers == 1 and not self.equivariant else "gwl"
        self.bound = Bound(test, num_layers, group, order=max_ell if self.equivariant else 0)
        self.embedding = TypeEmbedding(width)
        self.layers = nn.ModuleList(
            Layer(max_ell if t else 0, max_ell, width, group, normalise) for t in range(num_layers)
        )

    def forward(self, batch: Batch) -> Tensor:
        edges = Edges(batch, self.max_ell, self.max_radius, self.group)
        features = [self.embedding(batch.z)[:, None]]
        for layer in self.layers:
            features = layer(features, edges)
        if not self.equivariant:
            # What the last layer gathers from two sides meets only in the norms.
            features = [features[0], *map(norms, features[1:])]
        return pool(flattened(features), batch)
