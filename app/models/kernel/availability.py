"""Whether the layers use the kernel, and one line for the user if this machine cannot."""

import logging
import multiprocessing
import os
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import psutil
import torch
from torch import Tensor

from app.models.kernel import native, plain
from app.models.kernel.compiler import NoKernel
from app.models.kernel.function import ProgramFunction
from app.models.kernel.program import ProgramWriter
from app.models.tracing import constant, is_traced

log = logging.getLogger(__name__)


def is_available(like: Tensor) -> bool:
    """Whether the kernel is the fast way for tensors on the device and in the dtype of `like`.

    The first call for a dtype compiles the kernel and tests it.
    """
    if is_traced() or not like.is_cpu or like.dtype not in native.C_TYPES:
        return False
    return _works(like.dtype)


@constant
def _works(dtype: torch.dtype) -> bool:
    try:
        native.load(dtype)
    except NoKernel as reason:
        _say_once(f"{reason}. Install gcc or clang, or name one in CC")
        return False
    if not _has_right_derivatives(dtype):
        _say_once(f"their C kernel does not work with torch {torch.__version__}")
        return False
    return True


def _has_right_derivatives(dtype: torch.dtype) -> bool:
    """Compare a small force step with plain torch, as the kernel uses private parts of autograd."""
    writer = ProgramWriter()
    [x] = writer.read(rows=1)
    [w] = writer.read(rows=1)
    x_squared = writer.product(x, x)
    program = writer.program([writer.product(x_squared, w)])
    try:
        expected = _force_step(lambda inputs: plain.evaluate(program, inputs), dtype)
        in_kernel = _force_step(lambda inputs: ProgramFunction.apply(program, *inputs), dtype)
    except Exception:
        return False
    return torch.equal(in_kernel, expected)  # exactly, as all numbers are small and whole


def _force_step(
    energy_of: Callable[[list[Tensor]], Sequence[Tensor]], dtype: torch.dtype
) -> Tensor:
    """The gradients of energy + force by one position and by one weight."""
    pos = torch.full((1, 1, 1), 2.0, dtype=dtype, device="cpu", requires_grad=True)
    weight = torch.full_like(pos, 3.0, requires_grad=True)
    # Doubled, they are no leaves of the graph. The private call tells nothing about a leaf.
    [energy] = energy_of([2 * pos, 2 * weight])
    [force] = torch.autograd.grad(energy, pos, create_graph=True)
    gradients = torch.autograd.grad(energy + force, [pos, weight])
    return torch.cat(gradients)


def _say_once(reason: str) -> None:
    if not _is_first_of_run():
        return
    if not log.hasHandlers():  # the real stream, as an audit mutes what a calculator prints
        log.addHandler(logging.StreamHandler(sys.__stderr__))
    log.warning("Note: TFN and MACE can be several times slower on this CPU, as %s.", reason)


def _is_first_of_run() -> bool:
    """The workers of a table, and the ranks of a fit, agree through an empty temporary file."""
    if os.environ.get("LOCAL_RANK", "0") != "0":
        return False
    try:
        parent = multiprocessing.parent_process()
        main_process = psutil.Process()
        if parent is not None:
            main_process = psutil.Process(parent.pid)
        name = f"gwl-lab-no-kernel-{main_process.pid}-{main_process.create_time():.0f}"
        Path(tempfile.gettempdir(), name).touch(exist_ok=False)
    except FileExistsError:
        return False
    except (OSError, psutil.Error):
        pass  # to say it twice is better than not at all
    return True
