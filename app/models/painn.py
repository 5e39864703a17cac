"""PaiNN (Schütt et al. 2021): scalars and vectors, coupled in a message and an update step."""

from typing import cast

import torch
from torch import Tensor, nn
from torch_geometric.data import Batch

from app.models import bounds
from app.models.layers.bases import bessel, dense, mlp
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
from app.models.network import Network

RADIAL_SIZE = 20
GAIN = 0.3  # of the weights that multiply features: each step is a polynomial in them
TRANSPORT = 2.0  # what a message first makes of its sender's vectors, with `long_range`

State = tuple[Tensor, Tensor]  # s: [nodes, width], v: [nodes, 3, width]


def three_factors(inputs: int, width: int) -> nn.Sequential:
    return nn.Sequential(dense(inputs, width), nn.SiLU(), dense(width, 3 * width, gain=GAIN))


class Message(nn.Module):
    """Δs_i = Σ_j φ_s(s_j) ∘ W_s,  Δv_i = Σ_j v_j ∘ φ_vv(s_j) ∘ W_vv + φ_vs(s_j) ∘ W_vs r̂_ij"""

    def __init__(self, width: int, normalise: bool | None, long_range: bool) -> None:
        super().__init__()
        self.normalise = normalise
        self.phi = three_factors(width, width)
        self.filter = dense(RADIAL_SIZE, 3 * width)
        if long_range:  # φ_vv ∘ W_vv starts near a constant, where a random one is near 0
            for factor in (cast(nn.Linear, self.phi[-1]), self.filter):
                factor.weight.data[width : 2 * width] *= 0.1
                factor.bias.data[width : 2 * width] = TRANSPORT**0.5

    def forward(self, h: State, radial: Tensor, direction: Tensor, batch: Batch) -> State:
        (s, v), (sender, receiver) = h, batch.edge_index
        filters = faded(self.filter(radial), batch)
        x_s, x_vv, x_vs = (gather(self.phi(s), sender) * filters).chunk(3, dim=1)
        sent = gather(v, sender) * x_vv[:, None] + x_vs[:, None] * direction[:, :, None]
        delta_s, delta_v = (sum_into(m, receiver, len(s), self.normalise) for m in (x_s, sent))
        return s + delta_s, v + delta_v


class Update(nn.Module):
    """Δs = a_ss + a_sv ⟨Uv, Vv⟩,  Δv = a_vv Uv,  where a = MLP(s, ‖Vv‖)"""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.u_and_v = dense(width, 2 * width, bias=False, gain=GAIN)
        self.a = three_factors(2 * width, width)

    def forward(self, h: State) -> State:
        s, v = h
        with full_precision(v):
            u_v, v_v = self.u_and_v(v).chunk(2, dim=2)
        norms = safe_norm(v_v, dim=1, floor=1e-2)
        a_ss, a_sv, a_vv = self.a(torch.cat([s, norms], dim=1)).chunk(3, dim=1)
        return s + a_ss + a_sv * (u_v * v_v).sum(dim=1), v + a_vv[:, None] * u_v


class PaiNN(Network):
    """The equivariant readout adds the vectors."""

    stackable = True

    def __init__(
        self,
        num_layers: int,
        width: int = 16,
        max_radius: float | None = None,
        readout: str = "invariant",
        normalise: bool | None = None,
        long_range: bool | None = None,
    ) -> None:
        super().__init__(num_layers, width, max_radius, readout, normalise)
        self.is_tamed = normalise is None  # at any depth, since each layer multiplies features
        self.bound = bounds.with_vectors(num_layers, self.equivariant)
        self.embedding = TypeEmbedding(width)
        self.messages = nn.ModuleList(
            Message(width, normalise, bool(long_range)) for _ in range(num_layers)
        )
        self.updates = nn.ModuleList(Update(width) for _ in range(num_layers))
        self.output = mlp(width, width, width)

    def forward(self, batch: Batch) -> Tensor:
        length, direction = length_and_direction(edge_vectors(batch))
        radial, s = bessel(length, RADIAL_SIZE, self.max_radius), self.embedding(batch)
        v = s.new_zeros(len(s), 3, s.shape[1])
        for message, update in zip(self.messages, self.updates, strict=True):
            s, v = update(self._tame_both(message((s, v), radial, direction, batch)))
            s, v = self._tame_both((s, v))
        s = self.output(s)
        return pool(torch.cat([s, v.flatten(1)], dim=1) if self.equivariant else s, batch)

    def _tame_both(self, h: State) -> State:
        return self.tame(h[0]), self.tame(h[1], dims=(1, 2))
