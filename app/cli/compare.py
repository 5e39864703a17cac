"""Run the tests on two structures: XYZ, SDF, PDB, CIF, graph6, a pair JSON, or what ASE reads.

gwl compare data/cis_butene.xyz data/trans_butene.xyz --cutoff 1.7
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from app.cli.arguments import add_oracle_flags
from app.cli.console import show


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
        metavar="L",
        help="how deep GWL follows a periodic structure (default: 4)",
    )
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw the pair in GWL colours")
    add_oracle_flags(parser)


def main(arguments: Namespace) -> int:
    from app.experiments.networks import needs
    from app.files.hints import Hints
    from app.files.pairing import read_pair
    from app.oracle.colours.joint import PERIODIC_DEPTH
    from app.oracle.compare.comparison import summarise
    from app.oracle.hierarchy import requested_tests
    from app.oracle.verdicts import judge
    from app.report.comparison import comparison_lines

    if arguments.plot:
        from app.report.figures import require_figure_file

        require_figure_file(arguments.plot, arguments.files)
    hints = Hints.of(arguments.format, arguments.elements, arguments.units)
    pair = read_pair(
        arguments.files, arguments.cutoff, arguments.tolerance, arguments.frames, hints
    )
    layers = PERIODIC_DEPTH if arguments.layers is None else arguments.layers
    verdicts = judge(pair, arguments.group, layers, requested_tests(arguments.tests))
    result = summarise(pair, verdicts)
    if arguments.plot:
        from app.oracle.compare.colouring import colouring
        from app.report.figures import save
        from app.report.pair_picture import pair_picture

        save(pair_picture(pair, *colouring(verdicts, layers)), arguments.plot)
    is_telling = pair.has_positions and not (arguments.json or result.same_structure)
    lines = (
        []
        if arguments.json
        else comparison_lines(pair, result, is_telling and needs(pair, verdicts))
    )
    show(result, lines, arguments.json)
    return 0
