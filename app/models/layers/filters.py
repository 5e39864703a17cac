"""The edges' radial basis and spherical harmonics, which all layers, channels and seeds share."""

from functools import cache

import torch
from torch import Tensor
from torch_geometric.data import Batch

from app.models.layers.bases import bessel
from app.models.layers.graph import edge_vectors, full_precision, gather, length_and_direction
from app.models.layers.irreps import block, clebsch_gordan, harmonics, keeps_parity
from app.models.layers.sparse import Rows, SparseMatrix, is_constant

RADIAL_SIZE = 8
MANY_EDGES = 600


class Edges:
    """A path's filter is Σ_m C Y_m, a matrix from the m of its input to those of its output."""

    def __init__(self, batch: Batch, max_ell: int, max_radius: float, group: str) -> None:
        self.sender, self.receiver = batch.edge_index
        self.nodes, self.max_ell, self.group = len(batch.z), max_ell, group
        with full_precision(batch.pos):
            vectors = edge_vectors(batch)
            self.are_sparse = len(vectors) >= MANY_EDGES and is_constant(vectors)
            if self.are_sparse:
                self.receiver, order = self.receiver.sort(stable=True)
                self.sender, vectors = self.sender[order], gather(vectors, order)
                self._by_sender = self.sender.sort(stable=True)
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
        """One matrix that sends the rows (m, node) to the rows (m, edge), and one for each path
        that filters these and sums them into the rows (m, node).
        """
        if l_in not in self._sparse:
            filters = [self._filter(l_in, *path) for path in paths(l_in, self.max_ell, self.group)]
            self._sparse[l_in] = self._sending(2 * l_in + 1), filters
        return self._sparse[l_in]

    def _sending(self, m: int) -> SparseMatrix:
        edges, (senders, order) = len(self.sender), self._by_sender
        ones, first_edge = self.radial.new_ones(m * edges), self._first_edges(senders)
        rows = Rows(
            ones, _offset(self.sender, m, self.nodes).flatten(), _steps(m * edges, 1, order)
        )
        columns = Rows(
            ones, _offset(order, m, edges).flatten(), _offset(first_edge, m, edges).flatten()
        )
        return SparseMatrix(rows, columns)

    def _filter(self, l_in: int, l_filter: int, l_out: int) -> SparseMatrix:
        y, edges = self.harmonics[:, block(l_filter)], len(self.receiver)
        coupling = clebsch_gordan(l_in, l_filter, l_out).to(y)
        m_in, _, m_out = coupling.shape
        rows = Rows(  # the entries in the order (m_out, edge, m_in)
            (y @ coupling.permute(2, 1, 0)).flatten(),
            torch.cat([_offset(_steps(edges, 1, y), m_in, edges).T.flatten()] * m_out),
            m_in * _offset(self._first_edges(self.receiver), m_out, edges).flatten(),
        )
        columns = Rows(  # and in the order (m_in, edge, m_out)
            (y @ coupling).flatten(),
            torch.cat([_offset(self.receiver, m_out, self.nodes).T.flatten()] * m_in),
            _steps(m_in * edges, m_out, y),
        )
        return SparseMatrix(rows, columns)

    def _first_edges(self, sorted_ends: Tensor) -> Tensor:
        return torch.searchsorted(sorted_ends, _steps(self.nodes, 1, sorted_ends))


def _steps(count: int, step: int, like: Tensor) -> Tensor:
    return torch.arange(0, count * step, step, device=like.device)


def _offset(index: Tensor, copies: int, step: int) -> Tensor:
    """`[copies, index]`, each copy `step` further on."""
    return _steps(copies, step, index)[:, None] + index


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
