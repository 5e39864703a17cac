"""Constant sparse matrices. torch's own are slower, and cannot be run under vmap."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, one_hot

from app.models.layers.graph import sum_into


class SparseMatrix:
    """
    >>> SparseMatrix(torch.tensor([[0.0, 2.0], [1.0, 0.0]])) @ torch.tensor([[1.0], [3.0]])
    tensor([[6.],
            [1.]])
    """

    def __init__(self, dense: Tensor) -> None:
        self.rows, self.columns = dense.nonzero().T.contiguous()
        self.values = dense[self.rows, self.columns]
        self.starts = torch.searchsorted(self.rows, torch.arange(len(dense), device=dense.device))

    def __matmul__(self, x: Tensor) -> Tensor:
        if torch.is_grad_enabled():  # the fast kernel below has no second derivative
            terms = self.values[:, None] * x.index_select(0, self.columns)
            return sum_into(terms, self.rows, len(self.starts))
        return embedding_bag(
            self.columns, x, self.starts, mode="sum", per_sample_weights=self.values
        )


class Choice:
    """Picks rows by `index`, or sums the other way. `like` gives the device and the dtype.

    >>> x = torch.tensor([[1.0], [2.0]])
    >>> choice = Choice([1, 1, 0], like=x)
    >>> choice.of(x).tolist(), choice.sums(choice.of(x)).tolist()
    ([[2.0], [2.0], [1.0]], [[1.0], [4.0]])
    """

    def __init__(self, index: Sequence[int], like: Tensor, among: int = -1) -> None:
        self.index = torch.tensor(index, device=like.device)
        self.transposed = SparseMatrix(one_hot(self.index, among).T.to(like))

    def of(self, x: Tensor) -> Tensor:
        return x.contiguous().index_select(0, self.index)

    def sums(self, x: Tensor) -> Tensor:
        return self.transposed @ x
