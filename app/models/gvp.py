"""GVP-GNN (Jing et al. 2021), with vector gating: perceptrons on scalars and vectors."""

import torch
from torch import Tensor, nn
from torch.nn.functional import silu
from torch_geometric.data import Batch

from app.errors import require_integer
from app.models import bounds
from app.models.layers.bases import dense, gaussians
from app.models.layers.embedding import TypeEmbedding
from app.models.layers.graph import (
    edge_vectors,
    faded,
    full_precision,
    gather,
    length_and_direction,
    pool,
    safe_norm,
    sum_into,
)
from app.models.network import MAX_WIDTH, Network

GAUSSIANS = 16
TRANSPORT = 4.0  # makes up for the mean, and for the message's other inputs

Size = tuple[int, int]  # scalar and vector channels
State = tuple[Tensor, Tensor]  # s: [n, scalars], V: [n, 3, vectors]


class GVP(nn.Module):
    """s′ = σ(W_m [s ‖ ‖W_h V‖] + b),  V′ = sigmoid(W_g s′ + b_g) ∘ W_μ W_h V"""

    def __init__(self, inputs: Size, outputs: Size, activate: bool = True) -> None:
        super().__init__()
        hidden = max(inputs[1], outputs[1])
        self.activate = activate
        self.w_h = dense(inputs[1], hidden, bias=False)
        self.w_m = dense(inputs[0] + hidden, outputs[0])
        self.w_mu = dense(hidden, outputs[1], bias=False, gain=2.0) if outputs[1] else None
        self.w_g = dense(outputs[0], outputs[1]) if outputs[1] else None

    def forward(self, state: State) -> State:
        s, v = state
        with full_precision(v):
            v_h = self.w_h(v)
            v_mu = v_h[:, :, :0] if self.w_mu is None else self.w_mu(v_h)
        s = self.w_m(torch.cat([s, safe_norm(v_h, dim=1, floor=1e-2)], dim=1))
        if self.w_g is not None:
            v_mu = v_mu * torch.sigmoid(self.w_g(s))[:, None]
        return silu(s) if self.activate else s, v_mu


class AddAndNorm(nn.LayerNorm):
    """A residual step, then layer norm: the vectors shrink to a mean square norm below 1."""

    def step(self, state: State, update: State) -> State:
        s, v = state[0] + update[0], state[1] + update[1]
        return self(s), v * (1 + v.square().sum(1, keepdim=True).mean(2, keepdim=True)).rsqrt()


class Layer(nn.Module):
    """h_i ← norm(h_i + mean_j g(h_j, h_i, h_ji)),  then  h_i ← norm(h_i + g(h_i))"""

    def __init__(self, size: Size, long_range: bool) -> None:
        super().__init__()
        joined = (2 * size[0] + GAUSSIANS, 2 * size[1] + 1)
        first = GVP(joined, size)
        if long_range:  # the sender's vectors come first
            first.w_h.weight.data[:, : size[1]] *= TRANSPORT
        self.message = nn.Sequential(first, GVP(size, size), GVP(size, size, False))
        self.feed_forward = nn.Sequential(GVP(size, size), GVP(size, size, activate=False))
        self.after_message, self.after_feed_forward = AddAndNorm(size[0]), AddAndNorm(size[0])

    def forward(self, h: State, edges: State, batch: Batch, share: Tensor) -> State:
        sender, receiver = batch.edge_index
        joined = tuple(
            torch.cat([gather(x, sender), gather(x, receiver), edge], dim=-1)
            for x, edge in zip(h, edges, strict=True)
        )
        s, v = (sum_into(faded(m, batch), receiver, len(h[0])) for m in self.message(joined))
        h = self.after_message.step(h, (s * share[:, None], v * share[:, None, None]))
        return self.after_feed_forward.step(h, self.feed_forward(h))


class GVPGNN(Network):
    """Nodes hold `width` scalars and `vectors` vectors, and edges a length and a direction."""

    stackable = True

    def __init__(
        self,
        num_layers: int,
        width: int = 32,
        vectors: int = 8,
        max_radius: float | None = None,
        readout: str = "invariant",
        long_range: bool | None = None,
    ) -> None:
        super().__init__(num_layers, width, max_radius, readout)
        require_integer("model.vectors", vectors, 2, MAX_WIDTH)
        self.vectors = vectors
        self.bound = bounds.with_vectors(num_layers, self.equivariant)
        self.embedding = TypeEmbedding(width)
        self.layers = nn.ModuleList(
            Layer((width, vectors), bool(long_range)) for _ in range(num_layers)
        )
        self.output = GVP((width, vectors), (width, vectors if self.equivariant else 0))

    def forward(self, batch: Batch) -> Tensor:
        length, direction = length_and_direction(edge_vectors(batch))
        edges = gaussians(length, GAUSSIANS, self.max_radius), direction[:, :, None]
        degree = torch.bincount(batch.edge_index[1], minlength=len(batch.z))
        # A count of the neighbours would jump at a cutoff, and their weights stand in for it.
        share = 1 / degree.clamp(1, 1 if "edge_weight" in batch else None).to(length)
        h = self.embedding(batch), length.new_zeros(len(batch.z), 3, self.vectors)
        for layer in self.layers:
            h = layer(h, edges, batch, share)
        s, v = self.output(h)
        return pool(torch.cat([s, v.flatten(1)], dim=1), batch)
