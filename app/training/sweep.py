"""Several runs in turn, in one process."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch.distributed

from app.report.blocks import Report, Table, Text
from app.report.wording import counted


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


def sweep_report(finished: Mapping[str, tuple[Any, Path]], errors: Mapping[str, str]) -> Report:
    """Both are keyed by a run's overrides."""
    runs = [
        {"run": label, **result.in_brief(), "folder": str(folder)}
        for label, (result, folder) in finished.items()
    ]
    header = list(dict.fromkeys(key for run in runs for key in run))
    table = Table(header, [[run.get(key, "") for key in header] for run in runs])
    total = counted(len(finished) + len(errors), "run")
    answer = f"{len(finished)} of {total} finished."
    if "accuracy" in header:
        solved = sum(getattr(result, "solved", False) for result, _ in finished.values())
        answer = f"{solved} of {total} solved the pair."
    failures = Text([f"{label} failed: {error}" for label, error in errors.items()])
    return Report("Sweep", [answer], [table, failures])
