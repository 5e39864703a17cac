"""A program is a list of sums of products. So is its derivative, which `adjoint` writes out.

It runs once for each *item* (an edge or a node) and each channel, on numbered registers:

    register[target] = Σ coefficient · register[left] · register[right]
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from app.geometry.graph import Array

ONE, NONE = 0, -1  # the register that holds 1, and that of a row which is unused or zero


@dataclass(frozen=True, eq=False)
class Operand:
    """A tensor `[rows, places, channels]`. An output adds up what the items give it."""

    registers: Array  # of each row
    index: int | None = None  # which of the index tensors gives an item's place, if not its number
    has_channels: bool = True  # else it is `[rows, places]`, and the same for all channels

    @cached_property
    def is_whole(self) -> bool:
        return NONE not in self.registers


@dataclass(frozen=True, eq=False)
class Program:
    inputs: Sequence[Operand]
    outputs: Sequence[Operand]
    terms: Array  # [3, terms]: target, left and right. A target is above its factors
    coefficients: Array
    size: int  # the number of registers
    _adjoints: dict[tuple, "Program"] = field(default_factory=dict)

    def adjoint(self, by: tuple[int, ...], of: tuple[int, ...]) -> "Program":
        """Reverse-mode differentiation `of` some outputs `by` some inputs.

        Its inputs are this program's, and then one from upstream for each of those outputs.
        """
        if (by, of) not in self._adjoints:
            self._adjoints[by, of] = self._adjoint(by, of).pruned()
        return self._adjoints[by, of]

    def pruned(self) -> "Program":
        """Without the terms that are always zero, and those that reach no output."""
        (target, left, right), is_set = self.terms, self._marked(self.inputs)
        while not is_set[target[counts := is_set[left] & is_set[right]]].all():
            is_set[target[counts]] = True
        is_used = self._marked(self.outputs) & is_set
        while not is_used[self.terms[1:, (kept := counts & is_used[target])]].all():
            is_used[self.terms[1:, kept]] = True
        number = np.append(np.where(is_used, is_used.cumsum() - 1, NONE), NONE)
        inputs, outputs = (
            [replace(one, registers=number[one.registers]) for one in operands]
            for operands in (self.inputs, self.outputs)
        )
        order = np.flatnonzero(kept)[np.argsort(target[kept], kind="stable")]
        terms, size = number[self.terms[:, order]], int(is_used.sum())
        return Program(inputs, outputs, terms, self.coefficients[order], size)

    def _marked(self, operands: Sequence[Operand]) -> Array:
        return np.isin(range(self.size), np.concatenate([[ONE], *(o.registers for o in operands)]))

    def _adjoint(self, by: tuple[int, ...], of: tuple[int, ...]) -> "Program":
        """Each register gets a second one for its gradient. Those come in the opposite order."""
        ends = np.concatenate([self.outputs[number].registers for number in of])
        sent, size = self.size + np.arange(len(ends)), 2 * self.size + len(ends)
        gradient = np.append(size - 1 - np.arange(self.size), NONE)
        target, left, right = self.terms
        seeds = np.stack([gradient[ends], sent, 0 * sent + ONE])[:, ends != NONE]
        by_left, by_right = (
            [gradient[a], gradient[target], b] for a, b in ((left, right), (right, left))
        )
        terms = np.hstack([self.terms, by_left, by_right, seeds])
        coefficients = np.append(np.tile(self.coefficients, 3), np.ones(seeds.shape[1]))
        rows = np.cumsum([len(self.outputs[number].registers) for number in of])
        upstream = [
            replace(self.outputs[n], registers=r)
            for n, r in zip(of, np.split(sent, rows), strict=False)
        ]
        wanted = [self.inputs[number] for number in by]
        outputs = [replace(one, registers=gradient[one.registers]) for one in wanted]
        return Program([*self.inputs, *upstream], outputs, terms, coefficients, size)


class Writer:
    """Writes a program step by step. Here is 2·x₀·x₁, and the coefficients of its derivative:

    >>> writer = Writer()
    >>> x = writer.read(rows=2)
    >>> program = writer.program([writer.sum([(2.0, x[0], x[1])])])
    >>> program.adjoint(by=(0,), of=(0,)).coefficients.tolist()
    [1.0, 2.0, 2.0]
    """

    def __init__(self) -> None:
        self.inputs: list[Operand] = []
        self.terms: list[tuple[int, int, int]] = []
        self.coefficients: list[float] = []
        self.size = 1

    def read(self, rows: int, index: int | None = None, has_channels: bool = True) -> list[int]:
        self.inputs.append(Operand(self.size + np.arange(rows), index, has_channels))
        self.size += rows
        return self.inputs[-1].registers.tolist()

    def sum(self, terms: Iterable[tuple[float, int, int]]) -> int:
        for coefficient, left, right in terms:
            self.terms.append((self.size, left, right))
            self.coefficients.append(coefficient)
        self.size += 1
        return self.size - 1

    def product(self, left: int, right: int) -> int:
        return self.sum([(1.0, left, right)])

    def program(self, rows: Sequence[int], index: int | None = None) -> Program:
        """With one output."""
        terms, output = np.array(self.terms, int).reshape(-1, 3).T, Operand(np.array(rows), index)
        return Program(
            self.inputs, [output], terms, np.array(self.coefficients), self.size
        ).pruned()
