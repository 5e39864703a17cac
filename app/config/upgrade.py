"""A config that an earlier release saved, in a checkpoint or as `config.yaml`, in today's form."""

from pathlib import Path

from app.config.schema import TENSORBOARD, Arguments

HEADER = "# format_version:"  # opens the config.yaml of a run
MOVED = {"app.oracle.files.file_pair": "app.families.files.file_pair"}
# How a fit was trained while its recipe had none of these keys.
RECIPE_OF_FORMAT_4 = {"optimizer": "adam", "energy_delay": 0, "pull": 0.0, "wall": False}


def has_header(file: Path) -> bool:
    """Whether a run has written this config file."""
    return file.is_file() and file.read_bytes().startswith(HEADER.encode())


def upgraded(saved: Arguments) -> Arguments:
    """Bring a saved config to today's form. Upgrading twice changes nothing.

    >>> upgraded({"data": {"_target_": "app.oracle.files.file_pair"}})["data"]
    {'target': 'app.families.files.file_pair'}
    """
    config = {"logger": TENSORBOARD, **saved}  # the first release had no other logger
    for key in config.keys() & {"model", "data", "trainer"}:
        section = dict(config[key])
        target = section.pop("_target_", section.get("target"))
        if target is not None and key != "trainer":
            section["target"] = MOVED.get(target, target)
        config[key] = section
    recipe = config.get("recipe")
    if isinstance(recipe, dict) and recipe.get("task") == "energy" and "optimizer" not in recipe:
        config["recipe"] = RECIPE_OF_FORMAT_4 | recipe
    return config
