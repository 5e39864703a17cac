"""Python's garbage collector and the C allocator, set for programs that import torch."""

import atexit
import gc
import os
from pathlib import Path


def collect_seldom() -> None:
    """The libraries make a million objects that live for ever. Walking them costs seconds."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def use_huge_pages() -> None:
    """A large tensor gets fresh pages each step, and small pages cost more than its arithmetic."""
    if Path("/sys/kernel/mm/transparent_hugepage").is_dir():
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # torch's own switch


def let_children_keep_memory() -> None:
    """Else glibc gives each step's tensors back to the system, and pays to get them again."""
    os.environ.setdefault("MALLOC_TRIM_THRESHOLD_", str(2**28))
    os.environ.setdefault("MALLOC_MMAP_THRESHOLD_", str(2**25))
