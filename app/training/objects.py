"""Building what a config describes by `_target_`: callbacks, loggers, plugins and strategies.

In each function, `key` says where the description stands in the config, for the messages.
"""

from collections.abc import Mapping
from typing import Any

from hydra.errors import InstantiationException
from hydra.utils import instantiate

from app.config.schema import Arguments
from app.config.targets import load_target
from app.errors import InputError, one_line


def describes_an_object(value: Any) -> bool:
    """Whether a value of a config is a mapping with a `_target_`."""
    return isinstance(value, Mapping) and "_target_" in value


def build_objects(key: str, section: Any) -> list[Any]:
    """Build each object that a section describes, in any of the forms of `object_configs`."""
    return [build_object(key, config) for config in object_configs(key, section)]


def object_configs(key: str, section: Any) -> list[Arguments]:
    """The config of each object in a section, which holds none, one, a list, or several by name.

    >>> object_configs("callbacks", {"timer": {"_target_": "Timer"}, "switched_off": None})
    [{'_target_': 'Timer'}]
    """
    if not section:
        return []
    if isinstance(section, list):
        entries = section
    elif isinstance(section, Mapping) and not describes_an_object(section):
        entries = list(section.values())
    else:
        entries = [section]

    configs = []
    for entry in entries:
        if entry is None:
            continue
        if not describes_an_object(entry):
            raise InputError(
                f"Each entry of {key} needs a _target_, as in {key}.mine._target_=my_file.py:Class."
            )
        configs.append(dict(entry))
    return configs


def build_object(key: str, config: Arguments) -> Any:
    """Call the `_target_` of a config, with its other entries as the arguments."""
    target = load_target(config["_target_"], f"{key}._target_")
    try:
        return instantiate(config | {"_target_": target}, _convert_="all")
    except InstantiationException as error:
        raise InputError(f"Cannot build {key}: {one_line(error.__cause__ or error)}") from error
