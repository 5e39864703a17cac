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
    """A context in which one run of a sweep looks to Lightning like a command of its own.

    Lightning starts a run's other processes from `sys.argv`, and keeps its state in the
    environment. Both are put back afterwards.

    Args:
        argv: The command line that would start this run alone.
    """
    argv_before = sys.argv
    environment_before = dict(os.environ)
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
    """The summary of a sweep, with a row for each finished run.

    Args:
        finished: The result and the folder of each run that finished, by the overrides that vary.
        errors: The message of each run that failed, by those overrides too.
    """
    runs = []
    header: list[str] = []
    for label, (result, folder) in finished.items():
        run = {"run": label, **result.in_brief(), "folder": str(folder)}
        runs.append(run)
        header += [column for column in run if column not in header]
    rows = []
    for run in runs:
        rows.append([run.get(column, "") for column in header])

    total = counted(len(finished) + len(errors), "run")
    answer = f"{len(finished)} of {total} finished."
    if "accuracy" in header:
        solved = [result for result, _ in finished.values() if getattr(result, "solved", False)]
        answer = f"{len(solved)} of {total} solved the pair."
    failures = [f"{label} failed: {error}" for label, error in errors.items()]
    return Report("Sweep", [answer], [Table(header, rows), Text(failures)])
