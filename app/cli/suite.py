"""Write the suite's pairs with the oracle's verdicts: pair JSONs, and extended XYZ for crystals.

gwl suite pairs --seed 1
gwl suite pairs --cutoff 5      for a model that builds its own graph
"""

from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path

from app.report import progress


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--seed", type=int, default=0, metavar="S", help="(default: 0)")
    parser.add_argument(
        "--cutoff",
        type=float,
        metavar="R",
        help="in Å: scale each pair until this cutoff gives its edges (default: graphs of bonds)",
    )


def main(arguments: Namespace) -> int:
    from app.families.suite.catalogue import VERSION
    from app.families.suite.export import write_suite
    from app.families.suite.score import edition

    counts: Counter[str] = Counter()
    for entry in write_suite(arguments.folder.expanduser(), arguments.seed, arguments.cutoff):
        counts[entry.axis] += 1
        progress.stage("Certifying pairs", done=counts.total())
    progress.finish()
    axes = ", ".join(f"{count} {axis}" for axis, count in counts.items())
    pairs = f"{counts.total()} certified pairs of {edition(VERSION, arguments.cutoff)}"
    print(f"Wrote {pairs} to {arguments.folder}: {axes}.")
    return 0
