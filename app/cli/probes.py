"""Write the structures of a potential's audit, to be labelled by any program.

gwl probes probes.extxyz --elements H,C,O
gwl audit results=labelled.extxyz
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="extended XYZ")
    parser.add_argument("--elements", metavar="H,C,N,O", help="as in gwl audit")


def main(arguments: Namespace) -> int:
    from app.audit.potential.probes import write_probes

    count = write_probes(arguments.file.expanduser(), arguments.elements)
    print(
        f"Wrote {count} probes to {arguments.file}. Add an energy in eV, forces in eV/Å and any "
        "stress in eV/Å³ to each, with no relaxation, and run gwl audit results=FILE."
    )
    return 0
