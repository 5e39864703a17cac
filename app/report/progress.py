"""The progress bar of every command. It goes to standard error, to keep the results clean."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.text import Text


def progress_bar(transient: bool = True) -> Progress:
    console = Console(stderr=True)
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        console=console,
        transient=transient,
        disable=transient and not console.is_terminal,
        redirect_stdout=False,
    )


@contextmanager
def status_line() -> Iterator[Callable[[str], None]]:
    """A spinner for work of unknown length. It yields the function that sets its text."""
    with Console(stderr=True).status("Starting") as status:
        yield lambda text: status.update(Text(text))
