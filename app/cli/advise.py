"""Find the cutoff, depth and tensor order that a data set is worth, and what to change first.

gwl advise train.xyz
gwl advise train.xyz --cutoff 4 --layers 2 --order 1 --html advice.html
"""

from argparse import ArgumentParser, Namespace

from app.cli.arguments import add_file_flags, add_label_flags, add_output_flags
from app.cli.console import show


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="also a folder or a glob")
    add("--cutoff", type=float, metavar="R", help="of your present model, in Å (default: 5)")
    add("--layers", type=int, metavar="T", help="its layers, from 1 to 3 (default: 2)")
    add("--order", type=int, metavar="L", help="its tensor order, from 0 to 3 (default: 2)")
    add("--body-order", type=int, metavar="N", help="its body order, from 2 to 4 (default: 4)")
    add("--label", help="the target, such as band_gap (default: the energy, with its forces)")
    add_label_flags(parser)
    add_file_flags(parser)
    add_output_flags(parser)


def main(arguments: Namespace) -> int:
    from app.advise.run import advise

    options = dict(vars(arguments))
    files = options.pop("files")
    as_json = options.pop("json")
    return show(advise(files, **options), as_json)
