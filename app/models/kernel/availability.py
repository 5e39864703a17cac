"""Whether the layers use the kernel, and one line for the user if this machine cannot."""

import logging
import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

import psutil
import torch
from torch import Tensor

from app.models.kernel import native, plain
from app.models.kernel.compiler import NoKernel
from app.models.kernel.function import Run
from app.models.kernel.program import Writer
from app.models.tracing import constant, is_traced

log = logging.getLogger(__name__)


def is_available(like: Tensor) -> bool:
    """Whether the kernel is the fast way for tensors `like` this. The first call compiles it."""
    return not is_traced() and like.is_cpu and like.dtype in native.REALS and _works(like.dtype)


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
    """A small force step beside plain torch, as the kernel leans on autograd's private parts."""
    writer = Writer()
    [x] = writer.read(rows=1)
    [w] = writer.read(rows=1)
    program = writer.program([writer.product(writer.product(x, x), w)])
    gradients = []
    for in_kernel in (False, True):
        pos = torch.full((1, 1, 1), 2.0, dtype=dtype, device="cpu", requires_grad=True)
        weight = torch.full_like(pos, 3.0, requires_grad=True)
        inputs = [2 * pos, 2 * weight]  # no leaves, of which the private call cannot tell
        try:
            [energy] = Run.apply(program, *inputs) if in_kernel else plain.evaluate(program, inputs)
            [force] = torch.autograd.grad(energy, pos, create_graph=True)
            gradients.append(torch.cat(torch.autograd.grad(energy + force, [pos, weight])))
        except Exception:
            return False
    return torch.equal(*gradients)  # of small whole numbers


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
        main = psutil.Process((multiprocessing.parent_process() or psutil.Process()).pid)
        name = f"gwl-lab-no-kernel-{main.pid}-{main.create_time():.0f}"
        Path(tempfile.gettempdir(), name).touch(exist_ok=False)
    except FileExistsError:
        return False
    except (OSError, psutil.Error):
        pass
    return True
