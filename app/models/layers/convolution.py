"""The tensor-product convolution of TFN and MACE.

It is e3nn's channel-wise ("uvu") product, from e3nn's coefficients. It is written out so that all
layers share each edge's coupled harmonics, and so that nothing is compiled when a network is built.
"""

import torch
from torch import Tensor, nn

from app.models.kernel.availability import is_available
from app.models.kernel.function import run
from app.models.layers.bases import dense
from app.models.layers.filters import RADIAL_SIZE, EdgeFilters, messages, paths
from app.models.layers.graph import full_precision, gather, normaliser, sum_into
from app.models.layers.irreps import Mix

RADIAL_WIDTH = 16


class Convolution(nn.Module):
    """Σ_j R_c(r_ij) Σ C^(l_out m)_(l_f m_f, l_in m_in) Y_(l_f m_f)(r̂_ij) h_(j c l_in m_in).

    Each channel c and path (l_in, l_f, l_out) has its own radial function, and a linear layer then
    mixes the paths and channels of each output order.
    """

    def __init__(
        self, ell_in: int, max_ell: int, width: int, group: str, normalise: bool | None = False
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
        self.paths_from_scalars = len(orders[0])
        self.path_of_row: Tensor
        path_of_row = torch.repeat_interleave(2 * torch.tensor(outputs) + 1)
        self.register_buffer("path_of_row", path_of_row, persistent=False)

    @torch.no_grad()
    def favour_transport(self, factor: float) -> None:
        """Scale the path that hands a neighbour's vectors on as they are, (1, 0, 1)."""
        if len(self.rows_in) > 1:
            self.radial_output[:, self.paths_from_scalars] *= factor

    def forward(self, features: Tensor, edges: EdgeFilters) -> Tensor:
        hidden = self.radial_hidden(edges.radial).to(edges.radial)
        if edges.weights is not None:
            hidden = hidden * edges.weights[:, None]
        summed = self._in_one_pass if is_available(hidden) else self._in_torch
        with full_precision(hidden):
            sums = summed(features, hidden, edges)  # [paths and their m, nodes, channels]
            if (divisor := normaliser(edges.receiver, edges.nodes, self.normalise)) is not None:
                sums = sums / divisor.to(sums)[:, None]
            return self.mix(sums)

    def _in_torch(self, features: Tensor, hidden: Tensor, edges: EdgeFilters) -> Tensor:
        scalars, *tensors = gather(features.transpose(0, 1), edges.sender).split(self.rows_in, 1)
        coupled = edges.filters(0) * scalars
        if tensors:
            others = [torch.bmm(edges.filters(ell), x) for ell, x in enumerate(tensors, 1)]
            coupled = torch.cat([coupled, *others], dim=1)
        by_row = gather(self.radial_output.transpose(0, 1), self.path_of_row).transpose(0, 1)
        sent = coupled.flatten(1) * (hidden @ by_row.flatten(1))
        sums = sum_into(sent, edges.receiver, edges.nodes)
        return sums.view(edges.nodes, len(self.path_of_row), -1).transpose(0, 1)

    def _in_one_pass(self, features: Tensor, hidden: Tensor, edges: EdgeFilters) -> Tensor:
        """The same with no message ever stored."""
        radial = (hidden @ self.radial_output.flatten(1)).unflatten(1, self.radial_output.shape[1:])
        program = messages(len(self.rows_in) - 1, edges.max_ell, edges.group)
        [sums] = run(program, [features, edges.harmonics.T, radial.transpose(0, 1)], edges.ends)
        return sums
