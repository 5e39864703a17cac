"""The edges' radial basis and spherical harmonics, which all layers, channels and seeds share."""

from functools import cache

import torch
from torch import Tensor
from torch_geometric.data import Batch

from app.models.layers.bases import bessel
from app.models.layers.edge_matrices import EdgeMatrices
from app.models.layers.graph import edge_vectors, full_precision, gather, length_and_direction
from app.models.layers.irreps import block, clebsch_gordan, harmonics, keeps_parity
from app.models.layers.sparse import SparseMatrix, is_constant

RADIAL_SIZE = 8
MANY_EDGES = 600  # from here on sparse filters are faster; they have no gradient by the positions


class Edges:
    """A path's filter is Σ_m C Y_m, a matrix from the m of its input to those of its output."""

    def __init__(self, batch: Batch, max_ell: int, max_radius: float, group: str) -> None:
        self.sender, self.receiver = batch.edge_index
        self.nodes, self.max_ell, self.group = len(batch.z), max_ell, group
        with full_precision(batch.pos):
            vectors, self.weights = edge_vectors(batch), getattr(batch, "edge_weight", None)
            self.are_sparse = (
                len(vectors) >= MANY_EDGES and is_constant(vectors) and self.weights is None
            )
            if self.are_sparse:
                self.receiver, order = self.receiver.sort(stable=True)
                self.sender, vectors = self.sender[order], gather(vectors, order)
                self.matrices = EdgeMatrices(self.sender, self.receiver, self.nodes)
            length, direction = length_and_direction(vectors)
            self.radial = bessel(length, RADIAL_SIZE, max_radius)
            self.harmonics = harmonics(direction, max_ell)
        self._dense: dict[int, Tensor] = {}
        self._sparse: dict[int, tuple[SparseMatrix, list[SparseMatrix]]] = {}

    def dense_filters(self, l_in: int) -> Tensor:
        """Of all paths from `l_in`, stacked: `[edges, Σ(2·l_out + 1), 2·l_in + 1]`."""
        if l_in not in self._dense:
            y = self.harmonics
            coupling = _coupling(l_in, self.max_ell, self.group, y.dtype, y.device)
            self._dense[l_in] = (y @ coupling).unflatten(1, (-1, 2 * l_in + 1))
        return self._dense[l_in]

    def sparse_filters(self, l_in: int) -> tuple[SparseMatrix, list[SparseMatrix]]:
        """The matrix that sends features of order `l_in`, and for each path one that receives."""
        if l_in not in self._sparse:
            filters = []
            for l_filter, l_out in paths(l_in, self.max_ell, self.group):
                y = self.harmonics[:, block(l_filter)]
                coupling = clebsch_gordan(l_in, l_filter, l_out).to(y)
                filters.append(self.matrices.receiving(y @ coupling.permute(2, 1, 0), y @ coupling))
            self._sparse[l_in] = self.matrices.sending(2 * l_in + 1, y.dtype), filters
        return self._sparse[l_in]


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
