"""The tensor-product convolution of TFN and MACE.

It is e3nn's channel-wise ("uvu") product, from e3nn's coefficients. It is written out so that all
layers share each edge's coupled harmonics, and so that nothing is compiled when a network is built.
"""

import torch
from torch import Tensor, nn

from app.models.kernel.availability import is_available
from app.models.kernel.function import run
from app.models.layers.bases import dense
from app.models.layers.filters import RADIAL_SIZE, EdgeFilters, message_program, paths
from app.models.layers.graph import full_precision, gather, normaliser, sum_into
from app.models.layers.irreps import Mix

RADIAL_WIDTH = 16  # of the hidden layer of the radial functions


class Convolution(nn.Module):
    """Σ_j R_c(r_ij) Σ C^(l_out m)_(l_f m_f, l_in m_in) Y_(l_f m_f)(r̂_ij) h_(j c l_in m_in).

    Each channel c and path (l_in, l_f, l_out) has its own radial function, and a linear layer then
    mixes the paths and channels of each output order.

    Args:
        ell_in: The highest order of the features h.
        max_ell: The highest order of the harmonics Y, and of the output.
        width: The number of channels.
        group: "O3" or "SO3".
        normalise: How the sum over the neighbours j is scaled: see `graph.normaliser`.
    """

    path_of_row: Tensor  # of a message, which has a row for each m of each path

    def __init__(
        self, ell_in: int, max_ell: int, width: int, group: str, normalise: bool | None = False
    ) -> None:
        super().__init__()
        self.ell_in = ell_in
        self.normalise = normalise
        self.paths_from_scalars = len(paths(0, max_ell, group))
        path_orders = []  # the l_out of each path
        for l_in in range(ell_in + 1):
            path_orders += [l_out for _, l_out in paths(l_in, max_ell, group)]

        self.radial_hidden = nn.Sequential(dense(RADIAL_SIZE, RADIAL_WIDTH), nn.SiLU())
        weights = torch.randn(RADIAL_WIDTH, len(path_orders), width)
        self.radial_output = nn.Parameter(weights * (2 / RADIAL_WIDTH) ** 0.5)

        # Each path gives one more copy of its order.
        copies = [0] * (max_ell + 1)
        rows = []
        path_of_row = []
        for path, ell in enumerate(path_orders):
            for m in range(2 * ell + 1):
                rows.append((ell, copies[ell], m))
                path_of_row.append(path)
            copies[ell] += 1
        self.mix = Mix(copies, width, rows)
        self.register_buffer("path_of_row", torch.tensor(path_of_row), persistent=False)

    @torch.no_grad()
    def favour_transport(self, factor: float) -> None:
        """Scale by `factor` the path (1, 0, 1), whose message is a neighbour's vector as it is."""
        if self.ell_in >= 1:
            self.radial_output[:, self.paths_from_scalars] *= factor

    def forward(self, features: Tensor, edges: EdgeFilters) -> Tensor:
        """From `[(ell_in + 1)², nodes, channels]` to `[(max_ell + 1)², nodes, channels]`."""
        hidden = self.radial_hidden(edges.radial).to(edges.radial)  # [edges, RADIAL_WIDTH]
        if edges.weights is not None:
            hidden = hidden * edges.weights[:, None]
        with full_precision(hidden):
            if is_available(hidden):
                sums = self._sums_in_kernel(features, hidden, edges)
            else:
                sums = self._sums_in_torch(features, hidden, edges)
            divisor = normaliser(edges.receiver, edges.nodes, self.normalise)
            if divisor is not None:
                sums = sums / divisor.to(sums)[:, None]
            return self.mix(sums)

    def _sums_in_torch(self, features: Tensor, hidden: Tensor, edges: EdgeFilters) -> Tensor:
        """The sum of the messages to each node, `[rows, nodes, channels]`."""
        at_sender = gather(features.transpose(0, 1), edges.sender)  # [edges, lm, channels]
        rows_of_order = [2 * ell + 1 for ell in range(self.ell_in + 1)]
        scalars, *tensors = at_sender.split(rows_of_order, dim=1)

        coupled = edges.filters(0) * scalars
        if tensors:
            parts = [coupled]
            for l_in, tensor in enumerate(tensors, start=1):
                parts.append(torch.bmm(edges.filters(l_in), tensor))
            coupled = torch.cat(parts, dim=1)  # [edges, rows, channels]

        weights_by_path = self.radial_output.transpose(0, 1)
        weights_by_row = gather(weights_by_path, self.path_of_row).transpose(0, 1)
        messages = coupled.flatten(1) * (hidden @ weights_by_row.flatten(1))
        sums = sum_into(messages, edges.receiver, edges.nodes)
        return sums.view(edges.nodes, len(self.path_of_row), -1).transpose(0, 1)

    def _sums_in_kernel(self, features: Tensor, hidden: Tensor, edges: EdgeFilters) -> Tensor:
        """The same sums in one pass over the edges, with no message ever stored."""
        radial = hidden @ self.radial_output.flatten(1)
        radial = radial.unflatten(1, self.radial_output.shape[1:])  # [edges, paths, channels]
        program = message_program(self.ell_in, edges.max_ell, edges.group)
        inputs = [features, edges.harmonics.T, radial.transpose(0, 1)]
        [sums] = run(program, inputs, [edges.sender, edges.receiver])
        return sums
