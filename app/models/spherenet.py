"""SphereNet (Liu et al. 2022): spherical message passing with distance, angle and torsion."""

import torch
from torch import Tensor, nn
from torch.nn.functional import silu
from torch_geometric.data import Batch

from app.errors import require_positive
from app.models import bounds
from app.models.layers.bases import SphericalBessel, bessel, dense, legendre
from app.models.layers.directional import (
    BOTTLENECK,
    ORDERS,
    RADIAL_SIZE,
    EmbeddingBlock,
    MessageUpdate,
    OutputBlock,
)
from app.models.layers.graph import (
    edge_vectors,
    faded,
    gather,
    length_and_direction,
    matches,
    pool,
    safe_norm,
    sum_into,
    triplets,
)
from app.models.layers.irreps import harmonics
from app.models.network import Network


def torsions(axis: Tensor, arm: Tensor, edge: Tensor, edges: int, coincident: float) -> Tensor:
    """The anticlockwise angle φ about each edge from one neighbour to the next, or 2π if alone.

    Neighbours within `coincident` radians of the edge, or of each other about it, are skipped.
    In a planar molecule noise would decide which comes next, and φ would jump between 0 and π.
    """
    across = arm - (arm * axis).sum(dim=1, keepdim=True) * axis
    one, other = matches(edge, edge, edges)
    off_axis = across.norm(dim=1) > coincident
    defined = off_axis[one] & off_axis[other]
    one, other = one[defined], other[defined]
    sine = (torch.linalg.cross(across[one], across[other]) * axis[one]).sum(dim=1)
    angle = torch.atan2(sine, (across[one] * across[other]).sum(dim=1))
    angle = torch.where(angle < coincident, angle + 2 * torch.pi, angle)
    return axis.new_full((len(edge),), 2 * torch.pi).scatter_reduce(0, one, angle, "amin")


def gate(basis_size: int, width: int) -> nn.Module:
    return nn.Sequential(dense(basis_size, BOTTLENECK, False), dense(BOTTLENECK, width, False))


class InteractionBlock(nn.Module):
    """e_ji ← φ(e_ji, Σ_(k ≠ i) e_kj ∘ Ψ(d) ∘ Ψ(d, θ) ∘ Ψ(d, θ, φ))"""

    def __init__(self, width: int, normalise: bool | None) -> None:
        super().__init__()
        self.normalise = normalise
        self.incoming = dense(width, width)
        self.down, self.up = dense(width, width // 2, False), dense(width // 2, width, False)
        self.distance = gate(RADIAL_SIZE, width)
        self.angle = gate(ORDERS * RADIAL_SIZE, width // 2)
        self.torsion = gate(ORDERS**2 * RADIAL_SIZE, width // 2)
        self.update = MessageUpdate(width)

    def forward(
        self, e: Tensor, rbf: Tensor, sbf: Tensor, tbf: Tensor, kj: Tensor, ji: Tensor
    ) -> Tensor:
        incoming = silu(self.down(silu(self.incoming(e)) * self.distance(rbf)))
        gated = gather(incoming, kj) * self.angle(sbf) * self.torsion(tbf)
        return self.update(e, silu(self.up(sum_into(gated, ji, len(e), self.normalise))))


class SphereNet(Network):
    """As DimeNet, but a message also sees its torsion about the edge."""

    stackable = True

    def __init__(
        self,
        num_layers: int,
        width: int = 16,
        max_radius: float | None = None,
        normalise: bool | None = None,
        coincident: float = 0.05,
    ) -> None:
        super().__init__(num_layers, width, max_radius, normalise=normalise)
        require_positive("model.coincident", coincident)
        self.coincident = coincident
        self.bound = bounds.spherenet(num_layers)
        self.spherical_bessel = SphericalBessel(ORDERS, RADIAL_SIZE, self.max_radius)
        self.embedding = EmbeddingBlock(width)
        self.interactions = nn.ModuleList(
            InteractionBlock(width, normalise) for _ in range(num_layers)
        )
        self.outputs = nn.ModuleList(OutputBlock(width, normalise) for _ in range(num_layers + 1))

    def forward(self, batch: Batch) -> Tensor:
        length, direction = length_and_direction(edge_vectors(batch))
        kj, ji, _ = triplets(batch)
        rbf = faded(bessel(length, RADIAL_SIZE, self.max_radius), batch)
        radial = self.spherical_bessel(length)[kj]
        axis, arm = direction[ji], -direction[kj]
        cosine, sine = (axis * arm).sum(dim=1), safe_norm(torch.linalg.cross(axis, arm))
        phi = torsions(axis, arm, ji, len(length), self.coincident)
        local = torch.stack([sine * phi.sin(), cosine, sine * phi.cos()], dim=1)  # e3nn's pole is y
        order = [ell for ell in range(ORDERS) for _ in range(2 * ell + 1)]
        sbf = (radial * legendre(cosine, ORDERS)[:, :, None]).flatten(1)
        tbf = (radial[:, order] * harmonics(local, ORDERS - 1)[:, :, None]).flatten(1)

        _, e = self.embedding(batch, rbf)
        total = self.outputs[0](e, rbf, batch)
        for interaction, output in zip(self.interactions, list(self.outputs)[1:], strict=True):
            e = self.tame(interaction(e, rbf, sbf, tbf, kj, ji))
            total = total + output(e, rbf, batch)
        return pool(total, batch)
