"""DimeNet (Gasteiger et al. 2020): messages on edges, updated with distances and angles."""

from torch import Tensor, nn
from torch.nn.functional import silu
from torch_geometric.data import Batch

from app.models import bounds
from app.models.layers.bases import SphericalBessel, bessel, dense, legendre
from app.models.layers.directional import (
    ORDERS,
    RADIAL_SIZE,
    Bilinear,
    EmbeddingBlock,
    MessageUpdate,
    OutputBlock,
)
from app.models.layers.graph import (
    edge_vectors,
    faded,
    gather,
    length_and_direction,
    pool,
    triplets,
)
from app.models.network import Network


class InteractionBlock(nn.Module):
    """m_ji ← f_update(m_ji, Σ_(k ≠ i) f_int(m_kj, e_RBF(d_ji), a_SBF(d_kj, α_kji)))"""

    def __init__(self, width: int, normalise: bool | None) -> None:
        super().__init__()
        self.incoming = dense(width, width)
        self.radial = dense(RADIAL_SIZE, width, bias=False)
        self.bilinear = Bilinear(ORDERS * RADIAL_SIZE, width, normalise)
        self.update = MessageUpdate(width)

    def forward(self, m: Tensor, rbf: Tensor, sbf: Tensor, kj: Tensor, ji: Tensor) -> Tensor:
        incoming = gather(silu(self.incoming(m)), kj) * gather(self.radial(rbf), ji)
        return self.update(m, self.bilinear(incoming, sbf, ji, len(m)))


class DimeNet(Network):
    """An embedding block, then interaction blocks, with an output block after each."""

    stackable = True

    def __init__(
        self,
        num_layers: int,
        width: int = 16,
        max_radius: float | None = None,
        normalise: bool | None = None,
    ) -> None:
        super().__init__(num_layers, width, max_radius, normalise=normalise)
        self.bound = bounds.dimenet(num_layers)
        self.spherical_bessel = SphericalBessel(ORDERS, RADIAL_SIZE, self.max_radius)
        self.embedding = EmbeddingBlock(width)
        self.interactions = nn.ModuleList(
            InteractionBlock(width, normalise) for _ in range(num_layers)
        )
        self.outputs = nn.ModuleList(OutputBlock(width, normalise) for _ in range(num_layers + 1))

    def forward(self, batch: Batch) -> Tensor:
        length, direction = length_and_direction(edge_vectors(batch))
        kj, ji, _ = triplets(batch)
        cosine = -(direction[kj] * direction[ji]).sum(dim=1)  # of the angle at j
        rbf = faded(bessel(length, RADIAL_SIZE, self.max_radius), batch)
        radial = faded(self.spherical_bessel(length), batch)
        sbf = (radial[kj] * legendre(cosine, ORDERS)[:, :, None]).flatten(1)

        _, m = self.embedding(batch, rbf)
        total = self.outputs[0](m, rbf, batch)
        for interaction, output in zip(self.interactions, list(self.outputs)[1:], strict=True):
            m = self.tame(interaction(m, rbf, sbf, kj, ji))
            total = total + output(m, rbf, batch)
        return pool(total, batch)
