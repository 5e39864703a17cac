"""MACE (Batatia et al. 2022): messages of higher body order, from products of an atomic basis."""

import torch
from torch import Tensor, nn
from torch_geometric.data import Batch

from app.errors import require_integer
from app.models.layers.bases import dense, mlp
from app.models.layers.contraction import SymmetricContraction
from app.models.layers.convolution import Convolution, Edges
from app.models.layers.graph import TypeEmbedding, full_precision, pool
from app.models.layers.irreps import Features, Mix, added, check_orders, flattened
from app.oracle.bound import Bound

SPECIES = 8  # the rank of the weights' dependence on the element
AVERAGE_NEIGHBOURS = 2.0


def normalised(features: Features) -> Features:
    """Bound each node's features: products of products would overflow within a few layers."""
    scale = (1 + flattened(features).square().mean(dim=1)).rsqrt()[:, None, None]
    return [x * scale for x in features]


class Layer(nn.Module):
    """A = convolution(W h),  m = contraction(A ⊗ … ⊗ A),  h ← W m + W h"""

    def __init__(
        self, ell_in: int, max_ell: int, ell_out: int, correlation: int, width: int, group: str
    ) -> None:
        super().__init__()
        self.before = Mix([width] * (ell_in + 1), width)
        self.atomic_basis = Convolution(ell_in, max_ell, width, group)
        self.contraction = SymmetricContraction(
            max_ell, ell_out, correlation, width, SPECIES, group
        )
        self.update = Mix([width] * (ell_out + 1), width)
        self.residual = Mix([width] * (min(ell_in, ell_out) + 1), width)

    def forward(self, h: Features, species: Tensor, edges: Edges) -> Features:
        with full_precision(species):
            h = normalised(h)
            sent = [x / AVERAGE_NEIGHBOURS for x in self.before(h)]
        a = self.atomic_basis(sent, edges)
        with full_precision(species):
            return added(self.update(self.contraction(a, species)), self.residual(h))


class MACE(nn.Module):
    def __init__(
        self,
        num_layers: int,
        width: int = 16,
        max_ell: int = 2,
        correlation: int = 3,
        group: str = "O3",
        max_radius: float = 10.0,
        readout: str = "invariant",
    ) -> None:
        super().__init__()
        check_orders(max_ell, group)
        require_integer("model.correlation", correlation, 1, 4)
        self.max_ell, self.max_radius, self.group = max_ell, max_radius, group
        order = max_ell if readout == "equivariant" else 0
        test = "gwl"
        if num_layers == 1 and order == 0:
            test = f"igwl_{correlation + 1}" if correlation < 4 else "igwl"
        self.bound = Bound(test, num_layers, group, order)
        self.embedding, self.species = TypeEmbedding(width), TypeEmbedding(SPECIES)
        orders = [0] + [max_ell] * (num_layers - 1) + [order]
        self.layers = nn.ModuleList(
            Layer(orders[t], max_ell, orders[t + 1], correlation, width, group)
            for t in range(num_layers)
        )
        self.readouts = nn.ModuleList(dense(width, width) for _ in range(num_layers - 1))
        self.readouts.append(mlp(width, width, width))

    def forward(self, batch: Batch) -> Tensor:
        edges = Edges(batch, self.max_ell, self.max_radius, self.group)
        h, species, outputs = [self.embedding(batch.z)[:, None]], self.species(batch.z), []
        for layer, readout in zip(self.layers, self.readouts, strict=True):
            h = layer(h, species, edges)
            with full_precision(species):  # small differences between graphs end up here
                outputs.append(readout(h[0]))
        return pool(flattened([torch.stack(outputs).sum(dim=0), *h[1:]]), batch)
