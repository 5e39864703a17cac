"""How far a job has come. Jobs report here, and a command shows that on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

_shown: list[Progress] = []


def progress_bar(transient: bool = True) -> Progress:
    columns = BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    return Progress(
        TextColumn("{task.description}", markup=False),
        *columns,
        console=Console(file=sys.stderr),
        transient=transient,
        disable=transient and not sys.stderr.isatty(),
        redirect_stdout=False,
    )


@contextmanager
def shown() -> Iterator[None]:
    """Outside this block, and after `finish`, the other functions do nothing."""
    _shown.append(progress_bar())
    try:
        yield
    finally:
        finish()


def finish() -> None:
    while _shown:
        if (bar := _shown.pop()).live.is_started:
            bar.stop()


def stage(text: str, total: float | None = None, done: float = 0) -> None:
    for bar in _shown:
        if not bar.tasks:
            bar.start()
            bar.add_task(text)
        bar.tasks[0].total = total  # which `update` cannot set back to None
        bar.update(bar.task_ids[0], description=text, completed=done)


def advance(steps: int = 1) -> None:
    for bar in _shown:
        bar.advance(bar.task_ids[0], steps)
