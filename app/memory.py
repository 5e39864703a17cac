"""Python's garbage collector and the C allocator, set for programs that import torch."""

import atexit
import ctypes
import gc
import os
import platform
from pathlib import Path

TRIM_THRESHOLD, MMAP_THRESHOLD = -1, -3  # options of mallopt


def collect_seldom() -> None:
    """The libraries make a million objects that live for ever. Walking them costs seconds."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def use_huge_pages() -> None:
    """A large tensor gets fresh pages each step, and small pages cost more than its arithmetic."""
    if Path("/sys/kernel/mm/transparent_hugepage").is_dir():
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # torch's own switch


def keep_freed_memory() -> None:
    """Else glibc gives each step's tensors back to the system, and pays to get them again."""
    if platform.libc_ver()[0] == "glibc":
        for option, size in ((TRIM_THRESHOLD, 2**28), (MMAP_THRESHOLD, 2**25)):
            ctypes.CDLL(None).mallopt(option, size)
