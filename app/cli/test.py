"""Score a fit of energies on other frames, and write the same report as the fit did.

gwl test lightning_logs/version_0/checkpoints/last.ckpt hot.xyz
gwl test last.ckpt other.xyz data.energy_key=REF_energy --json

The file is read with the keys and units of the fit's own. These keys of data=labelled change that:
data.energy_key, .forces_key, .stress_key, .energy_unit, .forces_unit, .stress_unit, .units, .flip,
.format and .elements. model.target names your own network again, and output= the report's folder.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from app.cli.arguments import add_output_flags
from app.cli.console import show
from app.config.arguments import checked_arguments
from app.config.overrides import by_key, value
from app.errors import require_choice
from app.families.labelled import from_files
from app.report.result import page_file
from app.stored import new_version_folder


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("checkpoint", metavar="CKPT", help="of a run with data=labelled")
    parser.add_argument("file", metavar="FILE", help="labelled frames; also a folder or a glob")
    parser.add_argument("overrides", nargs="*", metavar="key=value", help="see above")
    add_output_flags(parser)


def main(arguments: Namespace) -> int:
    from app.training.tasks.energy.testing import READING, score  # Lightning is slow to import

    settings = {key: value(word) for key, word in by_key(arguments.overrides).items()}
    for key in settings:
        require_choice(
            "key", key, [*(f"data.{name}" for name in READING), "model.target", "output"]
        )
    target = settings.pop("model.target", None)
    output = settings.pop("output", None)
    reading = {key.removeprefix("data."): setting for key, setting in settings.items()}
    reading = checked_arguments(from_files, reading | {"path": arguments.file}, "data.")
    file = reading.pop("path")
    page = page_file(arguments.html) if arguments.html else None

    result = score(Path(arguments.checkpoint).expanduser(), file, reading, target)
    folder = output or new_version_folder(Path("lightning_logs"))
    result.save(folder)
    if page is not None:
        result.write_html(page)
    return show(result, arguments.json, f"Saved in  {folder}")
