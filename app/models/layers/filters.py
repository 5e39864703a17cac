"""The edges' radial basis and spherical harmonics, which all layers, channels and seeds share.

A *path* (l_in, l_filter, l_out) couples a sender's features of order l_in with the edge's harmonics
of order l_filter, into a message of order l_out.
"""

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Batch

from app.models.kernel.program import Program, ProgramWriter
from app.models.layers.bases import bessel
from app.models.layers.graph import edge_vectors, full_precision, length_and_direction
from app.models.layers.irreps import ZERO_COUPLING, block, clebsch_gordan, harmonics, keeps_parity
from app.models.tracing import constant

RADIAL_SIZE = 8  # functions in the radial basis
SENDER, RECEIVER = range(2)  # the two indices of `message_program`


class EdgeFilters:
    """What a convolution needs to know of a batch's edges, computed once for all layers.

    Args:
        batch: The graphs.
        max_ell: The highest order of the harmonics.
        max_radius: How far the radial basis reaches, in Å.
        group: "O3" or "SO3".

    Attributes:
        sender: `[edges]`, the node that each edge starts at.
        receiver: `[edges]`, the node that it ends at.
        nodes: The number of nodes.
        weights: `[edges]`, which a fit of energies takes to 0 at the cutoff. Else None.
        radial: `[edges, RADIAL_SIZE]`, the basis of each edge's length.
        harmonics: `[edges, (max_ell + 1)²]`, the Y_lm of its direction.
    """

    def __init__(self, batch: Batch, max_ell: int, max_radius: float, group: str) -> None:
        self.max_ell = max_ell
        self.group = group
        self.sender, self.receiver = batch.edge_index.long().contiguous().unbind()
        self.nodes = len(batch.z)
        self.weights = getattr(batch, "edge_weight", None)
        with full_precision(batch.pos):
            length, direction = length_and_direction(edge_vectors(batch))
            self.radial = bessel(length, RADIAL_SIZE, max_radius)
            self.harmonics = harmonics(direction, max_ell)
        self._filters: dict[int, Tensor] = {}

    def filters(self, l_in: int) -> Tensor:
        """The filters of all paths from `l_in`, stacked: `[edges, Σ(2·l_out + 1), 2·l_in + 1]`.

        A path's filter is Σ_m C Y_m, a matrix from the m of its input to those of its output.
        """
        if l_in not in self._filters:
            y = self.harmonics
            coupling = _coupling(l_in, self.max_ell, self.group, y.dtype, y.device)
            self._filters[l_in] = (y @ coupling).unflatten(1, (-1, 2 * l_in + 1))
        return self._filters[l_in]


def paths(l_in: int, max_ell: int, group: str) -> list[tuple[int, int]]:
    """The (l_filter, l_out) that an input of order `l_in` couples to, both up to `max_ell`.

    >>> paths(1, max_ell=1, group="O3")
    [(0, 1), (1, 0)]
    >>> paths(1, max_ell=1, group="SO3")  # with the cross product
    [(0, 1), (1, 0), (1, 1)]
    """
    allowed = []
    for l_filter in range(max_ell + 1):
        lowest = abs(l_in - l_filter)
        highest = min(l_in + l_filter, max_ell)
        for l_out in range(lowest, highest + 1):
            if keeps_parity(group, l_in, l_filter, l_out):
                allowed.append((l_filter, l_out))
    return allowed


@constant
def message_program(ell_in: int, max_ell: int, group: str) -> Program:
    """The kernel's program that makes each edge's message and adds it to its receiver.

    Its inputs are the features `[(ell_in + 1)², nodes, channels]`, the harmonics
    `[(max_ell + 1)², edges]` and the radial functions `[paths, edges, channels]`. Its output has a
    row for each m of each path.
    """
    all_paths = []
    for l_in in range(ell_in + 1):
        for l_filter, l_out in paths(l_in, max_ell, group):
            all_paths.append((l_in, l_filter, l_out))

    writer = ProgramWriter()
    h = writer.read((ell_in + 1) ** 2, SENDER)
    y = writer.read((max_ell + 1) ** 2, has_channels=False)
    radials = writer.read(len(all_paths))
    rows = []
    for radial, (l_in, l_filter, l_out) in zip(radials, all_paths, strict=True):
        # The radial function scales whichever side of the coupling has fewer rows.
        scales_the_input = l_in <= l_out
        inputs = h[block(l_in)]
        if scales_the_input:
            inputs = [writer.product(radial, register) for register in inputs]
        filters = y[block(l_filter)]
        coefficients = np.array(clebsch_gordan(l_in, l_filter, l_out).tolist())
        for m_out in range(2 * l_out + 1):
            coupling = coefficients[:, :, m_out]
            terms = []
            for m_in, m_filter in np.argwhere(np.abs(coupling) > ZERO_COUPLING):
                terms.append((coupling[m_in, m_filter], inputs[m_in], filters[m_filter]))
            row = writer.sum(terms)
            if not scales_the_input:
                row = writer.product(radial, row)
            rows.append(row)
    return writer.program(rows, RECEIVER)


@constant
def _coupling(
    l_in: int, max_ell: int, group: str, dtype: torch.dtype, device: torch.device
) -> Tensor:
    """The matrix from an edge's harmonics to the entries of its filters from `l_in`."""
    parts = []
    for l_filter, l_out in paths(l_in, max_ell, group):
        part = torch.zeros((max_ell + 1) ** 2, 2 * l_out + 1, 2 * l_in + 1, dtype=torch.float64)
        part[block(l_filter)] = clebsch_gordan(l_in, l_filter, l_out).permute(1, 2, 0)
        parts.append(part)
    return torch.cat(parts, dim=1).flatten(1).to(device, dtype)
