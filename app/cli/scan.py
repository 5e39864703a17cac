"""Find what repeats or leaks in a data set, what models cannot tell apart, and the cutoff.

gwl scan train.xyz --cutoff 4,5,6 --against test.xyz --write clean.xyz --plot scan.png
"""

from argparse import SUPPRESS, ArgumentParser, Namespace

from app.cli.arguments import add_label_flags, add_oracle_flags
from app.cli.console import show


def cutoffs(text: str) -> list[float]:
    """Read a list such as "4,5,6". argparse names this function when a word is no number."""
    return [float(word) for word in text.split(",")]


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="also a folder or a glob")
    add(
        "--cutoff",
        type=cutoffs,
        action="extend",
        metavar="R[,R…]",
        help="in Å, needed with positions; all are compared, and the first is reported in full",
    )
    add("--layers", type=int, metavar="L", help="the model's depth (default: any)")
    add("--label", help="the target, such as forces (default: the energy)")
    add_label_flags(parser)
    add("--against", action="append", metavar="TEST_FILE", help="find its frames that leak")
    add(
        "--within", type=float, default=SUPPRESS, metavar="D", help="near repeats (default: 0.02 Å)"
    )
    add("--write", metavar="FILE", help="save the set without exact repeats and leaking frames")
    add("--thin", action="store_true", help="with --write: also leave out near-duplicates")
    add("--drop-bad", action="store_true", help="with --write: also leave out the bad frames")
    add("--plot", metavar="FILE", help="draw the distances and the cutoffs")
    add("--jobs", type=int, metavar="N", help="processes (default: one a core)")
    add("--skip-unreadable", action="store_true", help="go past bad files, and list them")
    add_oracle_flags(parser)


def main(arguments: Namespace) -> int:
    from app.scan.run import scan

    options = dict(vars(arguments))
    files = options.pop("files")
    as_json = options.pop("json")
    result = scan(files, **options)
    return show(result, as_json)
