"""The arguments that several commands share."""

from argparse import ArgumentParser


def add_oracle_flags(parser: ArgumentParser) -> None:
    parser.add_argument("--group", type=str.upper, choices=("O3", "SO3"), default="O3")
    parser.add_argument(
        "--tolerance", type=float, metavar="T", help="in Å an atom (default: suits the files)"
    )
    parser.add_argument("--format", help="such as xyz or vasp (default: by the files' names)")
    parser.add_argument("--elements", metavar="Ni,Al", help="of a LAMMPS file's types, in order")
    parser.add_argument("--json", action="store_true", help="print JSON and nothing else")


def add_overrides(parser: ArgumentParser, *groups: str) -> None:
    from app.config.catalogue import catalogue

    parser.add_argument("overrides", nargs="*", metavar="key=value", help="Hydra overrides")
    parser.epilog = "\n".join(f"{group}: {', '.join(catalogue(group))}" for group in groups)
