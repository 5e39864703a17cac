"""PaiNN (Schütt et al. 2021): scalars and vectors, coupled in a message and an update step."""

import torch
from torch import Tensor, nn
from torch_geometric.data import Batch

from app.models.layers.bases import bessel, dense, mlp
from app.models.layers.graph import (
    TypeEmbedding,
    edge_vectors,
    full_precision,
    gather,
    length_and_direction,
    pool,
    safe_norm,
    sum_into,
)
from app.models.network import Network
from app.oracle.bound import Bound

RADIAL_SIZE = 20
GAIN = 0.3  # of the weights that multiply features: each step is a polynomial in them

State = tuple[Tensor, Tensor]  # s: [nodes, width], v: [nodes, 3, width]


def three_factors(inputs: int, width: int) -> nn.Module:
    return nn.Sequential(dense(inputs, width), nn.SiLU(), dense(width, 3 * width, gain=GAIN))


class Message(nn.Module):
    """Δs_i = Σ_j φ_s(s_j) ∘ W_s,  Δv_i = Σ_j v_j ∘ φ_vv(s_j) ∘ W_vv + φ_vs(s_j) ∘ W_vs r̂_ij"""

    def __init__(self, width: int, normalise: bool) -> None:
        super().__init__()
        self.normalise = normalise
        self.phi = three_factors(width, width)
        self.filter = dense(RADIAL_SIZE, 3 * width)

    def forward(self, h: State, radial: Tensor, direction: Tensor, edge_index: Tensor) -> State:
        (s, v), (sender, receiver) = h, edge_index
        x_s, x_vv, x_vs = (gather(self.phi(s), sender) * self.filter(radial)).chunk(3, dim=1)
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
        max_radius: float = 10.0,
        readout: str = "invariant",
        normalise: bool = False,
    ) -> None:
        super().__init__(width, max_radius, readout)
        self.max_radius = max_radius
        # One layer sees the dot products of summed edge vectors, which are three-body terms.
        test = "igwl_3" if num_layers == 1 and not self.equivariant else "gwl"
        self.bound = Bound(test, hops=num_layers, order=int(self.equivariant))
        self.embedding = TypeEmbedding(width)
        self.messages = nn.ModuleList(Message(width, normalise) for _ in range(num_layers))
        self.updates = nn.ModuleList(Update(width) for _ in range(num_layers))
        self.output = mlp(width, width, width)

    def forward(self, batch: Batch) -> Tensor:
        length, direction = length_and_direction(edge_vectors(batch))
        radial, s = bessel(length, RADIAL_SIZE, self.max_radius), self.embedding(batch.z)
        v = s.new_zeros(len(s), 3, s.shape[1])
        for message, update in zip(self.messages, self.updates, strict=True):
            s, v = update(message((s, v), radial, direction, batch.edge_index))
        s = self.output(s)
        return pool(torch.cat([s, v.flatten(1)], dim=1) if self.equivariant else s, batch)
