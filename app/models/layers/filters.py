"""The edges' radial basis and spherical harmonics, which all layers, channels and seeds share."""

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Batch

from app.models.kernel.program import Program, Writer
from app.models.layers.bases import bessel
from app.models.layers.graph import edge_vectors, full_precision, length_and_direction
from app.models.layers.irreps import block, clebsch_gordan, harmonics, keeps_parity
from app.models.tracing import constant

RADIAL_SIZE = 8
SENDER, RECEIVER = range(2)


class EdgeFilters:
    """A path's filter is Σ_m C Y_m, a matrix from the m of its input to those of its output."""

    def __init__(self, batch: Batch, max_ell: int, max_radius: float, group: str) -> None:
        self.ends = self.sender, self.receiver = batch.edge_index.long().contiguous().unbind()
        self.nodes, self.max_ell, self.group = len(batch.z), max_ell, group
        with full_precision(batch.pos):
            self.weights = getattr(batch, "edge_weight", None)
            length, direction = length_and_direction(edge_vectors(batch))
            self.radial = bessel(length, RADIAL_SIZE, max_radius)
            self.harmonics = harmonics(direction, max_ell)
        self._dense: dict[int, Tensor] = {}

    def filters(self, l_in: int) -> Tensor:
        """Of all paths from `l_in`, stacked: `[edges, Σ(2·l_out + 1), 2·l_in + 1]`."""
        if l_in not in self._dense:
            y = self.harmonics
            coupling = _coupling(l_in, self.max_ell, self.group, y.dtype, y.device)
            self._dense[l_in] = (y @ coupling).unflatten(1, (-1, 2 * l_in + 1))
        return self._dense[l_in]


@constant
def messages(ell_in: int, max_ell: int, group: str) -> Program:
    """From the senders' features, the harmonics and each path's radial function to the sums."""
    every = [(l_in, *path) for l_in in range(ell_in + 1) for path in paths(l_in, max_ell, group)]
    writer, rows = Writer(), []
    h = writer.read((ell_in + 1) ** 2, SENDER)
    y = writer.read((max_ell + 1) ** 2, has_channels=False)
    for radial, (l_in, l_filter, l_out) in zip(writer.read(len(every)), every, strict=True):
        x, is_scaled_first = h[block(l_in)], l_in <= l_out  # whichever side has fewer rows
        x = [writer.product(radial, one) for one in x] if is_scaled_first else x
        for coupling in np.array(clebsch_gordan(l_in, l_filter, l_out).permute(2, 0, 1).tolist()):
            entries = zip(*np.nonzero(np.abs(coupling) > 1e-13), strict=True)
            row = writer.sum((coupling[m, f], x[m], y[l_filter**2 + f]) for m, f in entries)
            rows.append(row if is_scaled_first else writer.product(radial, row))
    return writer.program(rows, RECEIVER)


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


@constant
def _coupling(
    l_in: int, max_ell: int, group: str, dtype: torch.dtype, device: torch.device
) -> Tensor:
    parts = []
    for l_filter, l_out in paths(l_in, max_ell, group):
        part = torch.zeros((max_ell + 1) ** 2, 2 * l_out + 1, 2 * l_in + 1, dtype=torch.float64)
        part[block(l_filter)] = clebsch_gordan(l_in, l_filter, l_out).permute(1, 2, 0)
        parts.append(part)
    return torch.cat(parts, dim=1).flatten(1).to(device, dtype)
