"""Weighted sums of fixed polynomials, channel by channel: the inner loop of MACE's contraction."""

from collections.abc import Sequence
from functools import cache, cached_property

import torch
from torch import Tensor
from torch.nn.functional import pad

from app.models.kernel.availability import is_available
from app.models.kernel.function import run
from app.models.kernel.program import ONE, Program, Writer
from app.models.layers.graph import gather, sum_into

Factors = tuple[int, ...]  # a monomial: its variables, in rising order


class Polynomials:
    """y_o = Σ_r w_p P_r(x) over the rows r that have output o, and where row r has weight p.

    x, w and y are `[index, nodes, channels]`. Here is w₀ x₀ + w₁ x₀ x₁:

    >>> polynomials = Polynomials([(0,), (0, 1)], torch.eye(2), weights=[0, 1], outputs=[0, 0])
    >>> polynomials(torch.tensor([[[2.0]], [[10.0]]]), torch.tensor([[[3.0]], [[5.0]]]))
    tensor([[[106.]]])
    """

    def __init__(
        self,
        monomials: Sequence[Factors],
        coefficients: Tensor,  # [rows, monomials]
        weights: Sequence[int],
        outputs: Sequence[int],
    ) -> None:
        self.monomials, self.coefficients = monomials, coefficients
        self.weights, self.outputs = weights, outputs
        # With a first variable that is 1, all monomials have one degree.
        degree = max(map(len, monomials))
        padded = [(0,) * (degree - len(one)) + tuple(1 + k for k in one) for one in monomials]
        self.indices = [
            torch.tensor(index, device=coefficients.device)
            for index in (weights, outputs, *zip(*padded, strict=True))
        ]

    def __call__(self, x: Tensor, weights: Tensor) -> Tensor:
        if is_available(x):
            return run(self._program, [x, weights])[0]
        of_row, output_of_row, first, *others = self.indices
        x = pad(x, (0, 0, 0, 0, 1, 0), value=1)
        products = gather(x, first)
        for factor in others:
            products = products * gather(x, factor)
        rows = torch.tensordot(self.coefficients, products, dims=1)
        return sum_into(rows * gather(weights, of_row), output_of_row, 1 + max(self.outputs))

    @cached_property
    def _program(self) -> Program:
        writer = Writer()
        x = writer.read(1 + max(map(max, self.monomials)))
        w = writer.read(1 + max(self.weights))

        @cache
        def monomial(factors: Factors) -> int:
            if len(factors) < 2:
                return x[factors[0]] if factors else ONE
            return writer.product(monomial(factors[:-1]), x[factors[-1]])

        halves = [(monomial(factors[:-1]), x[factors[-1]]) for factors in self.monomials]
        by_output: list[list[tuple[float, int, int]]] = [[] for _ in range(1 + max(self.outputs))]
        by_row: list[list[tuple[float, int, int]]] = [[] for _ in self.outputs]
        places = self.coefficients.nonzero()
        for (row, k), value in zip(
            places.tolist(), self.coefficients[*places.T].tolist(), strict=True
        ):
            by_row[row].append((value, *halves[k]))
        for terms, weight, output in zip(by_row, self.weights, self.outputs, strict=True):
            by_output[output].append((1.0, w[weight], writer.sum(terms)))
        return writer.program(list(map(writer.sum, by_output)))
