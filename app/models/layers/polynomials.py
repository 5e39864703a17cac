"""Weighted sums of fixed polynomials, channel by channel: the inner loop of MACE's contraction.

It is one step of autograd. Recording each product would cost more than its arithmetic on a small
graph, and most of the memory on a large one.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from app.models.layers.sparse import Choice, SparseMatrix

CACHED = 2**18  # about the monomials, over all channels, that are held at once

Factors = tuple[int, ...]  # a monomial: its variables, in rising order


class Polynomials:
    """y_o = Σ_r w_p P_r(x) over the rows r that have output o, and where row r has weight p.

    x, w and y have their index first, and any further dimensions are channels. Here is
    w₀ x₀ + w₁ x₀ x₁:

    >>> polynomials = Polynomials([(0,), (0, 1)], torch.eye(2), weights=[0, 1], outputs=[0, 0])
    >>> polynomials(torch.tensor([[2.0], [10.0]]), torch.tensor([[3.0], [5.0]]))
    tensor([[106.]])
    """

    def __init__(
        self,
        monomials: Sequence[Factors],
        coefficients: Tensor,  # [rows, monomials]
        weights: Sequence[int],
        outputs: Sequence[int],
    ) -> None:
        self.matrix = SparseMatrix.of(coefficients)
        self.weights, self.outputs = (Choice(rows, coefficients) for rows in (weights, outputs))
        self.channels_at_once = 1 << (CACHED // len(monomials)).bit_length()
        # With a first variable that is 1, all monomials have one degree. Each step adds a factor.
        degree = max(2, *map(len, monomials))
        padded = [(0,) * (degree - len(one)) + tuple(1 + k for k in one) for one in monomials]
        variables = 1 + max(map(max, padded))
        self.steps: list[tuple[Choice, Choice]] = []
        place: dict[Factors, int] = {(k,): k for k in range(variables)}
        for length in range(2, degree + 1):
            starts = list(dict.fromkeys(one[:length] for one in padded))
            heads = Choice([place[one[:-1]] for one in starts], coefficients, len(place))
            self.steps.append((heads, Choice([one[-1] for one in starts], coefficients, variables)))
            place = {one: index for index, one in enumerate(starts)}

    def __call__(self, x: Tensor, weights: Tensor) -> Tensor:
        return _Step.apply(self, x, weights)

    def values(self, x: Tensor, weights: Tensor) -> Tensor:
        parts = [
            self.outputs.sums(self._rows(part)[0] * self.weights.of(w))
            for part, w in self._in_pieces(x, weights)
        ]
        return torch.cat(parts, dim=1).view(len(parts[0]), *x.shape[1:])

    def gradients(self, upstream: Tensor, x: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
        """Of Σ upstream · values, by `x` and by `weights`."""
        by_x, by_weights = [], []
        for part, w, by_output in self._in_pieces(x, weights, upstream):
            (rows, factors), by_term = self._rows(part), self.outputs.of(by_output)
            by_weights.append(self.weights.sums(by_term * rows))
            by_product, by_lasts = self.matrix.transposed() @ (by_term * self.weights.of(w)), []
            for (heads, lasts), (head, last) in zip(self.steps[::-1], factors[::-1], strict=True):
                by_lasts.append(lasts.sums(by_product * head))
                by_product = heads.sums(by_product * last)
            by_x.append(sum(by_lasts, by_product)[1:])
        return torch.cat(by_x, dim=1).view_as(x), torch.cat(by_weights, dim=1).view_as(weights)

    def _rows(self, x: Tensor) -> tuple[Tensor, list[tuple[Tensor, Tensor]]]:
        """Every P_r(x), and the two factors of each step."""
        products = x = pad(x, (0, 0, 1, 0), value=1)
        factors = []
        for heads, lasts in self.steps:
            factors.append((heads.of(products), lasts.of(x)))
            products = torch.mul(*factors[-1])
        return self.matrix @ products, factors

    def _in_pieces(self, *tensors: Tensor) -> Iterator[tuple[Tensor, ...]]:
        pieces = (tensor.flatten(1).split(self.channels_at_once, dim=1) for tensor in tensors)
        return zip(*pieces, strict=True)


class _Step(torch.autograd.Function):
    @staticmethod
    def forward(polynomials: Polynomials, x: Tensor, weights: Tensor) -> Tensor:
        return polynomials.values(x, weights)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Polynomials, Tensor, Tensor], output: Tensor) -> None:
        ctx.polynomials, *tensors = inputs
        ctx.save_for_backward(*tensors)
        ctx.save_for_forward(output, *tensors)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[None, Tensor, Tensor]:
        by_x, by_weights = ctx.polynomials.gradients(upstream, *ctx.saved_tensors)
        return None, by_x, by_weights

    @staticmethod
    def jvp(ctx: Any, _: None, *tangents: Tensor) -> Tensor:
        """The gradients are linear in what comes from upstream, and this is their transpose."""
        output, *tensors = ctx.saved_tensors
        gradients = torch.func.vjp(lambda up: ctx.polynomials.gradients(up, *tensors), output)
        return gradients[1](tangents)[0]

    @staticmethod
    def vmap(
        info: Any, dims: Any, polynomials: Polynomials, *tensors: Tensor
    ) -> tuple[Tensor, int]:
        """What is mapped over, such as seeds, becomes further channels."""
        wide = [
            torch.stack([x] * info.batch_size, dim=1) if dim is None else x.movedim(dim, 1)
            for x, dim in zip(tensors, dims[1:], strict=True)
        ]
        return polynomials(*wide), 1
