"""The tensor-product convolution of TFN and MACE.

It is e3nn's channel-wise ("uvu") product, from e3nn's coefficients. It is written out so that all
layers share each edge's coupled harmonics, and so that nothing is compiled when a network is built.
"""

from collections.abc import Iterator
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
from app.models.layers.irreps import Mix, block, clebsch_gordan, harmonics, keeps_parity

RADIAL_SIZE = 8
RADIAL_WIDTH = 16
MANY_EDGES = 600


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
    mixes the paths and channels of each output order.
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
        rows = [
            (ell, outputs[:path].count(ell), m)
            for path, ell in enumerate(outputs)
            for m in range(2 * ell + 1)
        ]
        self.mix = Mix([outputs.count(ell) for ell in range(max_ell + 1)], width, rows)
        self.rows_in = [2 * ell + 1 for ell in range(ell_in + 1)]
        self.rows_out = [[2 * ell + 1 for ell in from_one] for from_one in orders]
        self.path_of_row: Tensor
        path_of_row = torch.repeat_interleave(2 * torch.tensor(outputs) + 1)
        self.register_buffer("path_of_row", path_of_row, persistent=False)

    @torch.no_grad()
    def favour_transport(self, factor: float) -> None:
        """Scale the path that hands a neighbour's vectors on as they are, (1, 0, 1)."""
        if len(self.rows_out) > 1:
            self.radial_output[:, len(self.rows_out[0])] *= factor

    def forward(self, features: Tensor, edges: Edges) -> Tensor:
        hidden = self.radial_hidden(edges.radial).to(edges.radial)
        messages = self._all_at_once if len(hidden) < MANY_EDGES else self._path_by_path
        by_node = features.transpose(0, 1)
        with full_precision(hidden):
            sums = [
                sum_into(part.flatten(1), edges.receiver, len(by_node), self.normalise)
                for part in messages(by_node, hidden, edges)
            ]
            joined = torch.cat(sums, dim=1) if len(sums) > 1 else sums[0]
            return self.mix(joined.view(len(by_node), len(self.path_of_row), -1).transpose(0, 1))

    def _all_at_once(self, features: Tensor, hidden: Tensor, edges: Edges) -> Iterator[Tensor]:
        """In few operations, whose number sets the time on small graphs."""
        scalars, *tensors = gather(features, edges.sender).split(self.rows_in, dim=1)
        coupled = edges.filters(0) * scalars
        if tensors:
            others = [torch.bmm(edges.filters(ell), x) for ell, x in enumerate(tensors, start=1)]
            coupled = torch.cat([coupled, *others], dim=1)
        by_row = gather(self.radial_output.transpose(0, 1), self.path_of_row).transpose(0, 1)
        yield coupled.flatten(1) * (hidden @ by_row.flatten(1))

    def _path_by_path(self, features: Tensor, hidden: Tensor, edges: Edges) -> Iterator[Tensor]:
        """The same with no large temporaries, and with one radial function for all m of a path."""
        radials = ((hidden @ weight)[:, None] for weight in self.radial_output.unbind(dim=1))
        for l_in, x in enumerate(features.split(self.rows_in, dim=1)):
            sent, filters, rows = gather(x, edges.sender), edges.filters(l_in), self.rows_out[l_in]
            if l_in == 0:
                yield from (y * (sent * next(radials)) for y in filters.split(rows, dim=1))
                continue
            yield sent * next(radials)  # the filter of order 0 is the identity
            for coupled in torch.bmm(filters[:, rows[0] :], sent).split(rows[1:], dim=1):
                yield coupled * next(radials)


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
