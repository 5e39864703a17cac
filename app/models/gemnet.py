"""GemNet-Q (Gasteiger et al. 2021): two-hop messages between edges, with dihedral angles.

The paper's names: the message on edge c→a hears d→b across the interaction edge b→a.
"""

from dataclasses import dataclass

import torch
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
    Residual,
)
from app.models.layers.graph import (
    edge_vectors,
    faded,
    gather,
    length_and_direction,
    matches,
    pool,
    triplets,
)
from app.models.network import Network

CIRCULAR_SIZE = ORDERS * RADIAL_SIZE

Harmonics = list[tuple[int, int]]  # the (l, m) of the spherical basis


@dataclass
class Walks:
    """Edges that feed other edges, with the basis that describes each meeting."""

    source: Tensor
    target: Tensor
    basis: Tensor


def dihedral_harmonics(ca: Tensor, ba: Tensor, db: Tensor) -> dict[int, Tensor]:
    """sin^|m| φ_cab · sin^|m| φ_abd, times cos(mθ_cabd) for m ≥ 0 and sin(|m|θ_cabd) for m < 0.

    It takes three unit vectors. θ runs from 0 to π, so mirror images agree. The sines of φ make
    each term vanish where the dihedral is undefined.

    >>> x, y, z = torch.eye(3)[:, None]
    >>> terms = dihedral_harmonics(x, z, y)  # three right angles
    >>> [int(terms[m]) for m in range(-3, 4)]
    [-1, 0, 1, 1, 0, -1, 0]
    """
    first, second = torch.linalg.cross(ba, ca), torch.linalg.cross(ba, db)
    cosine, sine = (first * second).sum(dim=1), (first * db).sum(dim=1).abs()
    terms = {0: torch.ones_like(cosine), 1: cosine, -1: sine}
    for m in range(1, ORDERS - 1):  # the addition theorems
        terms[m + 1] = terms[m] * cosine - terms[-m] * sine
        terms[-m - 1] = terms[-m] * cosine + terms[m] * sine
    return terms


class GeometricMessagePassing(nn.Module):
    """Q-MP, or T-MP without the circular gate. The result goes to both directions of an edge."""

    def __init__(self, width: int, basis_size: int, normalise: bool | None) -> None:
        super().__init__()
        self.incoming, self.radial = dense(width, width, False), dense(RADIAL_SIZE, width, False)
        self.down = dense(width, width // 2, False)
        self.bilinear = Bilinear(basis_size, width // 2, normalise)
        self.forwards, self.backwards = (dense(width // 2, width, False) for _ in range(2))

    def forward(
        self, m: Tensor, rbf: Tensor, walks: Walks, reverse: Tensor, gate: Tensor | float = 1.0
    ) -> Tensor:
        sent = silu(self.down(silu(self.incoming(m)) * self.radial(rbf)))
        x = self.bilinear(gather(sent, walks.source) * gate, walks.basis, walks.target, len(m))
        return (silu(self.forwards(x)) + gather(silu(self.backwards(x)), reverse)) / 2**0.5


class InteractionBlock(nn.Module):
    def __init__(self, width: int, spherical_size: int, normalise: bool | None) -> None:
        super().__init__()
        self.quadruplets = GeometricMessagePassing(width, spherical_size, normalise)
        self.circular = dense(CIRCULAR_SIZE, width // 2, bias=False)
        self.triplets = GeometricMessagePassing(width, CIRCULAR_SIZE, normalise)
        self.update = MessageUpdate(width)
        self.atom_update = OutputBlock(width, normalise)
        self.atom_to_edge = nn.Sequential(
            dense(3 * width, width, False), nn.SiLU(), Residual(width)
        )

    def forward(self, h: Tensor, m: Tensor, geometry: "Geometry") -> tuple[Tensor, Tensor]:
        batch, rbf, reverse = geometry.batch, geometry.rbf, geometry.reverse
        two_hops = self.quadruplets(
            m, rbf, geometry.quadruplets, reverse, self.circular(geometry.cbf)
        )
        m = self.update(m, (two_hops + self.triplets(m, rbf, geometry.triplets, reverse)) / 3**0.5)
        h = (h + self.atom_update(m, rbf, batch)) / 2**0.5
        ends = [gather(h, end) for end in batch.edge_index]
        return h, (m + self.atom_to_edge(torch.cat([*ends, m], dim=1))) / 2**0.5


class Geometry:
    """e_RBF(x_db), e_CBF(x_ba, φ_abd) and e_SBF(x_ca, φ_cab, θ_cabd) on all walks of a batch."""

    def __init__(
        self, batch: Batch, spherical_bessel: SphericalBessel, harmonics: Harmonics
    ) -> None:
        length, direction = length_and_direction(edge_vectors(batch))
        first, second, self.reverse = triplets(batch)
        self.batch, radial = batch, faded(spherical_bessel(length), batch)
        self.rbf = faded(bessel(length, RADIAL_SIZE, spherical_bessel.max_radius), batch)
        angular = legendre(-(direction[first] * direction[second]).sum(dim=1), ORDERS)
        ca, ba = first, self.reverse[second]  # read c → a → b as two edges into a
        self.triplets = Walks(ba, ca, (radial[ca] * angular[:, :, None]).flatten(1))

        cab, dba = matches(ba, second, len(length))
        ca, ba, db = ca[cab], ba[cab], first[dba]
        # A triangle, where d is c, is no quadruplet.
        apart = (batch.shift[db] + batch.shift[ba] - batch.shift[ca]).norm(dim=1) > 1e-2
        keep = apart | (batch.edge_index[0, ca] != batch.edge_index[0, db])
        cab, dba, ca, ba, db = (index[keep] for index in (cab, dba, ca, ba, db))
        self.cbf = (radial[ba] * angular[dba, :, None]).flatten(1)
        dihedral = dihedral_harmonics(direction[ca], direction[ba], direction[db])
        sbf = [
            radial[ca, ell] * (angular[cab, ell - abs(m)] * dihedral[m])[:, None]
            for ell, m in harmonics
        ]
        self.quadruplets = Walks(db, ca, torch.cat(sbf, dim=1))


class GemNet(Network):
    """As DimeNet, but each block also passes messages along walks of three edges."""

    stackable = True

    def __init__(
        self,
        num_layers: int,
        width: int = 16,
        max_radius: float | None = None,
        normalise: bool | None = None,
        sines: bool = True,
    ) -> None:
        super().__init__(num_layers, width, max_radius, normalise=normalise)
        self.bound = bounds.gemnet(num_layers)
        self.harmonics = [
            (ell, m) for ell in range(ORDERS) for m in range(-ell if sines else 0, ell + 1)
        ]
        self.spherical_bessel = SphericalBessel(ORDERS, RADIAL_SIZE, self.max_radius)
        self.embedding = EmbeddingBlock(width)
        self.interactions = nn.ModuleList(
            InteractionBlock(width, len(self.harmonics) * RADIAL_SIZE, normalise)
            for _ in range(num_layers)
        )
        self.outputs = nn.ModuleList(OutputBlock(width, normalise) for _ in range(num_layers + 1))

    def forward(self, batch: Batch) -> Tensor:
        geometry = Geometry(batch, self.spherical_bessel, self.harmonics)
        h, m = self.embedding(batch, geometry.rbf)
        total = self.outputs[0](m, geometry.rbf, batch)
        for interaction, output in zip(self.interactions, list(self.outputs)[1:], strict=True):
            h, m = map(self.tame, interaction(h, m, geometry))
            total = total + output(m, geometry.rbf, batch)
        return pool(total, batch)
