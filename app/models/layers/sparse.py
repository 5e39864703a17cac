"""Constant sparse matrices. torch's own are slower, and cannot be run under vmap."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, one_hot


class Rows(NamedTuple):
    """A matrix's entries, row after row."""

    values: Tensor
    columns: Tensor
    starts: Tensor

    @classmethod
    def of(cls, dense: Tensor) -> Self:
        rows, columns = dense.nonzero().T.contiguous()
        starts = torch.searchsorted(rows, torch.arange(len(dense), device=dense.device))
        return cls(dense[rows, columns], columns, starts)

    def times(self, x: Tensor) -> Tensor:
        values, columns, starts = self
        rows = x.detach().contiguous()
        return embedding_bag(columns, rows, starts, mode="sum", per_sample_weights=values)


@dataclass(frozen=True)
class SparseMatrix:
    """
    >>> SparseMatrix.of(torch.tensor([[0.0, 2.0], [1.0, 0.0]])) @ torch.tensor([[1.0], [3.0]])
    tensor([[6.],
            [1.]])
    """

    rows: Rows
    columns: Rows

    @classmethod
    def of(cls, dense: Tensor) -> Self:
        return cls(Rows.of(dense), Rows.of(dense.T))

    def transposed(self) -> "SparseMatrix":
        return SparseMatrix(self.columns, self.rows)

    def __matmul__(self, x: Tensor) -> Tensor:
        return self.rows.times(x) if is_constant(x) else _Product.apply(self, x)


class Choice:
    """Picks rows by `index`, or sums the other way. `like` gives the device and the dtype.

    >>> x = torch.tensor([[1.0], [2.0]])
    >>> choice = Choice([1, 1, 0], like=x)
    >>> choice.of(x).tolist(), choice.sums(choice.of(x)).tolist()
    ([[2.0], [2.0], [1.0]], [[1.0], [4.0]])
    """

    def __init__(self, index: Sequence[int], like: Tensor, among: int = -1) -> None:
        self.index = torch.tensor(index, device=like.device)
        self.transposed = SparseMatrix.of(one_hot(self.index, among).T.to(like))

    def of(self, x: Tensor) -> Tensor:
        return x.contiguous().index_select(0, self.index)

    def sums(self, x: Tensor) -> Tensor:
        return self.transposed @ x


def is_constant(x: Tensor) -> bool:
    """No derivative is being taken by it, forwards or backwards, and it is not mapped over."""
    is_plain = not x.requires_grad and torch.func.debug_unwrap(x) is x
    return is_plain and torch.autograd.forward_ad.unpack_dual(x).tangent is None


class _Product(torch.autograd.Function):
    """embedding_bag's own gradient is slow, and has no gradient in turn."""

    @staticmethod
    def forward(matrix: SparseMatrix, x: Tensor) -> Tensor:
        return matrix.rows.times(x)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[SparseMatrix, Tensor], output: Tensor) -> None:
        ctx.matrix = inputs[0]

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor]:
        return None, ctx.matrix.transposed() @ gradient

    @staticmethod
    def jvp(ctx: Any, _: None, tangent: Tensor) -> Tensor:
        return ctx.matrix @ tangent

    @staticmethod
    def vmap(
        info: Any, dims: tuple[None, int], matrix: SparseMatrix, x: Tensor
    ) -> tuple[Tensor, int]:
        side_by_side = x.movedim(dims[1], 1).flatten(1)
        return (matrix @ side_by_side).unflatten(1, (info.batch_size, -1)), 1
