"""Several runs in turn, in one process."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import torch.distributed


@contextmanager
def as_its_own_command(argv: list[str]) -> Iterator[None]:
    """Lightning starts a run's other processes from `sys.argv`, and keeps its state in the
    environment. Each run of a sweep needs its own of both."""
    argv_before, environment_before = sys.argv, dict(os.environ)
    sys.argv = argv
    try:
        yield
    finally:
        if torch.distributed.is_initialized():
            torch.distributed.destroy_process_group()
        sys.argv = argv_before
        os.environ.clear()
        os.environ.update(environment_before)
