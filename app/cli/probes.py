"""Write the structures of a potential's audit, to be labelled by any program.

gwl probes probes.extxyz --elements H,C,O
gwl audit results=labelled.extxyz
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from app.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="extended XYZ")
    parser.add_argument("setting", nargs="?", metavar="elements=…", help="as in gwl audit")
    parser.add_argument("--elements", metavar="H,C,N,O", help="the same")


def main(arguments: Namespace) -> int:
    from app.experiments.potential.run import write_probes

    elements = arguments.elements
    if arguments.setting is not None:
        if not arguments.setting.startswith("elements=") or elements is not None:
            raise InputError(
                f"gwl probes takes a file, and the elements once, not {arguments.setting!r}."
            )
        elements = arguments.setting.removeprefix("elements=").strip("[]")
    count = write_probes(arguments.file.expanduser(), elements)
    print(
        f"Wrote {count} probes to {arguments.file}. Add an energy in eV and forces in eV/Å to "
        "each, with no relaxation, and run gwl audit results=FILE."
    )
    return 0
