"""Write the suite's pairs with the oracle's verdicts: pair JSONs, and extended XYZ for crystals.

gwl suite pairs --seed 1
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--seed", type=int, default=0, metavar="S", help="(default: 0)")


def main(arguments: Namespace) -> int:
    from app.experiments.suite import write_suite
    from app.report.progress import status_line

    with status_line() as announce:
        counts = write_suite(arguments.folder.expanduser(), arguments.seed, announce)
    axes = ", ".join(f"{count} {axis}" for axis, count in counts.items())
    print(f"Wrote {sum(counts.values())} certified pairs to {arguments.folder}: {axes}.")
    return 0
