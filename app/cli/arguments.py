"""The arguments that several commands share."""

from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from app.errors import InputError
from app.storage import new_version_folder, writable_folder

if TYPE_CHECKING:
    from app.config.overrides import Settings
    from app.config.schema import RunConfig

Options = TypeVar("Options")


def add_oracle_flags(parser: ArgumentParser) -> None:
    parser.add_argument("--group", type=str.upper, choices=("O3", "SO3"), default="O3")
    parser.add_argument(
        "--tolerance", type=float, metavar="T", help="in Å an atom (default: suits the files)"
    )
    parser.add_argument("--format", help="such as xyz or vasp (default: by the files' names)")
    parser.add_argument("--elements", metavar="Ni,Al", help="of a LAMMPS file's types, in order")
    parser.add_argument(
        "--tests", metavar="fwl_2,nwl_2_1", help="costly tests to add: fwl_2, fwl_3, nwl_T_D"
    )
    parser.add_argument("--json", action="store_true", help="print JSON and nothing else")


def add_overrides(parser: ArgumentParser, *groups: str) -> None:
    from app.config.catalogue import catalogue

    parser.add_argument("overrides", nargs="*", metavar="key=value", help="Hydra overrides")
    parser.epilog = "\n".join(f"{group}: {', '.join(catalogue(group))}" for group in groups)


def model_command(
    schema: type[Options], overrides: "Settings", command: str, needs_a_model: bool = True
) -> tuple[Options, "RunConfig", "Settings"]:
    """The own options of a command that probes one model, its config, and the other settings."""
    from app.config.catalogue import catalogue  # Hydra would slow down compare and scan
    from app.config.composer import Composer
    from app.config.options import option_keys, refuse_what_a_score_ignores, take_options

    options, settings = take_options(schema, overrides)
    composer = Composer(other_keys=option_keys(schema))
    config = composer.run_config(settings)
    chosen = composer.choices_among(settings).keys() - {"data", "recipe", "trainer", "logger"}
    if needs_a_model and not chosen:
        raise InputError(
            f"Name a model, as in model=tfn. Choose from: {', '.join(catalogue('model'))}."
        )
    refuse_what_a_score_ignores(config, settings, command)
    return options, config, settings


def output_folders(chosen: str | None, usual: Path) -> tuple[Path, Callable[[], Path]]:
    """The folder that is known to be writable now, and a function that claims the result's own."""
    parent = writable_folder(Path(chosen or usual).expanduser())
    return parent, lambda: parent if chosen else new_version_folder(parent)
