"""Run the tests on two structures: XYZ, SDF, PDB, CIF, graph6, a pair JSON, or what ASE reads.

gwl compare data/cis_butene.xyz data/trans_butene.xyz --cutoff 1.7
"""

from argparse import SUPPRESS, ArgumentParser, Namespace
from pathlib import Path

from app.cli.arguments import add_oracle_flags
from app.cli.console import show
from app.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="two, or one with two frames")
    parser.add_argument(
        "--cutoff", type=float, metavar="R", help="in Å (default: 5, or a pair JSON's own edges)"
    )
    parser.add_argument(
        "--frames", type=int, nargs=2, metavar=("I", "J"), help="which frames, counted from 0"
    )
    parser.add_argument(
        "--layers",
        type=int,
        default=SUPPRESS,
        metavar="L",
        help="how deep GWL follows a periodic structure (default: 4)",
    )
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw the pair in GWL colours")
    add_oracle_flags(parser)


def main(arguments: Namespace) -> int:
    from app.compare.run import compare

    options = dict(vars(arguments))
    files = options.pop("files")
    as_json = options.pop("json")
    if len(files) > 2:
        raise InputError(f"Give two files, or one with two frames, not {len(files)} files.")
    return show(compare(*files, **options), as_json)
