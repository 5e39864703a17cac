"""Running a program on the CPU, with the one small C function of `run.c`.

That function reads and writes raw memory. So this module checks every tensor first, and `run.c`
checks every index.
"""

import ctypes
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from app.geometry.graph import Array
from app.models.kernel.compiler import compiled
from app.models.kernel.program import NONE, Operand, Program

C_TYPES = {torch.float32: "float", torch.float64: "double"}
WORTH_A_THREAD = 20_000_000  # terms times items times channels; less work is not shared out

functions: dict[torch.dtype, Any] = {}  # those that `load` has compiled


class Unsuitable(RuntimeError):
    """The C function cannot take these tensors."""


def load(dtype: torch.dtype) -> None:
    """Compile the C function for tensors of `dtype`, or raise `NoKernel`."""
    functions[dtype] = compiled(C_TYPES[dtype])


def evaluate(program: Program, inputs: Sequence[Tensor], indices: Sequence[Tensor]) -> list[Tensor]:
    """Run a program in the C function. The arguments and the result are those of `function.run`.

    Raises:
        RuntimeError: If the C function cannot take these tensors.
    """
    dtype = inputs[0].dtype
    if dtype not in functions:
        raise Unsuitable(f"No function is compiled for {dtype}.")
    _, places, channels = inputs[0].shape
    items = places
    if indices:
        items = indices[0].shape[0]

    indices = [_readable(index, torch.int64, (items,)) for index in indices]
    readable_inputs = []
    for operand, tensor in zip(program.inputs, inputs, strict=True):
        shape = _shape(operand, items, places, channels)
        readable_inputs.append(_readable(tensor, dtype, shape))
    outputs = []
    for operand in program.outputs:
        shape = _shape(operand, items, places, channels)
        outputs.append(_new_output(operand, shape, like=inputs[0]))
    if channels == 0:
        return outputs

    work = len(program.coefficients) * items * channels
    threads = min(torch.get_num_threads(), work // WORTH_A_THREAD)
    if threads < 2:
        _call(program, readable_inputs, indices, outputs, range(items))
    else:
        bounds = np.linspace(0, items, threads + 1).astype(int).tolist()
        shares = [range(start, stop) for start, stop in pairwise(bounds)]
        _call_on_threads(program, readable_inputs, indices, outputs, shares)
    return outputs


def _shape(operand: Operand, items: int, places: int, channels: int) -> tuple[int, ...]:
    rows = len(operand.registers)
    length = items
    if operand.index is not None:
        length = places
    if operand.has_channels:
        return rows, length, channels
    return rows, length


def _readable(tensor: Tensor, dtype: torch.dtype, shape: tuple[int, ...]) -> Tensor:
    """The tensor with its channels, or an index with its entries, next to each other in memory."""
    if type(tensor) not in (Tensor, nn.Parameter) or not tensor.is_cpu:
        raise Unsuitable(f"It is a {type(tensor).__name__} on {tensor.device}.")
    if tensor.dtype != dtype or tensor.shape != shape:
        raise Unsuitable(f"It is {tensor.dtype} {tensor.shape}, and not {dtype} {shape}.")
    # A batched or sparse tensor has no address, and asking for it raises a RuntimeError.
    lacks_memory = tensor.data_ptr() == 0 and tensor.numel() > 0
    if tensor.is_neg() or lacks_memory:
        raise Unsuitable("Its memory does not hold its values.")
    takes_any_strides = len(shape) == 2  # it has no channels
    if takes_any_strides or tensor.stride(-1) == 1:
        return tensor
    return tensor.contiguous()


def _new_output(operand: Operand, shape: tuple[int, ...], like: Tensor) -> Tensor:
    """An output to write to. The rows of one place lie together in memory."""
    rows, length, *channels = shape
    # The C function adds to an output that is indexed or has no channels, and skips unused rows.
    is_overwritten = operand.index is None and operand.has_channels and operand.uses_every_row
    if is_overwritten:
        return like.new_empty(length, rows, *channels).transpose(0, 1)
    return like.new_zeros(length, rows, *channels).transpose(0, 1)


def _call_on_threads(
    program: Program,
    inputs: Sequence[Tensor],
    indices: Sequence[Tensor],
    outputs: Sequence[Tensor],
    shares: Sequence[range],
) -> None:
    """Give each of the `shares` of the items to a thread.

    Items of two threads may add to one place, so each thread has a copy of the indexed outputs.
    """
    indexed = [k for k, operand in enumerate(program.outputs) if operand.index is not None]
    calls = []
    with ThreadPoolExecutor(len(shares)) as pool:
        for items in shares:
            thread_outputs = list(outputs)
            for k in indexed:
                thread_outputs[k] = torch.zeros_like(outputs[k])
            call = pool.submit(_call, program, inputs, indices, thread_outputs, items)
            calls.append((call, thread_outputs))
    for call, thread_outputs in calls:
        call.result()  # raises what the thread has raised
        for k in indexed:
            outputs[k].add_(thread_outputs[k])


def _call(
    program: Program,
    inputs: Sequence[Tensor],
    indices: Sequence[Tensor],
    outputs: Sequence[Tensor],
    items: range,
) -> None:
    """Run the C function on `items`, which writes into `outputs`."""
    dtype = inputs[0].dtype
    channels = inputs[0].shape[2]
    tables = _tables(program, dtype)

    fields: list[int] = []  # of the struct Operand, for one tensor after another
    for tensor, (index, rows_address, row_count) in zip(
        (*inputs, *outputs), tables.operands, strict=True
    ):
        index_address = 0
        if index is not None:
            index_address = indices[index].data_ptr()
        row_stride, item_stride = tensor.stride()[:2]
        has_channels = tensor.dim() == 3
        fields += [tensor.data_ptr(), index_address, rows_address, row_count]
        fields += [tensor.shape[1], row_stride, item_stride, has_channels]
    operands = (ctypes.c_int64 * len(fields))(*fields)

    status = functions[dtype](operands, *tables.arguments, items.start, items.stop, channels)
    if status != 0:
        raise Unsuitable("An index is out of range, or there is no memory.")


class _CTables:
    """A program in the structs of `run.c`. It keeps alive the arrays whose addresses it gives out.

    Attributes:
        terms: The structs Term.
        sums: The structs Sum.
        rows: The structs Row of each input and output.
        operands: For each of those, which index it takes, and the address and number of its rows.
        arguments: Those of the C function that follow from the program alone.
    """

    def __init__(self, program: Program, dtype: torch.dtype) -> None:
        target, left, right = program.terms
        formats = ["i4", "i4", f"f{dtype.itemsize}"]
        self.terms = np.rec.fromarrays([left, right, program.coefficients], formats=formats)
        targets, terms_in_each = np.unique(target, return_counts=True)
        self.sums = _int32_pairs(targets, terms_in_each.cumsum())

        self.rows = []
        self.operands = []
        for operand in (*program.inputs, *program.outputs):
            used_rows = np.flatnonzero(operand.registers != NONE)
            rows = _int32_pairs(used_rows, operand.registers[used_rows])
            self.rows.append(rows)
            self.operands.append((operand.index, rows.ctypes.data, len(rows)))

        self.arguments = (
            len(program.inputs),
            len(program.outputs),
            self.sums.ctypes.data,
            len(self.sums),
            self.terms.ctypes.data,
            program.size,
        )


_tables = cache(_CTables)


def _int32_pairs(first: Array, second: Array) -> Array:
    return np.ascontiguousarray(np.column_stack([first, second]), np.int32)
