"""A program as one step of autograd, for derivatives of any order and under vmap."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from app.models.kernel.native import evaluate
from app.models.kernel.program import Program


def run(program: Program, inputs: Sequence[Tensor], indices: Sequence[Tensor] = ()) -> Tensor:
    """Of a program with one output. The `indices` must be contiguous, and within range."""
    return _Run.apply(program, _Indices(indices), *(x.to(inputs[0].dtype) for x in inputs))[0]


class _Indices:
    """Constants, which autograd and vmap need not look at."""

    def __init__(self, tensors: Sequence[Tensor]) -> None:
        self.tensors = [torch.func.debug_unwrap(tensor) for tensor in tensors]


class _Run(torch.autograd.Function):
    @staticmethod
    def forward(program: Program, indices: _Indices, *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(evaluate(program, indices.tensors, inputs))

    @staticmethod
    def setup_context(ctx: Any, arguments: tuple, outputs: tuple[Tensor, ...]) -> None:
        ctx.program, ctx.indices, *inputs = arguments
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(*inputs)
        ctx.save_for_forward(*inputs, *outputs)

    @staticmethod
    def backward(ctx: Any, *upstream: Tensor | None) -> tuple[Tensor | None, ...]:
        wanted, of = ctx.needs_input_grad[2:], _places(upstream)
        by = tuple(
            number
            for number, is_wanted in enumerate(wanted)
            if is_wanted and of and _is_asked_for(ctx, number)
        )
        found = {}
        if by:
            inputs = *ctx.saved_tensors, *(upstream[number] for number in of)
            gradients = _Run.apply(ctx.program.adjoint(by, of), ctx.indices, *inputs)
            found = dict(zip(by, gradients, strict=True))
        return None, None, *map(found.get, range(len(wanted)))

    @staticmethod
    def jvp(ctx: Any, _: None, __: None, *tangents: Tensor | None) -> tuple[Tensor, ...]:
        """The adjoint is linear in what comes from upstream, and this is its transpose."""
        by, of = _places(tangents), tuple(range(len(ctx.program.outputs)))
        upstream = tuple(len(tangents) + number for number in of)
        forward = ctx.program.adjoint(by, of).adjoint(upstream, tuple(range(len(by))))
        return _Run.apply(forward, ctx.indices, *ctx.saved_tensors, *(tangents[n] for n in by))

    @staticmethod
    def vmap(
        info: Any, dims: Any, program: Program, indices: _Indices, *inputs: Tensor
    ) -> tuple[Any, Any]:
        """What is mapped over, such as seeds, becomes further channels where it can."""
        size, mapped = info.batch_size, list(zip(inputs, dims[2:], program.inputs, strict=True))
        without_channels = [one for _, dim, one in mapped if dim is not None] + [*program.outputs]
        if all(one.has_channels for one in without_channels):
            wide = [_widened(x, dim, size) if one.has_channels else x for x, dim, one in mapped]
            outputs = _Run.apply(program, indices, *wide)
            return tuple(y.unflatten(2, (size, -1)) for y in outputs), (2,) * len(outputs)
        slices = (
            [x if dim is None else x.select(dim, i) for x, dim, _ in mapped] for i in range(size)
        )
        each = [_Run.apply(program, indices, *one) for one in slices]
        return tuple(map(torch.stack, zip(*each, strict=True))), (0,) * len(program.outputs)


def _is_asked_for(ctx: Any, number: int) -> bool:
    """A force step wants gradients by the positions first, and then by the weights alone."""
    try:
        return torch._C._will_engine_execute_node(ctx.next_functions[number][0])
    except RuntimeError:  # it cannot tell for a leaf
        return True


def _widened(x: Tensor, dim: int | None, size: int) -> Tensor:
    return x.repeat(1, 1, size) if dim is None else x.movedim(dim, 2).flatten(2)


def _places(tensors: Sequence[Tensor | None]) -> tuple[int, ...]:
    return tuple(number for number, tensor in enumerate(tensors) if tensor is not None)
