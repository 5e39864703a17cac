"""Python's garbage collector and the C allocator, set for programs that import torch."""

import atexit
import ctypes
import gc
import os
import platform
from pathlib import Path

NEW_OBJECTS = 100_000  # between two collections; Python's default is 700
# The numbers by which glibc's `mallopt` knows two of its options.
M_TRIM_THRESHOLD = -1
M_MMAP_THRESHOLD = -3
KEPT_BYTES = 2**28  # of freed memory stay with the process
LARGEST_REUSED_BLOCK = 2**25  # bytes; the most that glibc allows


def collect_seldom() -> None:
    """Run the garbage collector seldom, and not at exit.

    The libraries make a million objects that live for ever. Walking them costs seconds.
    """
    gc.set_threshold(NEW_OBJECTS)
    atexit.register(gc.freeze)


def use_huge_pages() -> None:
    """Ask torch for huge pages, where Linux has them. Call this before torch is imported.

    A large tensor gets fresh pages each step, and small pages cost more than its arithmetic.
    """
    if Path("/sys/kernel/mm/transparent_hugepage").is_dir():
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")


def keep_freed_memory() -> None:
    """Make glibc reuse the memory of each step's tensors, in place of giving it back each time."""
    if platform.libc_ver()[0] != "glibc":
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(M_TRIM_THRESHOLD, KEPT_BYTES)
    libc.mallopt(M_MMAP_THRESHOLD, LARGEST_REUSED_BLOCK)
