"""The `gwl` command."""

import argparse
import signal
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from importlib import import_module

from app.cli.console import give_up_on_stdout, json_alone, prepare_console
from app.errors import InputError, Interrupted
from app.memory import collect_seldom, use_huge_pages
from app.report import origin, progress
from app.version import __version__

COMMANDS = {
    "train": "train one model on a pair or on energies, beside the oracle's verdict",
    "test": "score a fit of energies on other frames",
    "compare": "every verdict on two structures",
    "table": "a whole experiment, as a table and a figure",
    "audit": "the report card of a network or of an interatomic potential",
    "probes": "write the structures that audit a potential in another program",
    "search": "find two structures that a model confuses, and its bound does not",
    "suite": "write the graded pairs that rank models",
    "scan": "what a class of models cannot tell apart in a data set",
    "advise": "the cutoff, depth and order that a data set is worth, and what limits its fit",
}

FAILURE = 2  # the exit code of bad input, and of a file that cannot be read or written
SIGNALLED = 128  # shells add the signal's number to this
SIGPIPE = 13  # Windows' `signal` lacks it


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and turn its failure into a message.

    Args:
        argv: The words after `gwl`. By default, those of this process.

    Returns:
        The exit code: 0 when the job ran, 1 for a beaten bound or a broken symmetry, and 2 for a
        failure.
    """
    prepare_console()
    collect_seldom()
    use_huge_pages()
    if argv is None:
        argv = sys.argv[1:]
    try:
        return _run(list(argv))
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        return FAILURE
    except Interrupted as stop:
        if stop.advice:
            print(f"Stopped. {stop.advice}", file=sys.stderr)
        return SIGNALLED + stop.signal
    except KeyboardInterrupt:
        print("Stopped.", file=sys.stderr)
        return SIGNALLED + signal.SIGINT
    except BrokenPipeError:  # as under `| head`
        give_up_on_stdout()
        return SIGNALLED + SIGPIPE
    except OSError as error:
        give_up_on_stdout()
        reason = error.strerror or str(error)
        if error.filename:
            reason += f": {error.filename}"
        print(f"Error: {reason}.", file=sys.stderr)
        return FAILURE


def _run(words: list[str]) -> int:
    """Only the chosen command's module is imported, since some of them need torch."""
    name = _command_name(words)
    command = import_module(f"app.cli.{name}")
    parser = argparse.ArgumentParser(
        prog=f"gwl {name}",
        description=command.__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    command.add_arguments(parser)
    arguments = parser.parse_intermixed_args(words[1:])

    output = json_alone() if getattr(arguments, "json", False) else nullcontext()
    with output, progress.shown(), origin.running(["gwl", *words]):
        exit_code = command.main(arguments)
    sys.stdout.flush()
    return exit_code


def _command_name(words: list[str]) -> str:
    """The first word. Without one, the list of commands is printed and the program ends."""
    parser = argparse.ArgumentParser(
        prog="gwl",
        description="What a geometric GNN can and cannot tell apart.",
        epilog="\n".join(f"  {name:<9}{job}" for name, job in COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"gwl-lab {__version__}")
    parser.add_argument("command", choices=COMMANDS, help="add --help for its arguments")
    return parser.parse_args(words[:1] or ["--help"]).command
