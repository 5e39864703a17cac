"""Hydra configs as plain dicts, with messages that list the choices."""

import inspect
from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_dir
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from app.errors import InputError, one_line, require_choice

Config = dict[str, Any]

GROUPS = ("model", "data", "recipe", "trainer")
_PACKAGE = Path(__file__).resolve().parent
BUILT_IN = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"


def catalogue(group: str) -> dict[str, Path]:
    """The files of a config group: ours, and the user's under ./conf."""
    folders = (Path.cwd() / "conf", BUILT_IN)
    return dict(sorted({f.stem: f for d in folders for f in (d / group).glob("*.yaml")}.items()))


def parse_overrides(overrides: Iterable[str]) -> dict[str, Any]:
    """`key=value` in Hydra's grammar. A key keeps its leading plus; `a,b` is the list `[a,b]`."""
    parsed = {}
    for text in overrides:
        key, equals, value = str(text).partition("=")
        if not equals or not key or key.startswith(("-", "~")):
            raise InputError(f"Expected key=value, such as model=mace, not {text!r}.")
        try:
            override = OverridesParser.create().parse_override(text)
            is_list = override.is_discrete_sweep()
            parsed[key] = list(override.sweep_iterator()) if is_list else override.value()
        except HydraException as error:
            if value.startswith(("[", "{")):
                raise InputError(
                    f"Cannot read {text!r}. Write a list as [a,b], and quote items with unusual "
                    f"characters: \"{key}=['a (1).xyz','b.xyz']\"."
                ) from error
            parsed[key] = value  # a path with characters that the grammar lacks
    return parsed


def build_config(settings: Mapping[str, Any], other_keys: Iterable[str] = ()) -> Config:
    """Compose the groups that `settings` chooses, then set the rest.

    `other_keys` are those that the command has taken out, and only go into the list of choices.
    """
    require_known_keys(settings, other_keys)
    choices = tuple((group, str(settings[group])) for group in GROUPS if group in settings)
    for group, name in choices:
        require_choice(group, name, catalogue(group))
    return updated(_composed(choices, Path.cwd()), settings)


def require_known_keys(settings: Iterable[str], other_keys: Iterable[str]) -> None:
    for key in settings:
        if "." not in key:
            require_choice("key", key.lstrip("+"), [*GROUPS, "seed", "ckpt_path", *other_keys])


def listed(value: Any) -> list[str]:
    return [str(item) for item in (value if isinstance(value, list) else [value])]


def updated(config: Config, settings: Mapping[str, Any]) -> Config:
    """A resolved copy with the dotted keys set, and the user's paths made absolute."""
    config = deepcopy(config)
    for key, value in settings.items():
        if key not in GROUPS:
            _assign(config, key, value)
    try:
        resolved: Any = OmegaConf.to_container(OmegaConf.create(config), resolve=True)
    except OmegaConfBaseException as error:
        raise InputError(f"Cannot resolve the config: {str(error).splitlines()[0]}.") from error
    for key, value in flattened(resolved):
        if value == "???":
            raise InputError(f"{key} needs a value: add {key}=… to the command.")
    model, data = resolved["model"], resolved["data"]
    if "target" not in model or "target" not in data:
        raise InputError("A model or data config needs a target, such as my_net.py:MyNet.")
    file, _, name = str(model["target"]).rpartition(":")
    if file.endswith(".py"):
        model["target"] = f"{_absolute(file)}:{name}"
    if "paths" in data:
        data["paths"] = [_absolute(path) for path in listed(data["paths"])]
    return resolved


def flattened(config: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in config.items():
        if isinstance(value, Mapping):
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def model_name(model: Mapping[str, Any]) -> str:
    """The config's name, or the class's for a custom model."""
    if model.get("name", "custom") != "custom":
        return str(model["name"])
    target = str(getattr(model["target"], "__name__", model["target"]))
    return target.replace(":", ".").rpartition(".")[2]


@cache
def _composed(choices: tuple[tuple[str, str], ...], workplace: Path) -> Any:
    own = f"hydra.searchpath=['file://{workplace / 'conf'}']"
    search = [own] if (workplace / "conf").is_dir() else []
    try:
        with initialize_config_dir(str(BUILT_IN), version_base="1.3"):
            config = compose("train", [f"{group}={name}" for group, name in choices] + search)
    except (HydraException, OmegaConfBaseException, YAMLError) as error:
        raise InputError(f"Cannot read the config: {one_line(error)}") from error
    return OmegaConf.to_container(config)


def _assign(config: Config, key: str, value: Any) -> None:
    *parents, last = key.lstrip("+").split(".")
    node, prefix = config, ""
    for parent in parents:
        sections = [prefix + name for name, item in node.items() if isinstance(item, dict)]
        require_choice("section", prefix + parent, sections)
        node, prefix = node[parent], f"{prefix}{parent}."
    known = list(node)
    if last not in known and parents == ["trainer"]:
        known = list(inspect.signature(import_module("lightning").Trainer).parameters)
    is_custom_argument = parents == ["model"] and not str(node["target"]).startswith("app.")
    if last not in known and is_custom_argument and not key.startswith("+"):
        raise InputError(
            f"Unknown key {key!r}. Choose from: {', '.join(prefix + name for name in known)}. "
            f"To pass it to your model's constructor, write +{key}={value}."
        )
    if not is_custom_argument:
        require_choice("key", prefix + last, [prefix + name for name in known])
    if isinstance(node.get(last), dict) and not isinstance(value, dict):
        raise InputError(f"{key} is a section; set one of its keys: {', '.join(node[last])}.")
    node[last] = value


def _absolute(path: Any) -> str:
    return str(Path(str(path)).expanduser().resolve())
