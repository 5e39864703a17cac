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

ROOT = "gwl_root"  # the name under which Hydra knows the config that includes the primary one
# The keys in these sections are checked by the code that takes them, so they need no plus.
OPEN_SECTIONS = (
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
    """Apply the words of a command line to a primary config.

    Args:
        primary: The name of a config, such as `train`, or the values of a saved one.
        words: The overrides, as `by_key` gives them.
        folders: Where to look for configs before ./conf and ours.

    Returns:
        The config, in which `${…}` is not yet resolved.
    """
    groups = {key: word for key, word in words.items() if catalogue(key, folders)}
    overrides = {}
    for key, word in words.items():
        override = _override(key, word, key in groups, folders)
        if key in groups and not isinstance(primary, str):  # a saved config lists no groups
            override = f"+{override.lstrip('+')}"
        overrides[key] = override
    try:
        return _composed(_root(primary, groups), list(overrides.values()), folders)
    except (HydraException, OmegaConfBaseException, YAMLError, ValueError, OSError) as error:
        if words != groups:  # perhaps a key is mistyped
            with_groups_only = compose(primary, groups, folders)
            for key, override in overrides.items():
                if key not in groups and not override.startswith("+"):
                    _require_key(key, override, with_groups_only)
        message = one_line(error).partition(" Config search path")[0]
        raise InputError(f"Cannot read the config: {message}") from error


def resolved(config: DictConfig) -> Arguments:
    """A config as plain dicts and lists, with every `${…}` filled in. A `???` is refused."""
    try:
        plain: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    except MissingMandatoryValue as error:
        key = error.full_key
        raise InputError(f"{key} needs a value: add {key}=… to the command.") from error
    except OmegaConfBaseException as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"Cannot resolve the config: {reason}.") from error
    return plain


def group_config(group: str, name: str) -> Arguments:
    """The values of one choice of one group, such as `tfn` of `model`.

    No other config is read, since ./conf may serve other programs.
    """
    config = compose({}, {group: f"{group}={name}"})
    return resolved(config)[group]


def as_run(config: DictConfig) -> RunConfig:
    """Check a composed config of a training run, and give it types."""
    for key in config:
        serves_other_keys = "${" + str(key) in str(config)
        if not serves_other_keys:
            require_choice("key", key, KEYS)
    return RunConfig.read(resolved(config))


def run_config(*words: str) -> RunConfig:
    """The config that `train.py` would run with these words on its command line.

    >>> run_config("model=tfn", "model.max_ell=3").model.arguments["max_ell"]
    3
    """
    return as_run(compose("train", by_key(words)))


def _root(primary: str | Arguments, groups: Words) -> Arguments:
    if isinstance(primary, str):
        return {"defaults": [f"{primary}@_here_", "_self_"]}
    root = {"defaults": ["_self_"]}
    for key, section in primary.items():
        if key not in groups:  # a chosen group takes the place of its saved section
            root[key] = section
    return root


def _override(key: str, word: str, is_group: bool, folders: Sequence[Path]) -> str:
    """A word of the command line, checked and in Hydra's grammar."""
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
        _require_in_catalogue(key, value(word), folders)
    elif word.startswith("+") or f"{key}.".startswith(OPEN_SECTIONS):
        word = f"++{word.lstrip('+')}"  # Hydra's "add or replace"
    return rewritten(word)


def _require_in_catalogue(group: str, names: Any, folders: Sequence[Path]) -> None:
    """`names` is one choice or a list of them, and each may lie in a subfolder of the group."""
    if not isinstance(names, list):
        names = [names]
    for name in names:
        if name is None:
            name = "null"
        *subfolders, choice = str(name).removesuffix(".yaml").split("/")
        require_choice(group, choice, catalogue("/".join([group, *subfolders]), folders))


def _require_key(key: str, word: str, config: DictConfig) -> None:
    """Refuse a key that the config lacks. Hydra would advise a plus, which is wrong for a typo."""
    if key.startswith("model.") and not _unresolved(config).get("model"):
        raise InputError(f"{key} needs a model. Name one, as in model=tfn.")
    prefix = ""
    for part in key.split("."):
        known = [str(name) for name in config]
        if part not in known:
            listed = ", ".join(prefix + name for name in known)
            message = f"Unknown key {key!r}. Choose from: {listed}."
            if prefix in ("model.", "data.") and not word.startswith("~"):
                message += f" To pass a further argument, write +{word}."
            raise InputError(message)
        section = _unresolved(config)[part]
        if not isinstance(section, DictConfig):
            return
        config = section
        prefix += f"{part}."


def _unresolved(config: DictConfig) -> dict:
    return dict(config.items_ex(resolve=False))


def _composed(root: Arguments, overrides: list[str], folders: Sequence[Path]) -> DictConfig:
    """A config from our own folder is composed once, for as long as no file there changes."""
    if search_path(folders) != [BUILT_IN] or root.keys() != {"defaults"}:
        with _private_hydra(root, folders):
            return hydra.compose(ROOT, overrides)
    files = frozenset((path, path.read_bytes()) for path in BUILT_IN.rglob("*.yaml"))
    key = (str(root), tuple(overrides), hash(files))
    if key not in _COMPOSED:
        with _private_hydra(root, folders):
            _COMPOSED[key] = hydra.compose(ROOT, overrides)
    return deepcopy(_COMPOSED[key])


@contextmanager
def _private_hydra(root: Arguments, folders: Sequence[Path]) -> Iterator[None]:
    """Start Hydra for one composition. A caller's own Hydra is put back afterwards."""
    first_folder, *later_folders = search_path(folders)
    # Hydra looks for a primary config in the first folder alone, so a stored one includes it.
    settings = {"searchpath": [f"file://{folder}" for folder in later_folders]}
    unused = [{f"override hydra/{group}": None} for group in HYDRA_GROUPS]
    stored = root | {"hydra": settings, "defaults": [*root["defaults"], *unused]}
    ConfigStore.instance().store(ROOT, stored)

    callers_hydra = GlobalHydra.instance().hydra
    GlobalHydra.instance().clear()
    try:
        with hydra.initialize_config_dir(str(first_folder), version_base="1.3"):
            yield
    finally:
        GlobalHydra.instance().hydra = callers_hydra
