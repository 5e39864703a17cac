"""Hydra composes a config and applies the overrides. We explain what it refuses."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from typing import Any

import hydra
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException
from yaml import YAMLError

from app.config.catalogue import BUILT_IN, catalogue, search_path
from app.config.overrides import Words, by_key, choices, rewritten, value
from app.config.schema import KEYS, Arguments, RunConfig
from app.errors import InputError, one_line, require_choice

ROOT = "gwl_root"
# These keys are checked by the code that takes them, so they need no plus.
OPEN = (
    "trainer.",
    "logger.",
    "callbacks.",
    "model.bound.",
    "model.target.",
    "seed.",
    "ckpt_path.",
    "init_from.",
)
# Hydra composes these settings of its own and then drops them, in two fifths of its time.
HYDRA_GROUPS = (
    "output",
    "launcher",
    "sweeper",
    "help",
    "hydra_help",
    "hydra_logging",
    "job_logging",
    "env",
)

_COMPOSED: dict[tuple, DictConfig] = {}


def compose(primary: str | Arguments, words: Words, folders: Sequence[Path] = ()) -> DictConfig:
    """Apply `words` to a primary config, which is a name or the values of a saved one.

    Configs are looked up in `folders`, then in ./conf, and last among ours.
    """
    groups = {key: word for key, word in words.items() if catalogue(key, folders)}
    root: Arguments = {"defaults": [f"{primary}@_here_", "_self_"]}
    overrides = [_override(key, word, key in groups, folders) for key, word in words.items()]
    if not isinstance(primary, str):  # a chosen group takes the place of its saved section
        root = {"defaults": ["_self_"]} | {k: v for k, v in primary.items() if k not in groups}
        overrides = [
            f"+{word.lstrip('+')}" if key in groups else word
            for key, word in zip(words, overrides, strict=True)
        ]
    try:
        return _composed(root, overrides, folders)
    except (HydraException, OmegaConfBaseException, YAMLError, ValueError, OSError) as error:
        if words != groups:
            plain = compose(primary, groups, folders)
            for key, word in zip(words, overrides, strict=True):
                if key not in groups and not word.startswith("+"):
                    _require_key(key, word, plain)
        message = one_line(error).partition(" Config search path")[0]
        raise InputError(f"Cannot read the config: {message}") from error


def resolved(config: DictConfig) -> Arguments:
    try:
        plain: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    except MissingMandatoryValue as error:
        key = error.full_key
        raise InputError(f"{key} needs a value: add {key}=… to the command.") from error
    except OmegaConfBaseException as error:
        raise InputError(f"Cannot resolve the config: {str(error).splitlines()[0]}.") from error
    return plain


def group_config(group: str, name: str) -> Arguments:
    """One choice of one group. No other config is read, since ./conf may serve other programs."""
    return resolved(compose({}, {group: f"{group}={name}"}))[group]


def as_run(config: DictConfig) -> RunConfig:
    for key in config:
        if f"${{{key!s}" not in str(config):  # else the key serves other keys
            require_choice("key", key, KEYS)
    return RunConfig.read(resolved(config))


def run_config(*words: str) -> RunConfig:
    """The config that `train.py` would run.

    >>> run_config("model=tfn", "model.max_ell=3").model.arguments["max_ell"]
    3
    """
    return as_run(compose("train", by_key(words)))


def _override(key: str, word: str, is_group: bool, folders: Sequence[Path]) -> str:
    if key.startswith("hydra"):
        raise InputError(
            f"{key} has no effect here. trainer.default_root_dir moves the results, and "
            "gwl table runs many jobs in parallel or on SLURM."
        )
    if word.startswith("~"):
        return word
    if (is_group or key == "seed") and len(choices(word)) > 1:
        raise InputError(f"One run takes one {key}. train -m and gwl table run several.")
    if is_group:
        for name in names if isinstance(names := value(word), list) else [names]:
            *folder, choice = (
                ("null" if name is None else str(name)).removesuffix(".yaml").split("/")
            )
            require_choice(key, choice, catalogue("/".join([key, *folder]), folders))
    elif word.startswith("+") or f"{key}.".startswith(OPEN):
        word = f"++{word.lstrip('+')}"
    return rewritten(word)


def _require_key(key: str, word: str, config: DictConfig) -> None:
    """Hydra would advise a plus, which is wrong for a mistyped key."""
    prefix = ""
    if key.startswith("model.") and not dict(config.items_ex(resolve=False)).get("model"):
        raise InputError(f"{key} needs a model. Name one, as in model=tfn.")
    for part in key.split("."):
        if part not in (known := [str(name) for name in config]):
            hint = (
                f" To pass a further argument, write +{word}."
                if prefix in ("model.", "data.") and not word.startswith("~")
                else ""
            )
            listed = ", ".join(prefix + name for name in known)
            raise InputError(f"Unknown key {key!r}. Choose from: {listed}.{hint}")
        section = dict(config.items_ex(resolve=False))[part]
        if not isinstance(section, DictConfig):
            return
        config, prefix = section, f"{prefix}{part}."


def _composed(root: Arguments, overrides: list[str], folders: Sequence[Path]) -> DictConfig:
    """A config from our own folder is composed once, for as long as no file there changes."""
    if search_path(folders) != [BUILT_IN] or root.keys() != {"defaults"}:
        with _own_hydra(root, folders):
            return hydra.compose(ROOT, overrides)
    files = frozenset((path, path.read_bytes()) for path in BUILT_IN.rglob("*.yaml"))
    key = str(root), tuple(overrides), hash(files)
    if key not in _COMPOSED:
        with _own_hydra(root, folders):
            _COMPOSED[key] = hydra.compose(ROOT, overrides)
    return deepcopy(_COMPOSED[key])


@contextmanager
def _own_hydra(root: Arguments, folders: Sequence[Path]) -> Iterator[None]:
    """A caller's own Hydra is left intact."""
    first, *others = search_path(folders)
    # Hydra looks for a primary config in the first folder alone, so a stored one includes it.
    places = {"hydra": {"searchpath": [f"file://{folder}" for folder in others]}}
    unused = [{f"override hydra/{group}": None} for group in HYDRA_GROUPS]
    ConfigStore.instance().store(ROOT, root | places | {"defaults": [*root["defaults"], *unused]})
    callers = GlobalHydra.instance().hydra
    GlobalHydra.instance().clear()
    try:
        with hydra.initialize_config_dir(str(first), version_base="1.3"):
            yield
    finally:
        GlobalHydra.instance().hydra = callers
