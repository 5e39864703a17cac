"""Weighted sums of fixed polynomials, channel by channel: the inner loop of MACE's contraction."""

from collections.abc import Sequence
from functools import cache, cached_property

import torch
from torch import Tensor
from torch.nn.functional import pad

from app.models.kernel.availability import is_available
from app.models.kernel.function import run
from app.models.kernel.program import ONE, Program, ProgramWriter, Term
from app.models.layers.graph import gather, sum_into

Factors = tuple[int, ...]  # a monomial: its variables, in rising order


class Polynomials:
    """y_o = Σ_r w_p P_r(x) over the polynomials r that have output o, where r has the weight p.

    Args:
        monomials: The products of variables from which all polynomials are made.
        coefficients: `[polynomials, monomials]`.
        weights: For each polynomial, which row of w multiplies it.
        outputs: For each polynomial, to which row of y it adds.

    Here is w₀ x₀ + w₁ x₀ x₁:

    >>> polynomials = Polynomials([(0,), (0, 1)], torch.eye(2), weights=[0, 1], outputs=[0, 0])
    >>> polynomials(torch.tensor([[[2.0]], [[10.0]]]), torch.tensor([[[3.0]], [[5.0]]]))
    tensor([[[106.]]])
    """

    def __init__(
        self,
        monomials: Sequence[Factors],
        coefficients: Tensor,
        weights: Sequence[int],
        outputs: Sequence[int],
    ) -> None:
        self.monomials = monomials
        self.coefficients = coefficients
        self.weights = weights
        self.outputs = outputs
        self.output_rows = 1 + max(outputs)

        # For plain torch. With a new first variable that is 1, all monomials have one degree.
        degree = max(len(factors) for factors in monomials)
        padded = []
        for factors in monomials:
            ones = [0] * (degree - len(factors))
            padded.append(ones + [1 + variable for variable in factors])
        device = coefficients.device
        columns = zip(*padded, strict=True)  # the first factors, the second ones, and so on
        self.factor_indices = [torch.tensor(column, device=device) for column in columns]
        self.weight_index = torch.tensor(weights, device=device)
        self.output_index = torch.tensor(outputs, device=device)

    def __call__(self, x: Tensor, weights: Tensor) -> Tensor:
        """y from the variables x and the weights w. All three are `[rows, nodes, channels]`."""
        if is_available(x):
            [y] = run(self._program, [x, weights])
            return y
        x = pad(x, (0, 0, 0, 0, 1, 0), value=1)
        monomials = gather(x, self.factor_indices[0])
        for index in self.factor_indices[1:]:
            monomials = monomials * gather(x, index)
        polynomials = torch.tensordot(self.coefficients, monomials, dims=1)
        weighted = polynomials * gather(weights, self.weight_index)
        return sum_into(weighted, self.output_index, self.output_rows)

    @cached_property
    def _program(self) -> Program:
        """The same sums for the kernel, without the coefficients that are zero."""
        writer = ProgramWriter()
        last_variable = max(max(factors) for factors in self.monomials)
        x = writer.read(1 + last_variable)
        w = writer.read(1 + max(self.weights))

        @cache
        def register_of(factors: Factors) -> int:
            """Monomials that start alike share the product of those factors."""
            if len(factors) == 0:
                return ONE
            if len(factors) == 1:
                return x[factors[0]]
            return writer.product(register_of(factors[:-1]), x[factors[-1]])

        # A term multiplies two registers anyway, so a monomial's last product is left to it.
        halves = [(register_of(factors[:-1]), x[factors[-1]]) for factors in self.monomials]

        terms_of_polynomial: list[list[Term]] = [[] for _ in self.outputs]
        places = self.coefficients.nonzero()
        values = self.coefficients[places[:, 0], places[:, 1]]
        for (polynomial, monomial), value in zip(places.tolist(), values.tolist(), strict=True):
            left, right = halves[monomial]
            terms_of_polynomial[polynomial].append((value, left, right))

        terms_of_output: list[list[Term]] = [[] for _ in range(self.output_rows)]
        for polynomial, terms in enumerate(terms_of_polynomial):
            weight = w[self.weights[polynomial]]
            terms_of_output[self.outputs[polynomial]].append((1.0, weight, writer.sum(terms)))
        return writer.program([writer.sum(terms) for terms in terms_of_output])
