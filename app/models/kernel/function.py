"""A program as one step of autograd, for derivatives of any order and under vmap."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import torch
from torch import Tensor

from app.models.kernel import native, plain
from app.models.kernel.program import Program
from app.models.tracing import is_traced


def run(program: Program, inputs: Sequence[Tensor], indices: Sequence[Tensor] = ()) -> list[Tensor]:
    """The outputs of `program`: from the C function where it can, and else from plain torch.

    Args:
        program: The sums of products.
        inputs: A tensor for each of the program's inputs, `[rows, places, channels]` if it has an
            index and else `[rows, items, channels]`. Any but the first may lack the channels.
        indices: The place of each item, `[items]`, for each index that the program names.
    """
    if not is_traced():
        # Torch raises it for a transform that has no rule here, and `native` for an odd tensor.
        with suppress(RuntimeError):
            return list(Run.apply(program, *inputs, *indices))
    return plain.evaluate(program, inputs, indices)


class Run(torch.autograd.Function):
    """Its arguments are the program, its inputs, and then its indices."""

    @staticmethod
    def forward(*arguments: Any) -> tuple[Tensor, ...]:
        program, *tensors = arguments
        return tuple(native.evaluate(program, *_inputs_and_indices(program, tensors)))

    @staticmethod
    def setup_context(ctx: Any, arguments: tuple, outputs: tuple[Tensor, ...]) -> None:
        ctx.program, *tensors = arguments
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(*tensors)
        ctx.save_for_forward(*tensors, *outputs)

    @staticmethod
    def backward(ctx: Any, *upstream: Tensor | None) -> tuple[Tensor | None, ...]:
        needs_gradient = ctx.needs_input_grad[1:]
        by = tuple(k for k, needs in enumerate(needs_gradient) if needs and _is_asked_for(ctx, k))
        sent = _given(upstream)
        gradients = {}
        if by and sent:
            inputs, indices = _inputs_and_indices(ctx.program, ctx.saved_tensors)
            adjoint = ctx.program.adjoint(by, of=tuple(sent))
            gradients = dict(zip(by, run(adjoint, [*inputs, *sent.values()], indices), strict=True))
        return None, *map(gradients.get, range(len(needs_gradient)))

    @staticmethod
    def jvp(ctx: Any, _: None, *tangents: Tensor | None) -> tuple[Tensor, ...]:
        """The adjoint is linear in what comes from upstream, and this is its transpose."""
        inputs, indices = _inputs_and_indices(ctx.program, ctx.saved_tensors[: len(tangents)])
        outputs = ctx.saved_tensors[len(tangents) :]  # they fill the unused places of upstream
        moved = _given(tangents)
        adjoint = ctx.program.adjoint(by=tuple(moved), of=tuple(range(len(outputs))))
        upstream = tuple(range(len(inputs), len(adjoint.inputs)))
        transpose = adjoint.adjoint(by=upstream, of=tuple(range(len(moved))))
        return tuple(run(transpose, [*inputs, *outputs, *moved.values()], indices))

    @staticmethod
    def vmap(info: Any, dims: Any, program: Program, *tensors: Tensor) -> tuple[Any, Any]:
        """What is mapped over, such as seeds, becomes further channels where it can."""
        size = info.batch_size
        mapped = list(zip(tensors, dims[1:], strict=True))
        if _can_widen(program, dims[1:]):
            wide = [
                _widened(tensor, dim, size) if operand.has_channels else tensor
                for operand, (tensor, dim) in zip(program.inputs, mapped, strict=False)
            ]
            outputs = run(program, wide, tensors[len(wide) :])
            return tuple(y.unflatten(2, (size, -1)) for y in outputs), (2,) * len(outputs)
        results = []
        for k in range(size):
            slices = [tensor if dim is None else tensor.select(dim, k) for tensor, dim in mapped]
            results.append(run(program, *_inputs_and_indices(program, slices)))
        return tuple(map(torch.stack, zip(*results, strict=True))), (0,) * len(program.outputs)


def _inputs_and_indices(program: Program, arguments: Sequence) -> tuple[Sequence, Sequence]:
    return arguments[: len(program.inputs)], arguments[len(program.inputs) :]


def _given(tensors: Sequence[Tensor | None]) -> dict[int, Tensor]:
    return {k: tensor for k, tensor in enumerate(tensors) if tensor is not None}


def _is_asked_for(ctx: Any, number: int) -> bool:
    """A force step wants gradients by the positions first, and then by the weights alone.

    Only a private call of torch tells which. Where it fails, as for a leaf, all are computed.
    """
    try:
        return torch._C._will_engine_execute_node(ctx.next_functions[number][0]) is not False
    except Exception:
        return True


def _can_widen(program: Program, dims: Sequence[int | None]) -> bool:
    """Whether the outputs, and all that is mapped over, have channels. An index has none."""
    of_inputs, of_indices = _inputs_and_indices(program, dims)
    mapped = [x for x, dim in zip(program.inputs, of_inputs, strict=True) if dim is not None]
    has_channels = all(operand.has_channels for operand in (*mapped, *program.outputs))
    return has_channels and all(dim is None for dim in of_indices)


def _widened(tensor: Tensor, dim: int | None, size: int) -> Tensor:
    return tensor.repeat(1, 1, size) if dim is None else tensor.movedim(dim, 2).flatten(2)
