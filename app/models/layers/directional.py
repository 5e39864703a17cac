"""The blocks that DimeNet, SphereNet and GemNet share. Their states live on directed edges.

As in their papers, m_ji is the message on the edge from j to i, `[edges, width]`. e_RBF is the
radial basis of its length, `[edges, RADIAL_SIZE]`, σ is SiLU, and ‖ joins features end to end.
Each block takes `width`, the number of channels. `normalise` is explained in `graph.normaliser`.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import silu
from torch_geometric.data import Batch

from app.models.layers.bases import dense, mlp
from app.models.layers.embedding import TypeEmbedding
from app.models.layers.graph import gather, sum_into

RADIAL_SIZE = 6  # functions in the radial basis
ORDERS = 4  # of the spherical harmonics: l = 0 … 3
BOTTLENECK = 8  # the width to which an angular basis is reduced before it meets the messages


class Residual(nn.Module):
    """A skip connection, (x + σ(MLP(x))) / √2, on features `[…, width]`."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = mlp(width, width, width).append(nn.SiLU())

    def forward(self, x: Tensor) -> Tensor:
        return (x + self.layers(x)) / 2**0.5


class EmbeddingBlock(nn.Module):
    """The first states: h_i = embedding(z_i),  m_ji = σ(W [h_j ‖ h_i ‖ W e_RBF(d_ji)])."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.types = TypeEmbedding(width)
        self.radial = dense(RADIAL_SIZE, width)
        self.combine = dense(3 * width, width)

    def forward(self, batch: Batch, rbf: Tensor) -> tuple[Tensor, Tensor]:
        """The nodes' features h, `[nodes, width]`, and the messages m, `[edges, width]`."""
        h = self.types(batch)
        sender, receiver = batch.edge_index
        joined = torch.cat([gather(h, sender), gather(h, receiver), self.radial(rbf)], dim=1)
        return h, silu(self.combine(joined))


class OutputBlock(nn.Module):
    """From the messages back to the nodes: t_i = MLP(Σ_j W e_RBF(d_ji) ∘ m_ji)."""

    def __init__(self, width: int, normalise: bool | None) -> None:
        super().__init__()
        self.normalise = normalise
        self.radial = dense(RADIAL_SIZE, width, bias=False)
        self.layers = mlp(width, width, width)

    def forward(self, m: Tensor, rbf: Tensor, batch: Batch) -> Tensor:
        """The nodes' outputs t, `[nodes, width]`."""
        receiver = batch.edge_index[1]
        sums = sum_into(self.radial(rbf) * m, receiver, len(batch.z), self.normalise)
        return self.layers(sums)


class MessageUpdate(nn.Module):
    """Joins an edge's own message and what reached it, with residual blocks around a skip."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.own = dense(width, width)  # checkpoints hold the weights under these three names
        self.before_skip = nn.Sequential(Residual(width), dense(width, width), nn.SiLU())
        self.after_skip = Residual(width)

    def forward(self, m: Tensor, received: Tensor) -> Tensor:
        """The next messages. They, `m` and `received` are all `[edges, width]`."""
        joined = silu(self.own(m)) + received
        return self.after_skip(m + self.before_skip(joined))


class Bilinear(nn.Module):
    """Σ (W basis)ᵀ 𝐖 m over the walks that end in each edge. Summing before 𝐖 saves work."""

    def __init__(self, basis_size: int, width: int, normalise: bool | None) -> None:
        super().__init__()
        self.normalise = normalise
        self.basis = dense(basis_size, BOTTLENECK, bias=False)
        self.weight = dense(BOTTLENECK * width, width, bias=False)

    def forward(self, m: Tensor, basis: Tensor, edge: Tensor, edges: int) -> Tensor:
        """What reaches each edge, `[edges, width]`.

        Args:
            m: `[walks, width]`, the message on the edge in which each walk starts.
            basis: `[walks, basis_size]`, which describes the walk's lengths and angles.
            edge: `[walks]`, the edge in which it ends.
            edges: The number of edges.
        """
        outer = self.basis(basis)[:, :, None] * m[:, None]  # [walks, BOTTLENECK, width]
        sums = sum_into(outer.flatten(1), edge, edges, self.normalise)
        return self.weight(sums)
