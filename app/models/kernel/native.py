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

REALS = {torch.float32: "float", torch.float64: "double"}
WORTH_A_THREAD = 20_000_000  # terms times items times channels

functions: dict[torch.dtype, Any] = {}  # those that `load` has compiled


class Unsuitable(RuntimeError):
    """The C function cannot take these tensors."""


def load(dtype: torch.dtype) -> None:
    """Compile the C function for tensors of `dtype`, or raise `NoKernel`."""
    functions[dtype] = compiled(REALS[dtype])


def evaluate(program: Program, inputs: Sequence[Tensor], indices: Sequence[Tensor]) -> list[Tensor]:
    """The outputs of `program`. The arguments are those of `function.run`."""
    dtype = inputs[0].dtype
    _, places, channels = inputs[0].shape
    items = indices[0].shape[0] if indices else places
    if dtype not in functions:
        raise Unsuitable(f"No function is compiled for {dtype}.")
    indices = [_readable(index, torch.int64, (items,)) for index in indices]
    inputs = [
        _readable(tensor, dtype, _shape(operand, items, places, channels))
        for operand, tensor in zip(program.inputs, inputs, strict=True)
    ]
    outputs = [_blank(operand, items, places, inputs[0]) for operand in program.outputs]
    if not channels:
        return outputs

    work = len(program.coefficients) * items * channels
    threads = min(torch.get_num_threads(), work // WORTH_A_THREAD)
    if threads < 2:
        _call(program, inputs, indices, outputs, (0, items))
        return outputs
    return _on_threads(program, inputs, indices, outputs, np.linspace(0, items, threads + 1))


def _shape(operand: Operand, items: int, places: int, channels: int) -> tuple[int, ...]:
    shape = len(operand.registers), items if operand.index is None else places
    return (*shape, channels) if operand.has_channels else shape


def _readable(tensor: Tensor, dtype: torch.dtype, shape: tuple[int, ...]) -> Tensor:
    """The tensor with its channels, or an index with its entries, next to each other in memory."""
    if type(tensor) not in (Tensor, nn.Parameter) or not tensor.is_cpu:
        raise Unsuitable(f"It is a {type(tensor).__name__} on {tensor.device}.")
    if tensor.dtype != dtype or tensor.shape != shape:
        raise Unsuitable(f"It is {tensor.dtype} {tensor.shape}, and not {dtype} {shape}.")
    # A batched or sparse tensor has no address, and asking for it raises a RuntimeError.
    if tensor.is_neg() or (not tensor.data_ptr() and tensor.numel()):
        raise Unsuitable("Its memory does not hold its values.")
    takes_any_strides = len(shape) == 2  # it has no channels
    return tensor if takes_any_strides or tensor.stride(-1) == 1 else tensor.contiguous()


def _blank(operand: Operand, items: int, places: int, like: Tensor) -> Tensor:
    """An output to write to. The rows of one place lie together in memory."""
    rows, length, *channels = _shape(operand, items, places, like.shape[2])
    is_all_set = operand.index is None and operand.has_channels and operand.is_whole
    make = like.new_empty if is_all_set else like.new_zeros
    return make(length, rows, *channels).transpose(0, 1)


def _on_threads(
    program: Program,
    inputs: Sequence[Tensor],
    indices: Sequence[Tensor],
    outputs: Sequence[Tensor],
    bounds: Array,
) -> list[Tensor]:
    """Each thread takes the items between two `bounds`.

    Items of two threads may add to one place, so each thread has a copy of the indexed outputs.
    """
    indexed = [k for k, operand in enumerate(program.outputs) if operand.index is not None]
    spans = list(pairwise(bounds.astype(int).tolist()))
    copies = [
        [torch.zeros_like(output) if k in indexed else output for k, output in enumerate(outputs)]
        for _ in spans
    ]
    with ThreadPoolExecutor(len(spans)) as pool:
        calls = [
            pool.submit(_call, program, inputs, indices, copy, span)
            for copy, span in zip(copies, spans, strict=True)
        ]
    for call, copy in zip(calls, copies, strict=True):
        call.result()
        for k in indexed:
            outputs[k].add_(copy[k])
    return list(outputs)


def _call(
    program: Program,
    inputs: Sequence[Tensor],
    indices: Sequence[Tensor],
    outputs: Sequence[Tensor],
    span: tuple[int, int],
) -> None:
    """Run the items of `span`, from the first to just before the last."""
    dtype = inputs[0].dtype
    tables = _tables(program, dtype)
    fields: list[int] = []  # those of the struct Operand
    for tensor, (index, rows) in zip((*inputs, *outputs), tables.operands, strict=True):
        start = 0 if index is None else indices[index].data_ptr()
        fields += tensor.data_ptr(), start, *rows
        fields += tensor.shape[1], *tensor.stride()[:2], tensor.dim() == 3
    operands = (ctypes.c_int64 * len(fields))(*fields)
    if functions[dtype](operands, *tables.arguments, *span, inputs[0].shape[2]):
        raise Unsuitable("An index is out of range, or there is no memory.")


class _Tables:
    """A program in the structs of `run.c`. It holds the arrays whose addresses it gives out."""

    def __init__(self, program: Program, dtype: torch.dtype) -> None:
        target, left, right = program.terms
        formats = ["i4", "i4", f"f{dtype.itemsize}"]
        self.terms = np.rec.fromarrays([left, right, program.coefficients], formats=formats)
        targets, counts = np.unique(target, return_counts=True)
        self.sums = _pairs(targets, counts.cumsum())
        self.rows = []
        self.operands = []  # which index each takes, and the address and number of its rows
        for operand in (*program.inputs, *program.outputs):
            used = np.flatnonzero(operand.registers != NONE)
            self.rows.append(_pairs(used, operand.registers[used]))
            self.operands.append((operand.index, (self.rows[-1].ctypes.data, len(used))))
        self.arguments = (
            *(len(program.inputs), len(program.outputs)),
            *(self.sums.ctypes.data, len(self.sums), self.terms.ctypes.data, program.size),
        )


_tables = cache(_Tables)


def _pairs(first: Array, second: Array) -> Array:
    return np.ascontiguousarray(np.column_stack([first, second]), np.int32)
