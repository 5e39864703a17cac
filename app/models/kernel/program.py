"""A program is a list of sums of products. So is its derivative, which `adjoint` writes out.

It runs once for each *item* (an edge or a node) and each channel, on numbered registers:

    register[target] = Σ coefficient · register[left] · register[right]

An item reads and writes a tensor at its *place*. That is its own number, or else what an index
gives for it: an edge reads the features at its sender, and adds its message at its receiver.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from app.geometry.graph import Array

ONE = 0  # the register that always holds 1
NONE = -1  # stands for the register of a row that is unused, or always zero

Term = tuple[float, int, int]  # a coefficient, and the registers of the two factors


@dataclass(frozen=True, eq=False)
class Operand:
    """How a program reads or writes one tensor `[rows, places, channels]`.

    An output adds up what the items give it.

    Attributes:
        registers: `[rows]`, the register of each row, or NONE.
        index: Which of the index tensors gives an item's place. With None it is the item's number.
        has_channels: If not, the tensor is `[rows, places]`, and the same for all channels.
    """

    registers: Array
    index: int | None = None
    has_channels: bool = True

    @cached_property
    def uses_every_row(self) -> bool:
        return NONE not in self.registers

    def renumbered(self, new_number: Array) -> "Operand":
        """The same tensor in other registers. `new_number` is `[old registers]`."""
        registers = np.where(self.registers == NONE, NONE, new_number[self.registers])
        return replace(self, registers=registers)


@dataclass(frozen=True, eq=False)
class Program:
    """Sums of products from some tensors to others. A `ProgramWriter` makes one.

    Attributes:
        inputs: The tensors that it reads.
        outputs: Those that it writes.
        terms: `[3, terms]`, the registers target, left and right. A target has a higher number
            than its factors.
        coefficients: `[terms]`.
        size: The number of registers.
    """

    inputs: Sequence[Operand]
    outputs: Sequence[Operand]
    terms: Array
    coefficients: Array
    size: int
    _adjoints: dict[tuple, "Program"] = field(default_factory=dict)

    def adjoint(self, by: tuple[int, ...], of: tuple[int, ...]) -> "Program":
        """The program that differentiates this one in reverse mode.

        Args:
            by: The numbers of the inputs whose gradients are wanted. Those are its outputs.
            of: The numbers of the outputs that get a gradient from upstream. Those gradients are
                its further inputs, after this program's own.
        """
        if (by, of) not in self._adjoints:
            self._adjoints[by, of] = self._adjoint(by, of).pruned()
        return self._adjoints[by, of]

    def pruned(self) -> "Program":
        """Drop the terms that are always zero or reach no output, and sort the rest by target."""
        target, left, right = self.terms

        # Forwards from the inputs: a register has a value if both factors of a term of it do.
        has_value = self._registers_of(self.inputs)
        while True:
            is_nonzero = has_value[left] & has_value[right]
            if has_value[target[is_nonzero]].all():
                break
            has_value[target[is_nonzero]] = True

        # Backwards from the outputs: a register is used if it is a factor of one that is.
        is_used = self._registers_of(self.outputs) & has_value
        while True:
            is_kept = is_nonzero & is_used[target]
            factors = np.concatenate([left[is_kept], right[is_kept]])
            if is_used[factors].all():
                break
            is_used[factors] = True

        new_number = np.where(is_used, is_used.cumsum() - 1, NONE)
        kept_terms = np.flatnonzero(is_kept)
        order = kept_terms[np.argsort(target[kept_terms], kind="stable")]
        return Program(
            inputs=[operand.renumbered(new_number) for operand in self.inputs],
            outputs=[operand.renumbered(new_number) for operand in self.outputs],
            terms=new_number[self.terms[:, order]],
            coefficients=self.coefficients[order],
            size=int(is_used.sum()),
        )

    def _registers_of(self, operands: Sequence[Operand]) -> Array:
        """`[size]`, true for ONE and for the registers of these operands."""
        is_listed = np.zeros(self.size, bool)
        is_listed[ONE] = True
        for operand in operands:
            is_listed[operand.registers[operand.registers != NONE]] = True
        return is_listed

    def _adjoint(self, by: tuple[int, ...], of: tuple[int, ...]) -> "Program":
        """The product rule, term by term. With a bar for a gradient, t += c·l·r gives

            l̄ += c·t̄·r    and    r̄ += c·t̄·l

        The new program has three runs of registers: this one's, the gradients from upstream, and
        a gradient for each of this one's. Those come in the opposite order, so that each target
        still has a higher number than its factors.
        """
        upstream = []
        next_register = self.size
        for number in of:
            output = self.outputs[number]
            rows = len(output.registers)
            upstream.append(replace(output, registers=next_register + np.arange(rows)))
            next_register += rows
        size = next_register + self.size
        gradient_of = size - 1 - np.arange(self.size)

        # The gradient of an output's row starts as what comes from upstream, times ONE.
        output_rows = np.concatenate([self.outputs[number].registers for number in of])
        upstream_rows = np.concatenate([operand.registers for operand in upstream])
        is_used = output_rows != NONE
        start_targets = gradient_of[output_rows[is_used]]
        starts = [start_targets, upstream_rows[is_used], np.full_like(start_targets, ONE)]

        target, left, right = self.terms
        by_left = [gradient_of[left], gradient_of[target], right]
        by_right = [gradient_of[right], gradient_of[target], left]
        return Program(
            inputs=[*self.inputs, *upstream],
            outputs=[self.inputs[number].renumbered(gradient_of) for number in by],
            terms=np.hstack([self.terms, by_left, by_right, starts]),
            coefficients=np.append(np.tile(self.coefficients, 3), np.ones(len(start_targets))),
            size=size,
        )


class ProgramWriter:
    """Writes a program step by step. Here is 2·x₀·x₁, and the coefficients of its derivative:

    >>> writer = ProgramWriter()
    >>> x = writer.read(rows=2)
    >>> program = writer.program([writer.sum([(2.0, x[0], x[1])])])
    >>> program.adjoint(by=(0,), of=(0,)).coefficients.tolist()
    [1.0, 2.0, 2.0]
    """

    def __init__(self) -> None:
        self.inputs: list[Operand] = []
        self.terms: list[tuple[int, int, int]] = []
        self.coefficients: list[float] = []
        self.size = 1  # the register ONE

    def read(self, rows: int, index: int | None = None, has_channels: bool = True) -> list[int]:
        """Add an input, as `Operand` describes it, and return the register of each of its rows."""
        registers = self.size + np.arange(rows)
        self.inputs.append(Operand(registers, index, has_channels))
        self.size += rows
        return registers.tolist()

    def sum(self, terms: Iterable[Term]) -> int:
        """Add Σ coefficient · left · right, and return the register that holds it."""
        target = self.size
        self.size += 1
        for coefficient, left, right in terms:
            self.terms.append((target, left, right))
            self.coefficients.append(coefficient)
        return target

    def product(self, left: int, right: int) -> int:
        """Add the product of two registers, and return the register that holds it."""
        return self.sum([(1.0, left, right)])

    def program(self, rows: Sequence[int], index: int | None = None) -> Program:
        """Finish the program, with one output.

        Args:
            rows: The register of each row of that output.
            index: Which index tensor gives the place to which an item adds, if any.
        """
        output = Operand(np.array(rows), index)
        terms = np.array(self.terms, int).reshape(-1, 3).T
        program = Program(self.inputs, [output], terms, np.array(self.coefficients), self.size)
        return program.pruned()
