"""The config in a checkpoint or in a run's `config.yaml`, which someone else may have written.

It may name our own networks and data, and Lightning's own loggers and callbacks. Any other code
the user must name again. It chooses no place to write to.
"""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

from lightning.pytorch import callbacks, loggers
from omegaconf import MISSING, DictConfig, OmegaConf

from app.config.composer import compose
from app.config.overrides import Words
from app.config.schema import KEYS, Arguments
from app.config.targets import home_and_name
from app.config.trust import as_words, is_built_in, unnamed_code
from app.errors import InputError
from app.training.quiet import say

OF_LIGHTNING = ("trainer", "logger", "callbacks")  # the sections whose `_target_`s are built
# An argument of any class is a place if its name is one of these, or has one of these words.
PLACES = {"name", "version", "model_registry", "_args_"}
PLACE_WORDS = {"dir", "dirpath", "file", "filename", "folder", "output", "path", "uri", "url"}
# Lightning's classes have more ways to name a place, such as a project or a server. So any text
# counts as one there, except under these names.
HARMLESS_TEXTS = {"_target_", "_convert_", "monitor", "mode", "save_last", "prefix", "duration"}
HARMLESS_TEXTS |= {"interval", "logging_interval", "annealing_strategy", "device", "log_model"}

Address = tuple[Any, ...]  # the keys and list positions that lead to a value


def compose_stored(
    stored: Arguments, source: Path, words: Words, folders: Sequence[Path]
) -> DictConfig:
    """Apply the user's overrides to a stored config, without the code and the places it names.

    Args:
        stored: The config as plain values.
        source: The file that it came from, for messages.
        words: The user's overrides.
        folders: Where to look for the configs that `words` choose, before the usual places.
    """
    config = {key: deepcopy(stored[key]) for key in KEYS if key in stored} | {"ckpt_path": None}
    _require_plain(config, source)
    config["trainer"] = {**(config.get("trainer") or {}), "default_root_dir": "."}
    places = _take_places(config)
    code = dict(_foreign_code(config))
    for address in code:
        _value_at(config, address[:-1])[address[-1]] = MISSING

    composed = compose(config, words, folders)
    values = OmegaConf.to_container(composed)
    unnamed = {
        _dotted(address): target
        for address, target in code.items()
        if _value_at(values, address) == MISSING
    }
    if unnamed:
        raise unnamed_code(source, as_words(unnamed))
    left_out = {
        _dotted(address): place
        for address, place in places.items()
        if _value_at(values, address[:-1]) and _value_at(values, address) is None
    }
    if left_out:
        remedy = f"To keep its choice, add {as_words(left_out)}"
        say(f"A stored config does not choose where a run writes. {remedy}")
    return composed


def words_to_name_again(config: Arguments) -> str:
    """The overrides with which a stored copy of `config` keeps its code and its places."""
    config = deepcopy(config)
    settings = _take_places(config) | dict(_foreign_code(config))
    return as_words({_dotted(address): value for address, value in settings.items()})


def is_place(key: Any) -> bool:
    """Whether an argument of this name says where something is written.

    >>> is_place("save_dir"), is_place("direction")
    (True, False)
    """
    return key in PLACES or not PLACE_WORDS.isdisjoint(str(key).split("_"))


def _require_plain(config: Arguments, source: Path) -> None:
    """A run saves its config resolved. An interpolation could read the environment."""
    for address, value in _entries(config):
        is_plain = isinstance(value, dict | list | str | int | float | None)
        is_section = len(address) == 1 and address[0] in ("model", "data", *OF_LIGHTNING)
        if is_section:
            is_plain = isinstance(value, dict | None)
        if not is_plain or (isinstance(value, str) and "${" in value):
            raise InputError(
                f"{source} may hold plain values only, and its {_dotted(address)!r} is none."
            )


def _foreign_code(config: Arguments) -> Iterator[tuple[Address, Any]]:
    for group in ("model", "data"):
        section = config.get(group) or {}
        if "target" in section and not is_built_in(group, section["target"]):
            yield (group, "target"), section["target"]
    for address, value in _entries(config):
        is_built = address[0] in OF_LIGHTNING and address[-1] == "_target_"
        if is_built and not _is_of_lightning(value):
            yield address, value


def _take_places(config: Arguments) -> dict[Address, Any]:
    """Remove the arguments that may say where to write, and return them."""
    places = {}
    for address, section in _entries(config):
        if address[0] not in OF_LIGHTNING or not isinstance(section, dict):
            continue
        is_of_lightning = _is_of_lightning(section.get("_target_"))
        for key, value in list(section.items()):
            is_object = isinstance(value, dict) and "_target_" in value
            if is_object or value is None or (*address, key) == ("trainer", "default_root_dir"):
                continue
            may_be_a_place = is_of_lightning and key not in HARMLESS_TEXTS and _has_text(value)
            if is_place(key) or may_be_a_place:
                places[*address, key] = section.pop(key)
    return places


def _is_of_lightning(target: Any) -> bool:
    """Whether this is a logger or a callback that Lightning exports."""
    home, name = home_and_name(target)
    return isinstance(target, str) and any(
        name in package.__all__ and home in (package.__name__, getattr(package, name).__module__)
        for package in (callbacks, loggers)
    )


def _has_text(value: Any) -> bool:
    return any(isinstance(item, str) for _, item in _entries([value]))


def _entries(value: Any, address: Address = ()) -> Iterator[tuple[Address, Any]]:
    """Everything inside a dict or a list, each container before its content."""
    if not isinstance(value, dict | list):
        return
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        yield (*address, key), value[key]
        yield from _entries(value[key], (*address, key))


def _value_at(config: Any, address: Address) -> Any:
    """None where the config has no such entry."""
    try:
        for key in address:
            config = config[key]
    except (LookupError, TypeError):
        return None
    return config


def _dotted(address: Address) -> str:
    return ".".join(map(str, address))
