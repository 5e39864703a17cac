"""Hydra composes the config and applies the overrides. We explain what it refuses."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_dir
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException
from yaml import YAMLError

from app.config.catalogue import catalogue, search_path
from app.config.overrides import Setting, Settings, parse_overrides
from app.config.schema import KEYS, Arguments, RunConfig
from app.errors import InputError, one_line, require_choice

ROOT = "gwl_root"
# Their keys are checked by the code that takes them, so they need no plus.
OPEN_SECTIONS = ("trainer.", "logger.", "callbacks.", "model.bound.")


@dataclass(frozen=True)
class Composer:
    """Composes the primary config `name`, from `folders`, ./conf and ours, in that order."""

    name: str | None = "train"
    folders: Sequence[Path] = ()
    other_keys: Sequence[str] = ()  # the command's own, which messages list among the choices
    values: Arguments = field(default_factory=dict)

    def starting_from(self, config: Arguments) -> "Composer":
        """With a saved config in place of the primary one."""
        return replace(self, name=None, values=config)

    def run_config(self, settings: Settings) -> RunConfig:
        return RunConfig.read(resolved(self.compose(settings)))

    def compose(self, settings: Settings) -> DictConfig:
        for setting in settings.values():
            self._check(setting)
        try:
            with self._hydra():
                config = compose(ROOT, [self._respelled(one) for one in settings.values()])
        except (HydraException, OmegaConfBaseException, YAMLError, ValueError, OSError) as error:
            return self._after_refusal(settings, error)
        for key in config.keys() - set(KEYS):
            if f"${{{key!s}" not in str(config):  # else it serves other keys
                require_choice(f"key{self._origin(settings, key)}", key, self._keys())
        return config

    def is_group(self, key: str) -> bool:
        return bool(catalogue(key, self.folders))

    def choices_among(self, settings: Settings) -> Settings:
        return {key: setting for key, setting in settings.items() if self.is_group(key)}

    def _check(self, setting: Setting) -> None:
        key, is_group = setting.key, self.is_group(setting.key)
        if key.startswith("hydra"):
            raise InputError(
                f"{key} has no effect here. trainer.default_root_dir moves the results, and "
                "gwl table runs many jobs in parallel or on SLURM."
            )
        if setting.is_sweep and (key in KEYS or is_group) and key != "callbacks":
            raise InputError(f"One run takes one {key}. For several, use train -m, or gwl table.")
        if is_group and setting.choices and not _is_no_logger(setting):
            for name in map(str, setting.values):
                found = catalogue("/".join([key, *name.split("/")[:-1]]), self.folders)
                require_choice(key, Path(name).name.removesuffix(".yaml"), found)

    def _respelled(self, setting: Setting) -> str:
        """Hydra wants a plus exactly where a key is new. We also take one too many or too few."""
        if _is_no_logger(setting):
            return "+logger=none" if setting.prefix == "+" else "logger=none"
        if setting.prefix == "~" or self.is_group(setting.key):
            return str(setting)
        is_open = setting.prefix or setting.key.startswith(OPEN_SECTIONS) or setting.key in KEYS
        return str(replace(setting, prefix="++" if is_open else ""))

    @contextmanager
    def _hydra(self) -> Iterator[None]:
        """A caller's own Hydra is left intact."""
        first, *others = search_path(self.folders)
        # Hydra looks for a primary config in the first folder alone, so a stored one includes it.
        root = {
            "defaults": [f"{self.name}@_here_", "_self_"] if self.name else ["_self_"],
            "hydra": {"searchpath": [f"file://{folder}" for folder in others]},
        }
        ConfigStore.instance().store(ROOT, root | self.values)
        callers = GlobalHydra.instance().hydra
        GlobalHydra.instance().clear()
        try:
            with initialize_config_dir(str(first), version_base="1.3"):
                yield
        finally:
            GlobalHydra.instance().hydra = callers

    def _after_refusal(self, settings: Settings, error: Exception) -> DictConfig:
        message = one_line(error).partition(" Config search path")[0]
        named = re.match(r"(Could not override|Multiple values for) '?([\w./]+\w)", message)
        setting = settings.get(named[2]) if named else None
        if named and setting and self.is_group(setting.key):
            # The group is missing from a user's own defaults list, or is there and got a plus.
            prefix = "+" if named[1] == "Could not override" else ""
            if (setting.prefix == "+") != (prefix == "+") and "." not in setting.key:
                return self.compose(settings | {setting.key: replace(setting, prefix=prefix)})
        elif setting:
            self._refuse_unknown_key(setting, self.compose(self.choices_among(settings)))
        if message.startswith(f"In '{ROOT}': Could not load"):
            require_choice("config name", self.name, catalogue("", self.folders))
        raise InputError(f"Cannot read the config: {message}") from error

    def _refuse_unknown_key(self, setting: Setting, config: Any) -> None:
        *parents, _ = setting.key.split(".")
        if not parents:
            require_choice("key", setting.key, self._keys())
        prefix = ""
        for parent in parents:
            items = config.items_ex(resolve=False)
            sections = [prefix + name for name, item in items if isinstance(item, DictConfig)]
            require_choice("section", prefix + parent, sections)
            config, prefix = config[parent], f"{prefix}{parent}."
        known = ", ".join(prefix + name for name in config)
        hint = f" To pass a further argument to the {parents[0]}'s code, write +{setting}."
        raise InputError(
            f"Unknown key {setting.key!r}. Choose from: {known}."
            + (hint if parents in (["model"], ["data"]) else "")
        )

    def _keys(self) -> list[str]:
        return [*KEYS, *self.other_keys]

    def _origin(self, settings: Settings, key: object) -> str:
        """The user's ./conf may belong to another program, which they should learn."""
        file = catalogue("", self.folders).get(str(self.name).removesuffix(".yaml"))
        is_typed = any(name.partition(".")[0] == key for name in settings)
        return "" if is_typed or file is None else f" in {file}:"


def resolved(config: DictConfig) -> Arguments:
    try:
        plain: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    except MissingMandatoryValue as error:
        key = error.full_key
        raise InputError(f"{key} needs a value: add {key}=… to the command.") from error
    except OmegaConfBaseException as error:
        raise InputError(f"Cannot resolve the config: {str(error).splitlines()[0]}.") from error
    return plain


def run_config(*overrides: str) -> RunConfig:
    """The config that `train.py` would run.

    >>> run_config("model=tfn", "model.max_ell=3").model.arguments["max_ell"]
    3
    """
    return Composer().run_config(parse_overrides(overrides))


def _is_no_logger(setting: Setting) -> bool:
    return setting.key == "logger" and (setting.prefix == "~" or setting.value in (None, False))
