"""Running a program in torch's own operations, one term at a time.

It is slow, and takes any tensor under any transform. It steps in where the C function cannot go
on, such as for the batched gradients of a vectorised Hessian.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from app.models.kernel.program import NONE, ONE, Program


def evaluate(
    program: Program, inputs: Sequence[Tensor], indices: Sequence[Tensor] = ()
) -> list[Tensor]:
    """Run a program in torch. The arguments and the result are those of `function.run`."""
    _, places, channels = inputs[0].shape
    items = places
    if indices:
        items = len(indices[0])
    zero = torch.zeros(items, channels, dtype=inputs[0].dtype, device=inputs[0].device)
    registers = {NONE: zero, ONE: zero + 1}  # each is [items, channels]

    # Load each row of each input into its register.
    for operand, tensor in zip(program.inputs, inputs, strict=True):
        if operand.index is not None:
            tensor = tensor.index_select(1, indices[operand.index])
        if not operand.has_channels:
            tensor = tensor.unsqueeze(2)
        for register, row in zip(operand.registers.tolist(), tensor.unbind(), strict=True):
            if register != NONE:
                registers[register] = row

    # Add each term to its target.
    terms = zip(*program.terms.tolist(), program.coefficients.tolist(), strict=True)
    for target, left, right, coefficient in terms:
        product = registers[left] * registers[right]
        registers[target] = registers.get(target, zero).add(product, alpha=coefficient)

    # Collect the outputs, and add up the items that share a place.
    outputs = []
    for operand in program.outputs:
        rows = torch.stack([registers[register] for register in operand.registers.tolist()])
        if operand.index is not None:
            sums = zero.new_zeros(len(operand.registers), places, channels)
            rows = sums.index_add(1, indices[operand.index], rows)
        if not operand.has_channels:
            rows = rows.sum(dim=2)
        outputs.append(rows)
    return outputs
