"""The blocks that DimeNet, SphereNet and GemNet share. Their states live on directed edges."""

import torch
from torch import Tensor, nn
from torch.nn.functional import silu
from torch_geometric.data import Batch

from app.models.layers.bases import dense, mlp
from app.models.layers.embedding import TypeEmbedding
from app.models.layers.graph import gather, sum_into

RADIAL_SIZE = 6
ORDERS = 4  # of the spherical harmonics: l = 0 … 3
BOTTLENECK = 8


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = mlp(width, width, width).append(nn.SiLU())

    def forward(self, x: Tensor) -> Tensor:
        return (x + self.layers(x)) / 2**0.5


class EmbeddingBlock(nn.Module):
    """h_i = embedding(z_i),  m_ji = σ(W [h_j ‖ h_i ‖ W e_RBF(d_ji)])"""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.types = TypeEmbedding(width)
        self.radial = dense(RADIAL_SIZE, width)
        self.combine = dense(3 * width, width)

    def forward(self, batch: Batch, rbf: Tensor) -> tuple[Tensor, Tensor]:
        h = self.types(batch)
        ends = [gather(h, end) for end in batch.edge_index]
        return h, silu(self.combine(torch.cat([*ends, self.radial(rbf)], dim=1)))


class OutputBlock(nn.Module):
    """t_i = MLP(Σ_j W e_RBF(d_ji) ∘ m_ji)"""

    def __init__(self, width: int, normalise: bool | None) -> None:
        super().__init__()
        self.normalise = normalise
        self.radial = dense(RADIAL_SIZE, width, bias=False)
        self.layers = mlp(width, width, width)

    def forward(self, m: Tensor, rbf: Tensor, batch: Batch) -> Tensor:
        receiver, nodes = batch.edge_index[1], len(batch.z)
        return self.layers(sum_into(self.radial(rbf) * m, receiver, nodes, self.normalise))


class MessageUpdate(nn.Module):
    """Join an edge's own message and what reached it, with residual blocks around a skip."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.own = dense(width, width)
        self.before_skip = nn.Sequential(Residual(width), dense(width, width), nn.SiLU())
        self.after_skip = Residual(width)

    def forward(self, m: Tensor, received: Tensor) -> Tensor:
        return self.after_skip(m + self.before_skip(silu(self.own(m)) + received))


class Bilinear(nn.Module):
    """Σ (W basis)ᵀ 𝐖 m over the walks that end in each edge. Summing before 𝐖 saves work."""

    def __init__(self, basis_size: int, width: int, normalise: bool | None) -> None:
        super().__init__()
        self.normalise = normalise
        self.basis = dense(basis_size, BOTTLENECK, bias=False)
        self.weight = dense(BOTTLENECK * width, width, bias=False)

    def forward(self, m: Tensor, basis: Tensor, edge: Tensor, edges: int) -> Tensor:
        outer = self.basis(basis)[:, :, None] * m[:, None]
        return self.weight(sum_into(outer.flatten(1), edge, edges, self.normalise))
