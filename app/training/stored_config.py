"""The config in a checkpoint or in a run's `config.yaml`, which someone else may have written.

It may name our own networks and data, and Lightning's own loggers and callbacks. Any other code
the user must name again. It chooses no *place*, which is any argument that says where to write.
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
from app.training.objects import describes_an_object
from app.training.quiet import say

LIGHTNING_SECTIONS = ("trainer", "logger", "callbacks")  # those whose `_target_`s are built
# An argument of any class is a place if its name is one of these, or has one of these words.
PLACES = {"name", "version", "model_registry", "_args_"}
PLACE_WORDS = {"dir", "dirpath", "file", "filename", "folder", "output", "path", "uri", "url"}
# Lightning's classes have more ways to name a place, such as a project or a server. So any text
# counts as one there, except under these names.
HARMLESS_TEXTS = {
    "_target_",
    "_convert_",
    "annealing_strategy",
    "device",
    "duration",
    "interval",
    "log_model",
    "logging_interval",
    "mode",
    "monitor",
    "prefix",
    "save_last",
}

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

    Raises:
        InputError: If it names foreign code that `words` neither name again nor remove.
    """
    config = {key: deepcopy(stored[key]) for key in KEYS if key in stored}
    config["ckpt_path"] = None
    _require_plain(config, source)
    config["trainer"] = (config.get("trainer") or {}) | {"default_root_dir": "."}
    places = _take_places(config)
    foreign_code = _foreign_code(config)
    for address in foreign_code:
        section = _value_at(config, address[:-1])
        section[address[-1]] = MISSING  # which only an override can fill in

    composed = compose(config, words, folders)
    values = OmegaConf.to_container(composed)

    unnamed = {}
    for address, target in foreign_code.items():
        if _value_at(values, address) == MISSING:
            unnamed[address] = target
    if unnamed:
        raise unnamed_code(source, _as_overrides(unnamed))

    left_out = {}
    for address, place in places.items():
        section = _value_at(values, address[:-1])
        if section and _value_at(values, address) is None:
            left_out[address] = place
    if left_out:
        remedy = f"To keep its choice, add {_as_overrides(left_out)}"
        say(f"A stored config does not choose where a run writes. {remedy}")
    return composed


def words_to_name_again(config: Arguments) -> str:
    """The overrides with which a stored copy of `config` keeps its code and its places."""
    config = deepcopy(config)
    places = _take_places(config)
    return _as_overrides(places | _foreign_code(config))


def is_place(key: Any) -> bool:
    """Whether an argument of this name says where something is written.

    >>> is_place("save_dir"), is_place("direction")
    (True, False)
    """
    if key in PLACES:
        return True
    return any(word in PLACE_WORDS for word in str(key).split("_"))


def _require_plain(config: Arguments, source: Path) -> None:
    """A run saves its config resolved. An interpolation could read the environment."""
    for address, value in _entries(config):
        is_section = len(address) == 1 and address[0] in ("model", "data", *LIGHTNING_SECTIONS)
        if is_section:
            is_plain = isinstance(value, dict | None)
        elif isinstance(value, str):
            is_plain = "${" not in value
        else:
            is_plain = isinstance(value, dict | list | int | float | None)
        if not is_plain:
            raise InputError(
                f"{source} may hold plain values only, and its {_dotted(address)!r} is none."
            )


def _foreign_code(config: Arguments) -> dict[Address, Any]:
    """The targets that are neither our own nor Lightning's loggers and callbacks."""
    targets: dict[Address, Any] = {}
    for group in ("model", "data"):
        section = config.get(group) or {}
        if "target" in section and not is_built_in(group, section["target"]):
            targets[group, "target"] = section["target"]
    for address, value in _entries(config):
        is_built = address[0] in LIGHTNING_SECTIONS and address[-1] == "_target_"
        if is_built and not _is_lightning_class(value):
            targets[address] = value
    return targets


def _take_places(config: Arguments) -> dict[Address, Any]:
    """Remove the arguments that may say where to write, and return them."""
    places = {}
    for address, section in _entries(config):
        if address[0] not in LIGHTNING_SECTIONS or not isinstance(section, dict):
            continue
        is_for_lightning = _is_lightning_class(section.get("_target_"))
        for key, value in list(section.items()):
            key_address = (*address, key)
            if value is None or describes_an_object(value):
                continue
            if key_address == ("trainer", "default_root_dir"):  # `compose_stored` resets it
                continue
            may_be_a_place = is_for_lightning and key not in HARMLESS_TEXTS and _has_text(value)
            if is_place(key) or may_be_a_place:
                places[key_address] = section.pop(key)
    return places


def _is_lightning_class(target: Any) -> bool:
    """Whether `target` names a logger or a callback that Lightning exports."""
    if not isinstance(target, str):
        return False
    home, name = home_and_name(target)
    for package in (callbacks, loggers):
        if name in package.__all__:
            defining_module = getattr(package, name).__module__
            if home in (package.__name__, defining_module):
                return True
    return False


def _has_text(value: Any) -> bool:
    """Whether a value is a text, or holds one at any depth."""
    return any(isinstance(entry, str) for _, entry in _entries([value]))


def _entries(container: Any, address: Address = ()) -> Iterator[tuple[Address, Any]]:
    """Everything inside a dict or a list, each container before its content."""
    if isinstance(container, dict):
        keys = list(container)
    elif isinstance(container, list):
        keys = list(range(len(container)))
    else:
        return
    for key in keys:
        yield (*address, key), container[key]
        yield from _entries(container[key], (*address, key))


def _value_at(config: Any, address: Address) -> Any:
    """The value at an address, or None where the config has no such entry."""
    value = config
    try:
        for key in address:
            value = value[key]
    except (LookupError, TypeError):
        return None
    return value


def _as_overrides(settings: dict[Address, Any]) -> str:
    return as_words({_dotted(address): value for address, value in settings.items()})


def _dotted(address: Address) -> str:
    return ".".join(str(key) for key in address)
