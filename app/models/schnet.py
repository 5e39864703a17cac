"""SchNet (Schütt et al. 2017): continuous-filter convolutions on distances."""

from torch import Tensor, nn
from torch_geometric.data import Batch
from torch_geometric.nn.models.schnet import ShiftedSoftplus

from app.models import bounds
from app.models.layers.bases import dense, gaussians, mlp
from app.models.layers.embedding import TypeEmbedding
from app.models.layers.graph import edge_vectors, faded, gather, pool, safe_norm, sum_into
from app.models.network import Network

GAUSSIANS = 32


class Interaction(nn.Module):
    """x_i ← x_i + MLP(Σ_j W x_j ∘ filter(d_ij))"""

    def __init__(self, width: int, normalise: bool | None) -> None:
        super().__init__()
        self.normalise = normalise
        self.filter = mlp(GAUSSIANS, width, width, activation=ShiftedSoftplus).append(
            ShiftedSoftplus()
        )
        self.before = dense(width, width, bias=False)
        self.after = mlp(width, width, width, activation=ShiftedSoftplus)

    def forward(self, x: Tensor, radial: Tensor, batch: Batch) -> Tensor:
        sender, receiver = batch.edge_index
        messages = gather(self.before(x), sender) * faded(self.filter(radial), batch)
        return x + self.after(sum_into(messages, receiver, len(x), self.normalise))


class SchNet(Network):
    """Nodes hold scalars only, so all that it can learn of geometry is the edges' lengths."""

    stackable = True

    def __init__(
        self,
        num_layers: int,
        width: int = 32,
        max_radius: float | None = None,
        normalise: bool | None = None,
    ) -> None:
        super().__init__(num_layers, width, max_radius, normalise=normalise)
        self.bound = bounds.schnet(num_layers)
        self.embedding = TypeEmbedding(width)
        self.interactions = nn.ModuleList(Interaction(width, normalise) for _ in range(num_layers))
        self.output = mlp(width, width, width, activation=ShiftedSoftplus)

    def forward(self, batch: Batch) -> Tensor:
        radial = gaussians(safe_norm(edge_vectors(batch)), GAUSSIANS, self.max_radius)
        x = self.embedding(batch)
        for interaction in self.interactions:
            x = self.tame(interaction(x, radial, batch))
        return pool(self.output(x), batch)
