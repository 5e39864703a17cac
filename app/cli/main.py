"""The `gwl` command."""

import argparse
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


def main(argv: Sequence[str] | None = None) -> int:
    """Exit 0 when the job ran, 1 for a beaten bound or a broken symmetry, 2 for a failure."""
    prepare_console()
    collect_seldom()
    use_huge_pages()
    arguments = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(
        prog="gwl",
        description="What a geometric GNN can and cannot tell apart.",
        epilog="\n".join(f"  {name:<9}{job}" for name, job in COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"gwl-lab {__version__}")
    parser.add_argument("command", choices=COMMANDS, help="add --help for its arguments")
    name = parser.parse_args(arguments[:1] or ["--help"]).command
    command = import_module(f"app.cli.{name}")
    parser = argparse.ArgumentParser(
        prog=f"gwl {name}",
        description=command.__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    command.add_arguments(parser)
    try:
        given = parser.parse_intermixed_args(arguments[1:])
        output = json_alone() if getattr(given, "json", False) else nullcontext()
        with output, progress.shown(), origin.running(["gwl", *arguments]):
            code = command.main(given)
        sys.stdout.flush()
        return code
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        return 2
    except Interrupted as stop:
        if stop.advice:
            print(f"Stopped. {stop.advice}", file=sys.stderr)
        return 128 + stop.signal
    except KeyboardInterrupt:
        print("Stopped.", file=sys.stderr)
        return 130
    except BrokenPipeError:  # as under `| head`
        give_up_on_stdout()
        return 141
    except OSError as error:
        give_up_on_stdout()
        place = f": {error.filename}" if error.filename else ""
        print(f"Error: {error.strerror or error}{place}.", file=sys.stderr)
        return 2
