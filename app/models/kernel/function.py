"""A program as one step of autograd, for derivatives of any order and under vmap."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import torch
from torch import Tensor

from app.models.kernel import native, plain
from app.models.kernel.program import Program
from app.models.tracing import is_traced

CHANNEL_DIM = 2


def run(program: Program, inputs: Sequence[Tensor], indices: Sequence[Tensor] = ()) -> list[Tensor]:
    """Run a program: in the C function where that can take it, and else in plain torch.

    Args:
        program: The sums of products.
        inputs: A tensor for each of the program's inputs, `[rows, places, channels]` if it has an
            index and else `[rows, items, channels]`. Any but the first may lack the channels.
        indices: The place of each item, `[items]`, for each index that the program names.

    Returns:
        A tensor for each of the program's outputs, laid out like the inputs.
    """
    if not is_traced():
        # Torch raises it for a transform that has no rule here, and `native` for an odd tensor.
        with suppress(RuntimeError):
            return list(ProgramFunction.apply(program, *inputs, *indices))
    return plain.evaluate(program, inputs, indices)


class ProgramFunction(torch.autograd.Function):
    """Tells autograd how to run and differentiate a program.

    Its arguments are the program, its inputs, and then its indices. A derivative is again a
    program that goes through `run`, so it can be differentiated in its turn.
    """

    @staticmethod
    def forward(*arguments: Any) -> tuple[Tensor, ...]:
        program, *tensors = arguments
        inputs, indices = _inputs_and_indices(program, tensors)
        return tuple(native.evaluate(program, inputs, indices))

    @staticmethod
    def setup_context(ctx: Any, arguments: tuple, outputs: tuple[Tensor, ...]) -> None:
        program, *tensors = arguments
        ctx.program = program
        ctx.set_materialize_grads(False)  # an output that nothing uses sends None, and no zeros
        ctx.save_for_backward(*tensors)
        ctx.save_for_forward(*tensors, *outputs)

    @staticmethod
    def backward(ctx: Any, *output_gradients: Tensor | None) -> tuple[Tensor | None, ...]:
        """Reverse mode: from the gradients of the outputs to one for each argument, or None."""
        needs_gradient = ctx.needs_input_grad[1:]  # the first argument is the program
        wanted = []
        for number, is_needed in enumerate(needs_gradient):
            if is_needed and _is_asked_for(ctx, number):
                wanted.append(number)
        upstream = _by_number(output_gradients)

        gradients: list[Tensor | None] = [None] * len(needs_gradient)
        if wanted and upstream:
            inputs, indices = _inputs_and_indices(ctx.program, ctx.saved_tensors)
            adjoint = ctx.program.adjoint(by=tuple(wanted), of=tuple(upstream))
            results = run(adjoint, [*inputs, *upstream.values()], indices)
            for number, gradient in zip(wanted, results, strict=True):
                gradients[number] = gradient
        return None, *gradients

    @staticmethod
    def jvp(ctx: Any, _: None, *tangents: Tensor | None) -> tuple[Tensor, ...]:
        """Forward mode: from a change of the inputs to the change of the outputs.

        The adjoint is linear in the gradients from upstream. Differentiating it by those gives its
        transpose, which is the Jacobian itself.
        """
        arguments = ctx.saved_tensors[: len(tangents)]
        outputs = ctx.saved_tensors[len(tangents) :]
        inputs, indices = _inputs_and_indices(ctx.program, arguments)
        changes = _by_number(tangents)

        adjoint = ctx.program.adjoint(by=tuple(changes), of=tuple(range(len(outputs))))
        upstream = tuple(range(len(inputs), len(adjoint.inputs)))
        transpose = adjoint.adjoint(by=upstream, of=tuple(range(len(changes))))
        # The transpose never reads the gradients from upstream. The outputs have their shapes.
        return tuple(run(transpose, [*inputs, *outputs, *changes.values()], indices))

    @staticmethod
    def vmap(info: Any, dims: Any, program: Program, *tensors: Tensor) -> tuple[Any, Any]:
        """Run on a stack, such as of seeds. It returns the outputs and their stacked dimension."""
        tensor_dims = dims[1:]  # the first argument is the program
        if _can_map_as_channels(program, tensor_dims):
            outputs = _map_as_channels(program, tensors, tensor_dims, info.batch_size)
            return tuple(outputs), (CHANNEL_DIM,) * len(outputs)
        outputs = _map_in_a_loop(program, tensors, tensor_dims, info.batch_size)
        return tuple(outputs), (0,) * len(outputs)


def _inputs_and_indices(program: Program, arguments: Sequence) -> tuple[Sequence, Sequence]:
    count = len(program.inputs)
    return arguments[:count], arguments[count:]


def _by_number(tensors: Sequence[Tensor | None]) -> dict[int, Tensor]:
    """The tensors that are not None, by their position."""
    return {number: tensor for number, tensor in enumerate(tensors) if tensor is not None}


def _is_asked_for(ctx: Any, number: int) -> bool:
    """A force step wants gradients by the positions first, and then by the weights alone.

    Only a private call of torch tells which. Where it fails, as for a leaf, all are computed.
    """
    try:
        node, _ = ctx.next_functions[number]
        return torch._C._will_engine_execute_node(node) is not False
    except Exception:
        return True


def _can_map_as_channels(program: Program, dims: Sequence[int | None]) -> bool:
    """Whether the outputs, and all that is stacked, have channels. An index has none."""
    input_dims, index_dims = _inputs_and_indices(program, dims)
    if any(dim is not None for dim in index_dims):
        return False
    for operand, dim in zip(program.inputs, input_dims, strict=True):
        if dim is not None and not operand.has_channels:
            return False
    return all(operand.has_channels for operand in program.outputs)


def _map_as_channels(
    program: Program, tensors: Sequence[Tensor], dims: Sequence[int | None], size: int
) -> list[Tensor]:
    """Run once with `size` times the channels. Each output is `[rows, places, size, channels]`."""
    inputs, indices = _inputs_and_indices(program, tensors)
    wide_inputs = []
    for operand, tensor, dim in zip(program.inputs, inputs, dims, strict=False):
        if not operand.has_channels:
            wide_inputs.append(tensor)
        elif dim is None:
            wide_inputs.append(tensor.repeat(1, 1, size))
        else:
            wide_inputs.append(tensor.movedim(dim, CHANNEL_DIM).flatten(CHANNEL_DIM))
    outputs = run(program, wide_inputs, indices)
    return [output.unflatten(CHANNEL_DIM, (size, -1)) for output in outputs]


def _map_in_a_loop(
    program: Program, tensors: Sequence[Tensor], dims: Sequence[int | None], size: int
) -> list[Tensor]:
    """Run `size` times. Each output is `[size, rows, places, channels]`."""
    runs = []
    for position in range(size):
        slices = []
        for tensor, dim in zip(tensors, dims, strict=True):
            if dim is None:
                slices.append(tensor)
            else:
                slices.append(tensor.select(dim, position))
        inputs, indices = _inputs_and_indices(program, slices)
        runs.append(run(program, inputs, indices))
    return [torch.stack(results) for results in zip(*runs, strict=True)]
