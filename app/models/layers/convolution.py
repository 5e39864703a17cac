"""The tensor-product convolution of TFN and MACE.

It is e3nn's channel-wise ("uvu") product, from e3nn's coefficients. It is written out so that all
layers share each edge's coupled harmonics, and so that nothing is compiled when a network is built.
"""

from functools import cache

import torch
from torch import Tensor, nn
from torch_geometric.data import Batch

from app.models.layers.bases import bessel, dense
from app.models.layers.graph import (
    edge_vectors,
    full_precision,
    gather,
    length_and_direction,
    sum_into,
)
from app.models.layers.irreps import Features, Mix, block, clebsch_gordan, harmonics, keeps_parity

RADIAL_SIZE = 8
RADIAL_WIDTH = 16


class Edges:
    """What all layers share: the radial basis, and the harmonics coupled to each input order."""

    def __init__(self, batch: Batch, max_ell: int, max_radius: float, group: str) -> None:
        self.sender, self.receiver = batch.edge_index
        self.max_ell, self.group = max_ell, group
        with full_precision(batch.pos):
            length, direction = length_and_direction(edge_vectors(batch))
            self.radial = bessel(length, RADIAL_SIZE, max_radius)
            self.harmonics = harmonics(direction, max_ell)
        self._filters: dict[int, Tensor] = {}

    def filters(self, l_in: int) -> Tensor:
        """Σ_m C Y_m for every path from `l_in`, stacked: `[edges, Σ(2·l_out + 1), 2·l_in + 1]`."""
        if l_in not in self._filters:
            y = self.harmonics
            coupling = _coupling(l_in, self.max_ell, self.group, y.dtype, y.device)
            self._filters[l_in] = (y @ coupling).unflatten(1, (-1, 2 * l_in + 1))
        return self._filters[l_in]


class Convolution(nn.Module):
    """Σ_j R_c(r_ij) Σ C^(l_out m)_(l_f m_f, l_in m_in) Y_(l_f m_f)(r̂_ij) h_(j c l_in m_in).

    Each channel c and path (l_in, l_f, l_out) has its own radial function, and a linear layer then
    mixes the paths and channels of each output order. Features are `[nodes, 2l + 1, channels]`.
    """

    def __init__(
        self, ell_in: int, max_ell: int, width: int, group: str, normalise: bool = False
    ) -> None:
        super().__init__()
        self.normalise = normalise
        orders = [[l_out for _, l_out in paths(ell, max_ell, group)] for ell in range(ell_in + 1)]
        outputs = [l_out for from_one in orders for l_out in from_one]
        self.radial_hidden = nn.Sequential(dense(RADIAL_SIZE, RADIAL_WIDTH), nn.SiLU())
        weights = torch.randn(RADIAL_WIDTH, len(outputs), width) * (2 / RADIAL_WIDTH) ** 0.5
        self.radial_output = nn.Parameter(weights)
        self.mix = Mix([outputs.count(ell) * width for ell in range(max_ell + 1)], width)

        # Rows are (path, m). They are summed in this order, and regrouped by (l_out, m, path).
        rows = [(ell, m, path) for path, ell in enumerate(outputs) for m in range(2 * ell + 1)]
        regroup = sorted(range(len(rows)), key=rows.__getitem__)
        self.path_of_row: Tensor
        self.regroup: Tensor
        self.register_buffer("path_of_row", torch.tensor(rows)[:, 2], persistent=False)
        self.register_buffer("regroup", torch.tensor(regroup), persistent=False)
        self.rows_in = [sum(2 * ell + 1 for ell in from_one) for from_one in orders]
        self.rows_out = [outputs.count(ell) * (2 * ell + 1) for ell in range(max_ell + 1)]

    def forward(self, features: Features, edges: Edges) -> Features:
        nodes, sums = len(features[0]), []
        hidden = self.radial_hidden(edges.radial).to(edges.radial)
        with full_precision(hidden):
            weights = self.radial_output[:, self.path_of_row].split(self.rows_in, dim=1)
            for l_in, (x, weight) in enumerate(zip(features, weights, strict=True)):
                filters, sent = edges.filters(l_in), gather(x, edges.sender)
                coupled = filters * sent if l_in == 0 else filters @ sent
                radial = (hidden @ weight.flatten(1)).view_as(coupled)
                sums.append(sum_into(coupled * radial, edges.receiver, nodes, self.normalise))
            by_order = torch.cat(sums, dim=1).index_select(1, self.regroup).split(self.rows_out, 1)
            return self.mix([x.reshape(nodes, 2 * ell + 1, -1) for ell, x in enumerate(by_order)])


def paths(l_in: int, max_ell: int, group: str) -> list[tuple[int, int]]:
    """The (l_filter, l_out) that an input of order `l_in` couples to.

    >>> paths(1, max_ell=1, group="O3"), paths(1, max_ell=1, group="SO3")  # with the cross product
    ([(0, 1), (1, 0)], [(0, 1), (1, 0), (1, 1)])
    """
    return [
        (l_filter, l_out)
        for l_filter in range(max_ell + 1)
        for l_out in range(abs(l_in - l_filter), min(l_in + l_filter, max_ell) + 1)
        if keeps_parity(group, l_in, l_filter, l_out)
    ]


@cache
@torch.inference_mode(False)  # a cached tensor must also serve training
def _coupling(
    l_in: int, max_ell: int, group: str, dtype: torch.dtype, device: torch.device
) -> Tensor:
    parts = []
    for l_filter, l_out in paths(l_in, max_ell, group):
        part = torch.zeros((max_ell + 1) ** 2, 2 * l_out + 1, 2 * l_in + 1, dtype=torch.float64)
        part[block(l_filter)] = clebsch_gordan(l_in, l_filter, l_out).permute(1, 2, 0)
        parts.append(part)
    return torch.cat(parts, dim=1).flatten(1).to(device, dtype)
