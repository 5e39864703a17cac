"""Running a program on the CPU, with the one small C function of `run.c`.

It is compiled for this processor when it is first needed, which takes a fraction of a second.
Without a C compiler, and on other devices, the layers use torch's own operations.
"""

import ctypes
import os
import shlex
import subprocess
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from app.geometry.graph import Array
from app.models.kernel.program import NONE, Operand, Program

REALS = {torch.float32: "float", torch.float64: "double"}
FLAGS = "-O3 -march=native -shared -fPIC"
WORTH_A_THREAD = 20_000_000  # terms times items times channels


def is_available(like: Tensor) -> bool:
    is_plain = like.device.type == "cpu" and not torch.compiler.is_compiling()
    return is_plain and like.dtype in REALS and _function(like.dtype) is not None


@cache
def _function(dtype: torch.dtype) -> Any:
    source, compiler = Path(__file__).with_name("run.c"), shlex.split(os.environ.get("CC", "cc"))
    try:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            library, real = f"{folder}/run.so", f"-DREAL={REALS[dtype]}"
            command = [*compiler, *FLAGS.split(), real, str(source), "-o", library]
            subprocess.run(command, check=True, capture_output=True)
            function = ctypes.CDLL(library).run
    except (OSError, subprocess.CalledProcessError):
        return None
    function.argtypes = [ctypes.c_void_p, *[ctypes.c_int64] * 9]
    return function


class _Tables:
    """A program in the structs of `run.c`."""

    def __init__(self, program: Program, dtype: torch.dtype) -> None:
        target, left, right = program.terms
        real = torch.empty(0, dtype=dtype).numpy().dtype
        self.terms = np.rec.fromarrays(
            [left, right, program.coefficients], formats=["i4", "i4", real]
        )
        targets, counts = np.unique(target, return_counts=True)
        self.sums = _pairs(targets, counts.cumsum())
        used = [
            (one.registers, np.flatnonzero(one.registers != NONE))
            for one in (*program.inputs, *program.outputs)
        ]
        self.rows = [_pairs(rows, registers[rows]) for registers, rows in used]
        self.of_operands = [(rows.ctypes.data, len(rows)) for rows in self.rows]
        self.arguments = (
            *map(len, (program.inputs, program.outputs)),
            *(self.sums.ctypes.data, len(self.sums), self.terms.ctypes.data, program.size),
        )


_tables = cache(_Tables)


def evaluate(program: Program, indices: Sequence[Tensor], inputs: Sequence[Tensor]) -> list[Tensor]:
    """The first input has channels. All that have an index have as many places as it, or as many
    as there are items."""
    like, operands = inputs[0], (*program.inputs, *program.outputs)
    (_, places, channels), tables = like.shape, _tables(program, like.dtype)
    items = len(indices[0]) if indices else places
    pairs = zip(inputs, program.inputs, strict=True)
    inputs = [x.contiguous() if one.has_channels and x.stride(2) != 1 else x for x, one in pairs]
    starts = [0 if one.index is None else indices[one.index].data_ptr() for one in operands]

    def output(operand: Operand) -> Tensor:
        """The rows of one place lie together in memory."""
        shape = [items if operand.index is None else places, len(operand.registers), channels]
        is_all_set = operand.index is None and operand.has_channels and operand.is_whole
        make = like.new_empty if is_all_set else like.new_zeros
        return make(shape[: 2 + operand.has_channels]).transpose(0, 1)

    def run(span: tuple[int, int], outputs: Sequence[Tensor]) -> None:
        fields: list[int] = []
        for x, index, rows in zip((*inputs, *outputs), starts, tables.of_operands, strict=True):
            fields += x.data_ptr(), index, *rows, *x.stride()[:2], x.dim() == 3
        described = (ctypes.c_int64 * len(fields))(*fields)
        if _function(like.dtype)(described, *tables.arguments, *span, channels):
            raise MemoryError

    outputs, work = list(map(output, program.outputs)), len(tables.terms) * items * channels
    if (threads := min(torch.get_num_threads(), work // WORTH_A_THREAD)) < 2:
        run((0, items if channels else 0), outputs)
        return outputs
    shared = [one.index is None for one in program.outputs]  # each thread has its own of the others
    copies = [
        [
            x if is_shared else torch.zeros_like(x)
            for x, is_shared in zip(outputs, shared, strict=True)
        ]
        for _ in range(threads)
    ]
    with ThreadPoolExecutor(threads) as pool:
        list(
            pool.map(run, pairwise(np.linspace(0, items, threads + 1, dtype=int).tolist()), copies)
        )
    return [x if shared[k] else sum((own[k] for own in copies), x) for k, x in enumerate(outputs)]


def _pairs(first: Array, second: Array) -> Array:
    return np.ascontiguousarray(np.column_stack([first, second]), np.int32)
