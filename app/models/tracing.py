"""Keeping the networks right while torch traces them, as to compile or export one."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, wraps
from typing import Any, TypeVar

import torch
from torch import Tensor

Value = TypeVar("Value")


def is_traced() -> bool:
    """Whether torch is watching its operations, and so would miss what a C function does.

    That covers `compile`, `export`, `jit.trace`, `make_fx` and fake tensors. Only a private call
    tells of the last two. Should it fail, the answer is the safe one.
    """
    if torch.compiler.is_compiling() or torch.jit.is_tracing():
        return True
    try:
        return torch.utils._python_dispatch.is_in_torch_dispatch_mode()
    except Exception:
        return True


def has_values(tensor: Tensor) -> bool:
    """Whether Python may branch on its values: not in a trace, under vmap, or on `meta`."""
    if is_traced():
        return False
    try:
        return tensor.data_ptr() != 0
    except RuntimeError:
        return False


def constant(function: Callable[..., Value]) -> Callable[..., Value]:
    """Like `functools.cache`, for tensors that must serve every later call.

    A tensor that is made in inference mode, under a transform or in a trace belongs to it. Those
    modes hold for one thread only, so the first call runs in a fresh thread.
    """

    @cache
    def cached(*arguments: Any) -> Value:
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(function, *arguments).result()

    @torch.compiler.disable
    @wraps(function)
    def wrapper(*arguments: Any) -> Value:
        return cached(*arguments)

    return wrapper
