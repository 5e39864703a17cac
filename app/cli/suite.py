"""Write the suite's pairs with the oracle's verdicts: pair JSONs, and extended XYZ for crystals.

gwl suite pairs --seed 1
"""

from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path

from app.report import progress


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--seed", type=int, default=0, metavar="S", help="(default: 0)")


def main(arguments: Namespace) -> int:
    from app.families.suite.export import write_suite

    counts: Counter[str] = Counter()
    for one in write_suite(arguments.folder.expanduser(), arguments.seed):
        counts[one.axis] += 1
        progress.stage("Certifying pairs", done=counts.total())
    progress.finish()
    axes = ", ".join(f"{count} {axis}" for axis, count in counts.items())
    print(f"Wrote {sum(counts.values())} certified pairs to {arguments.folder}: {axes}.")
    return 0
