"""2-F-DisGNN (Li et al. 2023): a state for every ordered pair of nodes, from distances alone."""

import torch
from torch import Tensor, nn
from torch_geometric.data import Batch
from torch_geometric.utils import to_dense_adj, to_dense_batch

from app.errors import InputError
from app.models import bounds
from app.models.layers.bases import dense, gaussians, mlp
from app.models.layers.directional import Residual
from app.models.layers.embedding import TypeEmbedding
from app.models.layers.graph import edge_vectors, faded, full_precision, safe_norm
from app.models.network import Network

GAUSSIANS = 16
MAX_NODES = 200  # in one graph: a layer's time is cubic in them, and its memory quadratic


class Layer(nn.Module):
    """h_ij ← h_ij + φ(f(h_ij) ∘ Σ_k g(h_ik) ∘ g′(h_kj)), the update of folklore 2-WL"""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm, self.phi = nn.LayerNorm(width), Residual(width)
        self.factors = nn.ModuleList(mlp(width, width, width).append(nn.SiLU()) for _ in range(3))

    def forward(self, h: Tensor, mask: Tensor) -> Tensor:
        normed = self.norm(h)
        own, left, right = (factor(normed) * mask for factor in self.factors)
        with full_precision(h):  # the pairs differ in these sums alone
            paths = torch.einsum("bikc,bkjc->bijc", left.to(h), right.to(h))
        return h + self.phi(own * paths)


class DisGNN(Network):
    """A pair starts from its two types, and from its distance if it is an edge."""

    stackable = True

    def __init__(self, num_layers: int, width: int = 16, max_radius: float | None = None) -> None:
        super().__init__(num_layers, width, max_radius)
        self.bound = bounds.disgnn(num_layers)
        self.first, self.second = TypeEmbedding(width), TypeEmbedding(width)
        self.relation = dense(GAUSSIANS + 2, width)
        self.mix, self.output = Residual(width), mlp(width, width, width)
        self.layers = nn.ModuleList(Layer(width) for _ in range(num_layers))

    def forward(self, batch: Batch) -> Tensor:
        _require_molecules(batch)
        nodes = torch.arange(len(batch.z), device=batch.z.device)
        node, is_real = to_dense_batch(nodes, batch.batch, batch_size=batch.num_graphs)
        types = self.first(batch)[node][:, :, None] * self.second(batch)[node][:, None]
        h = self.mix(types * self.relation(self._relations(batch, node.shape[1]))).to(batch.pos)
        mask = (is_real[:, :, None] & is_real[:, None])[..., None]
        for layer in self.layers:
            h = layer(h, mask)
        return (self.output(h).to(h) * mask).sum(dim=(1, 2))

    def _relations(self, batch: Batch, nodes: int) -> Tensor:
        """`[graphs, nodes, nodes, features]`: an edge's length, that there is one, and i = j."""
        radial = gaussians(safe_norm(edge_vectors(batch)), GAUSSIANS, self.max_radius)
        features = faded(nn.functional.pad(radial, (0, 1), value=1.0), batch)
        edges = to_dense_adj(batch.edge_index, batch.batch, features, nodes, batch.num_graphs)
        is_same = torch.eye(nodes).to(edges)[:, :, None].expand(len(edges), -1, -1, -1)
        return torch.cat([edges, is_same], dim=3)


def _require_molecules(batch: Batch) -> None:
    if getattr(batch, "lattice_shift", batch.shift).any():
        raise InputError("DisGNN has one state for each pair of nodes, so it takes no crystals.")
    if torch.bincount(batch.batch).max() > MAX_NODES:
        raise InputError(f"DisGNN's cost is cubic, so it takes graphs of up to {MAX_NODES} nodes.")
