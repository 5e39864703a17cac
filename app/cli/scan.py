"""Find the structures of a data set that a class of models cannot tell apart, and the cost.

gwl scan train.xyz --cutoff 4,5,6 --layers 2 --label energy --against test.xyz
"""

from argparse import ArgumentParser, Namespace

from app.cli.arguments import add_oracle_flags


def cutoffs(text: str) -> list[float]:
    return [float(word) for word in text.split(",")]


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE")
    parser.add_argument(
        "--cutoff",
        type=cutoffs,
        action="extend",
        required=True,
        metavar="R[,R…]",
        help="in Å; the first is reported, and all are tried for one that removes the collisions",
    )
    parser.add_argument("--layers", type=int, metavar="L", help="the model's depth (default: any)")
    parser.add_argument("--label", help="the frames' target (default: energy, if all have it)")
    parser.add_argument(
        "--against", action="append", metavar="TEST_FILE", help="find its frames that repeat FILE's"
    )
    add_oracle_flags(parser)


def main(arguments: Namespace) -> int:
    from app.oracle.scan.scanning import scan
    from app.report.progress import progress_bar
    from app.report.scan import scan_lines
    from app.storage import to_json

    names = ("cutoff", "layers", "label", "against", "group", "tolerance")
    with progress_bar() as bar:
        result = scan(arguments.files, progress=bar, **{n: getattr(arguments, n) for n in names})
    print(to_json(result) if arguments.json else "\n".join(scan_lines(result)))
    return 0
