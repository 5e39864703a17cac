"""The keys of `gwl table` and `gwl audit` that are no part of a run's config."""

from collections.abc import Iterable
from dataclasses import fields
from typing import Any, TypeVar

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from app.config.overrides import TEXT_LISTS, Settings
from app.config.schema import RunConfig
from app.errors import InputError

Options = TypeVar("Options")

KINDS = {
    bool: "true or false",
    int | None: "a whole number",
    float: "a number",
    float | None: "a number",
}
# What a run that is only scored has no use for, with the values that say as much.
UNUSED_BY_A_SCORE = {
    "logger": False,
    "enable_checkpointing": False,
    "enable_progress_bar": False,
    "enable_model_summary": False,
    "callbacks": None,
    "profiler": None,
    **dict.fromkeys(["limit_val_batches", "num_sanity_val_steps", "log_every_n_steps"], 0),
    **dict.fromkeys(["check_val_every_n_epoch", "val_check_interval"]),
}


def take_options(schema: type[Options], settings: Settings) -> tuple[Options, Settings]:
    """The dataclass filled from its keys, with OmegaConf's type checks, and the other settings."""
    options, own = OmegaConf.structured(schema), option_keys(schema)
    for key in settings.keys() & set(own):
        setting = settings[key]
        if setting.prefix == "~":  # back to the default
            continue
        is_list = key in TEXT_LISTS and setting.value is not None
        try:
            options[key] = setting.values if is_list else setting.value
            options[key]  # an interpolation is checked when it is read
        except OmegaConfBaseException as error:
            kind = KINDS.get(schema.__annotations__[key], "a name")
            raise InputError(f"{key} must be {kind}, not {setting.typed!r}.") from error
    filled: Any = OmegaConf.to_object(options)
    return filled, {key: setting for key, setting in settings.items() if key not in own}


def option_keys(schema: Any) -> list[str]:
    return [field.name for field in fields(schema)]


def refuse_unused(keys: Iterable[str], reason: str) -> None:
    for key in keys:
        raise InputError(f"{key} would have no effect: {reason}.")


def refuse_training_keys(settings: Settings, reason: str) -> None:
    of_training = [key for key in settings if key.startswith(("recipe", "trainer"))]
    refuse_unused([key for key in of_training if key != "trainer.default_root_dir"], reason)


def refuse_what_a_score_ignores(config: RunConfig, settings: Settings, command: str) -> None:
    trainer = config.training.trainer
    asked = {
        "ckpt_path": config.ckpt_path is not None,
        "logger": bool(config.logger) and _mentions(settings, "logger"),
        "callbacks": bool(config.callbacks) and _mentions(settings, "callbacks"),
    }
    for key, off in UNUSED_BY_A_SCORE.items():
        is_on = trainer.get(key, off) != off
        asked[f"trainer.{key}"] = is_on and _mentions(settings, f"trainer.{key}")
    reason = f"{command} starts from fresh weights, with no validation, logs or checkpoints"
    refuse_unused([key for key, is_asked in asked.items() if is_asked], reason)
    if (trainer.get("devices", 1), trainer.get("num_nodes", 1)) != (1, 1):
        raise InputError(
            f"{command} trains each model on one device. Drop trainer.devices; in a table, "
            "jobs=N runs several cells at once."
        )


def _mentions(settings: Settings, section: str) -> bool:
    return any(f"{key}.".startswith(f"{section}.") for key in settings)
