"""A constant sparse matrix, for products that run under autograd and under vmap."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag


class SparseMatrix:
    """
    >>> SparseMatrix(torch.tensor([[0.0, 2.0], [1.0, 0.0]])) @ torch.tensor([[1.0], [3.0]])
    tensor([[6.],
            [1.]])
    """

    def __init__(self, dense: Tensor, transposed: "SparseMatrix | None" = None) -> None:
        row, self.columns = dense.nonzero().T.contiguous()
        self.values = dense[row, self.columns]
        self.row_starts = torch.searchsorted(row, torch.arange(len(dense), device=row.device))
        self.T: SparseMatrix = transposed or SparseMatrix(dense.T, self)

    def __matmul__(self, x: Tensor) -> Tensor:
        return _Product.apply(self, x)


class _Product(torch.autograd.Function):
    """torch's own sparse tensors have no rule for vmap, and embedding_bag has a slow gradient."""

    @staticmethod
    def forward(matrix: SparseMatrix, x: Tensor) -> Tensor:
        rows = x.detach().contiguous()
        return embedding_bag(
            matrix.columns, rows, matrix.row_starts, mode="sum", per_sample_weights=matrix.values
        )

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[SparseMatrix, Tensor], output: Tensor) -> None:
        ctx.matrix = inputs[0]

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor]:
        return None, ctx.matrix.T @ gradient

    @staticmethod
    def vmap(
        info: Any, dims: tuple[None, int], matrix: SparseMatrix, x: Tensor
    ) -> tuple[Tensor, int]:
        side_by_side = x.movedim(dims[1], 1).flatten(1)
        return (matrix @ side_by_side).unflatten(1, (info.batch_size, -1)), 1
