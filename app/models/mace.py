"""MACE (Batatia et al. 2022): messages of higher body order, from products of an atomic basis."""

from itertools import pairwise
from typing import cast

import torch
from torch import Tensor, nn
from torch_geometric.data import Batch

from app.errors import require_integer, require_positive
from app.models import bounds
from app.models.layers.bases import dense, mlp
from app.models.layers.contraction import SymmetricContraction
from app.models.layers.convolution import Convolution
from app.models.layers.embedding import TypeEmbedding
from app.models.layers.filters import EdgeFilters
from app.models.layers.graph import full_precision, pool
from app.models.layers.irreps import MAX_ELL, Mix, added, check_orders
from app.models.network import Network

SPECIES = 8  # the rank of the weights' dependence on the element
TRANSPORT = 32.0  # makes up for the mean, and for the other paths and products


def normalised(features: Tensor) -> Tensor:
    """Bound each node's features: products of products would overflow within a few layers."""
    return features * (1 + features.square().mean(dim=(0, 2), keepdim=True)).rsqrt()


class Layer(nn.Module):
    """A = convolution(W h),  m = contraction(A ⊗ … ⊗ A),  h ← W m + W h"""

    def __init__(
        self,
        ell_in: int,
        max_ell: int,
        ell_out: int,
        correlation: int,
        width: int,
        group: str,
        average_neighbours: float,
        max_product_ell: int,
    ) -> None:
        super().__init__()
        self.average_neighbours = average_neighbours
        self.before = Mix([1] * (ell_in + 1), width)
        self.atomic_basis = Convolution(ell_in, max_ell, width, group)
        self.contraction = SymmetricContraction(
            max_ell, ell_out, correlation, width, SPECIES, group, max_product_ell
        )
        self.update = Mix([1] * (ell_out + 1), width)
        self.residual = Mix([1] * (min(ell_in, ell_out) + 1), width)

    def forward(self, h: Tensor, species: Tensor, edges: EdgeFilters) -> Tensor:
        with full_precision(species):
            h = normalised(h)
            sent = self.before(h) / self.average_neighbours
        a = self.atomic_basis(sent, edges)
        with full_precision(species):
            return added(self.update(self.contraction(a, species)), self.residual(h))


class MACE(Network):
    """A layer has body order `correlation` + 1. Every layer's scalars are read out."""

    stackable = True

    def __init__(
        self,
        num_layers: int,
        width: int = 16,
        max_ell: int = 2,
        correlation: int = 3,
        group: str = "O3",
        max_radius: float | None = None,
        readout: str = "invariant",
        average_neighbours: float = 2.0,
        max_product_ell: int | None = None,
        long_range: bool | None = None,
    ) -> None:
        super().__init__(num_layers, width, max_radius, readout)
        check_orders(max_ell, group)
        require_integer("model.correlation", correlation, 1, 4)
        require_positive("model.average_neighbours", average_neighbours)
        if max_product_ell is None:
            max_product_ell = bounds.USUAL_PRODUCTS - (correlation == 4)
        require_integer("model.max_product_ell", max_product_ell, 0, MAX_ELL)
        self.max_ell, self.group = max_ell, group
        order = max_ell if self.equivariant else 0
        self.bound = bounds.mace(num_layers, self.equivariant, max_ell, group, correlation)
        self.embedding, self.species = TypeEmbedding(width), TypeEmbedding(SPECIES)
        orders = [0] + [max_ell] * (num_layers - 1) + [order]
        sizes = correlation, width, group, average_neighbours, max_product_ell
        self.layers = nn.ModuleList(
            Layer(ell_in, max_ell, ell_out, *sizes) for ell_in, ell_out in pairwise(orders)
        )
        for layer in self.layers if long_range else ():
            cast(Layer, layer).atomic_basis.favour_transport(TRANSPORT)
        self.readouts = nn.ModuleList(dense(width, width) for _ in range(num_layers - 1))
        self.readouts.append(mlp(width, width, width))

    def forward(self, batch: Batch) -> Tensor:
        edges = EdgeFilters(batch, self.max_ell, self.max_radius, self.group)
        h, species, outputs = self.embedding(batch)[None], self.species(batch), []
        for layer, readout in zip(self.layers, self.readouts, strict=True):
            h = layer(h, species, edges)
            with full_precision(species):  # small differences between graphs end up here
                outputs.append(readout(h[0]))
        scalars = torch.stack(outputs).sum(dim=0)
        return pool(
            torch.cat([scalars, h[1:].transpose(0, 1).flatten(1)], dim=1)
            if self.equivariant
            else scalars,
            batch,
        )
