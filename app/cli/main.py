"""The `gwl` command."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module

from app.errors import InputError, Interrupted

COMMANDS = {
    "train": "train one model on one pair, with the verdict beside accuracy",
    "compare": "every verdict on two structures",
    "table": "a whole experiment, as a table and a figure",
    "audit": "a model's report card",
    "scan": "what a class of models cannot tell apart in a data set",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Exit 0 when the job ran, 1 for a beaten bound or a broken symmetry, 2 for bad input."""
    arguments = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(
        prog="gwl",
        description="What a geometric GNN can and cannot tell apart.",
        epilog="\n".join(f"  {name:<9}{job}" for name, job in COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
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
        return command.main(parser.parse_intermixed_args(arguments[1:]))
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
        return 141
