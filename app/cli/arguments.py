"""The arguments that several commands share."""

from argparse import ArgumentParser
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from app.errors import InputError
from app.storage import new_version_folder, writable_folder

if TYPE_CHECKING:
    from app.config.overrides import Settings
    from app.config.schema import RunConfig
    from app.subjects.network import NetworkSubject

Options = TypeVar("Options")


def add_oracle_flags(parser: ArgumentParser) -> None:
    parser.add_argument("--group", type=str.upper, choices=("O3", "SO3"), default="O3")
    parser.add_argument(
        "--tolerance", type=float, metavar="T", help="in Å an atom (default: suits the files)"
    )
    parser.add_argument("--format", help="such as xyz or vasp (default: by the files' names)")
    parser.add_argument("--elements", metavar="Ni,Al", help="of a LAMMPS file's types, in order")
    parser.add_argument("--units", metavar="bohr", help="of length, in files that state none")
    parser.add_argument(
        "--tests", metavar="fwl_2,nwl_2_1", help="costly tests to add: fwl_2, fwl_3, nwl_T_D"
    )
    parser.add_argument("--json", action="store_true", help="print JSON and nothing else")


def add_overrides(parser: ArgumentParser, *groups: str) -> None:
    from app.config.catalogue import catalogue

    parser.add_argument("overrides", nargs="*", metavar="key=value", help="Hydra overrides")
    parser.epilog = "\n".join(f"{group}: {', '.join(catalogue(group))}" for group in groups)


def model_command(
    schema: type[Options], overrides: "Settings", command: str
) -> tuple[Options, "RunConfig", "Settings", Callable[[], "NetworkSubject"]]:
    """Of a command that probes one model: its own options, its config, the other settings, and a
    function that builds the model."""
    from app.config.catalogue import catalogue  # Hydra would slow down compare and scan
    from app.config.composer import Composer
    from app.config.options import (
        option_keys,
        refuse_unused,
        refuse_what_a_score_ignores,
        take_options,
    )

    checkpoint = overrides.pop("ckpt_path").value if "ckpt_path" in overrides else None
    if checkpoint:
        of_the_model = [key for key in overrides if key.partition(".")[0] == "model"]
        refuse_unused(
            [key for key in of_the_model if "bound" not in key], "the checkpoint has its own"
        )
    options, settings = take_options(schema, overrides)
    composer = Composer(other_keys=option_keys(schema))
    config = composer.run_config(settings)
    chosen = composer.choices_among(settings).keys() - {"data", "recipe", "trainer", "logger"}
    if not checkpoint and not chosen:
        raise InputError(
            f"Name a model, as in model=tfn. Choose from: {', '.join(catalogue('model'))}."
        )
    refuse_what_a_score_ignores(config, settings, command)

    def subject() -> "NetworkSubject":
        from app.experiments.audit.subjects import checkpoint_subject
        from app.subjects.network import NetworkSubject

        built = NetworkSubject(config.model)
        if checkpoint:
            built = checkpoint_subject(Path(checkpoint).expanduser(), config.model.bound)
        return replace(built, seed=config.training.seed)

    return options, config, settings, subject


def output_folders(chosen: str | None, usual: Path) -> tuple[Path, Callable[[], Path]]:
    """The folder that is known to be writable now, and a function that claims the result's own."""
    parent = writable_folder(Path(chosen or usual).expanduser())
    return parent, lambda: parent if chosen else new_version_folder(parent)
