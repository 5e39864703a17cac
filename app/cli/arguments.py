"""The arguments that several commands share."""

from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path
from typing import Any

from app.errors import InputError, refuse_unused


def add_oracle_flags(parser: ArgumentParser) -> None:
    """Add the flags of a command that reads structures and runs the exact tests on them."""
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
    """Add the flags that say what a file of structures leaves open."""
    parser.add_argument("--format", help="such as xyz or vasp (default: by the files' names)")
    parser.add_argument("--elements", metavar="Ni,Al", help="of a LAMMPS file's types, in order")
    parser.add_argument("--units", metavar="bohr", help="of length, in files that state none")


def add_label_flags(parser: ArgumentParser) -> None:
    """Add the flags for the units and signs of energies, forces and stresses."""
    add = parser.add_argument
    add("--energy-unit", metavar="hartree", help="in files that state none (default: eV)")
    add("--forces-unit", metavar="hartree/bohr", help="likewise (default: energy over length)")
    add("--stress-unit", metavar="GPa", help="likewise (default: energy over volume)")
    add("--flip", metavar="forces,stress", help="for gradients, or a stress that is a pressure")


def add_output_flags(parser: ArgumentParser) -> None:
    """Add `--html` and `--json`."""
    parser.add_argument("--html", metavar="FILE", help="write the report as a page, with 3D views")
    parser.add_argument("--json", action="store_true", help="print JSON and nothing else")


def add_overrides(parser: ArgumentParser, *groups: str) -> None:
    """Take words such as `model=tfn`, and list the choices of these config groups in the help."""
    from app.config.catalogue import catalogue

    parser.add_argument("overrides", nargs="*", metavar="key=value", help="Hydra overrides")
    parser.epilog = "\n".join(f"{group}: {', '.join(catalogue(group))}" for group in groups)


def configured(function: Callable[..., Any], name: str, words: dict[str, str]) -> Any:
    """Call a function with the keys of a command's config as its arguments, and return its result.

    Args:
        function: Its signature gives the keys their types.
        name: The config is `conf/command/NAME.yaml`.
        words: The user's overrides, as `by_key` gives them.
    """
    from app.config.arguments import checked_arguments  # Hydra would slow down compare and scan
    from app.config.composer import compose, resolved

    config = resolved(compose(f"command/{name}", words))
    return function(**checked_arguments(function, config))


def named_model(model: dict[str, Any] | None, checkpoint: str | None) -> tuple[Any, Any]:
    """The model that a command's config names, as `audit` and `search` take it.

    Args:
        model: The config's section `model`, if the user has set any of it.
        checkpoint: Its `ckpt_path`, if there is one.

    Returns:
        A `NamedCheckpoint` and the bound that the user declares for it, or else the section, which
        holds its own bound, and None.
    """
    from app.config.catalogue import catalogue
    from app.subjects.resolve import NamedCheckpoint

    section = dict(model or {})
    if checkpoint:
        bound = section.pop("bound", None)
        target = section.pop("target", None)
        if section:
            refuse_unused(["model"], "the checkpoint has its own")
        return NamedCheckpoint(Path(checkpoint), target), bound
    keys = section.keys() - {"bound"}
    if keys == {"target"}:
        raise InputError("model.target needs a model. Name one, as in model=custom.")
    if not keys:
        models = ", ".join(catalogue("model"))
        raise InputError(f"Name a model, as in model=tfn. Choose from: {models}.")
    return section, None
