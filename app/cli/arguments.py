"""The arguments that several commands share."""

from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path
from typing import Any

from app.errors import InputError, refuse_unused


def add_oracle_flags(parser: ArgumentParser) -> None:
    parser.add_argument("--group", type=str.upper, choices=("O3", "SO3"), default="O3")
    parser.add_argument(
        "--tolerance", type=float, metavar="T", help="in Å an atom (default: suits the files)"
    )
    parser.add_argument(
        "--tests", metavar="gwl_l2,fwl_2", help="further tests: gwl_lL, fwl_2, fwl_3, nwl_T_D"
    )
    add_file_flags(parser)
    add_output_flags(parser)


def add_file_flags(parser: ArgumentParser) -> None:
    parser.add_argument("--format", help="such as xyz or vasp (default: by the files' names)")
    parser.add_argument("--elements", metavar="Ni,Al", help="of a LAMMPS file's types, in order")
    parser.add_argument("--units", metavar="bohr", help="of length, in files that state none")


def add_label_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--energy-unit", metavar="hartree", help="in files that state none (default: eV)")
    add("--forces-unit", metavar="hartree/bohr", help="likewise (default: energy over length)")
    add("--stress-unit", metavar="GPa", help="likewise (default: energy over volume)")
    add("--flip", metavar="forces,stress", help="for gradients, or a stress that is a pressure")


def add_output_flags(parser: ArgumentParser) -> None:
    parser.add_argument("--html", metavar="FILE", help="write the report as a page, with 3D views")
    parser.add_argument("--json", action="store_true", help="print JSON and nothing else")


def add_overrides(parser: ArgumentParser, *groups: str) -> None:
    from app.config.catalogue import catalogue

    parser.add_argument("overrides", nargs="*", metavar="key=value", help="Hydra overrides")
    parser.epilog = "\n".join(f"{group}: {', '.join(catalogue(group))}" for group in groups)


def configured(function: Callable[..., Any], name: str, words: dict[str, str]) -> Any:
    """Call `function` with the keys of `conf/command/NAME.yaml` as arguments."""
    from app.config.arguments import checked_arguments  # Hydra would slow down compare and scan
    from app.config.composer import compose, resolved

    config = resolved(compose(f"command/{name}", words))
    return function(**checked_arguments(function, config))


def named_model(model: dict[str, Any] | None, checkpoint: str | None) -> tuple[Any, Any]:
    """The model and the bound that a command's config names, as `audit` and `search` take them."""
    from app.config.catalogue import catalogue
    from app.subjects.resolve import NamedCheckpoint

    section = dict(model or {})
    if checkpoint:
        bound = section.pop("bound", None)
        target = section.pop("target", None)
        refuse_unused(["model"] if section else [], "the checkpoint has its own")
        return NamedCheckpoint(Path(checkpoint), target), bound
    if section.keys() - {"bound"} == {"target"}:
        raise InputError("model.target needs a model. Name one, as in model=custom.")
    if not section.keys() - {"bound"}:
        raise InputError(
            f"Name a model, as in model=tfn. Choose from: {', '.join(catalogue('model'))}."
        )
    return section, None
