"""Message passing as products with sparse matrices, which store no message.

Features with m rows at each node are the rows (m, node) of a matrix, and likewise at the edges.
"""

import torch
from torch import Tensor

from app.models.layers.sparse import Rows, SparseMatrix

Places = tuple[Tensor, Tensor]  # the columns and the starts of `Rows`


class EdgeMatrices:
    """The edges must be sorted by their receivers."""

    def __init__(self, sender: Tensor, receiver: Tensor, nodes: int) -> None:
        self.sender, self.receiver, self.nodes, self.edges = sender, receiver, nodes, len(sender)
        senders, self.by_sender = sender.sort(stable=True)
        self.first_sent = torch.searchsorted(senders, self._range(nodes))
        self.first_received = torch.searchsorted(receiver, self._range(nodes))
        self._places: dict[tuple[int, int], tuple[Places, Places]] = {}

    def sending(self, m: int, dtype: torch.dtype) -> SparseMatrix:
        """From the nodes to the edges: each edge gets its sender's rows."""
        ones = self.sender.new_ones(m * self.edges, dtype=dtype)
        rows = self._copies(self.sender, m, self.nodes).flatten(), self._range(m * self.edges)
        edges = self._copies(self.by_sender, m, self.edges).flatten()
        starts = self._copies(self.first_sent, m, self.edges).flatten()
        return SparseMatrix(Rows(ones, *rows), Rows(ones, edges, starts))

    def receiving(self, filters: Tensor, transposed: Tensor) -> SparseMatrix:
        """From the edges to the nodes: each receiver sums its edges' rows, through their filters.

        `filters` is `[m_out, edges, m_in]`, and `transposed` the same as `[m_in, edges, m_out]`.
        """
        m_out, _, m_in = filters.shape
        if (m_out, m_in) not in self._places:
            edges = self._copies(self._range(self.edges), m_in, self.edges).T.flatten()
            receivers = self._copies(self.receiver, m_out, self.nodes).T.flatten()
            starts = m_in * self._copies(self.first_received, m_out, self.edges).flatten()
            self._places[m_out, m_in] = (
                (torch.cat([edges] * m_out), starts),
                (torch.cat([receivers] * m_in), m_out * self._range(m_in * self.edges)),
            )
        rows, columns = self._places[m_out, m_in]
        return SparseMatrix(Rows(filters.flatten(), *rows), Rows(transposed.flatten(), *columns))

    def _range(self, count: int) -> Tensor:
        return torch.arange(count, device=self.sender.device)

    def _copies(self, index: Tensor, m: int, step: int) -> Tensor:
        """`[m, index]`, each copy `step` further on."""
        return step * self._range(m)[:, None] + index
