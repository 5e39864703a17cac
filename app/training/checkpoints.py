"""Saving a checkpoint that survives a kill, and resuming from it."""

import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.plugins import TorchCheckpointIO

from app.config import Config, build_config, flattened, updated
from app.errors import InputError
from app.storage import replacing, require_known_format
from app.training.classifier import PairClassifier

NAME_KEYS = {"model": "name", "data": "family", "recipe": "name"}


class AtomicCheckpointIO(TorchCheckpointIO):
    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None
    ) -> None:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        with replacing(Path(path)) as draft, draft.open("wb") as file:
            torch.save(checkpoint, file)


def save_every_epoch(folder: Path) -> ModelCheckpoint:
    return ModelCheckpoint(
        folder / "checkpoints", "last", enable_version_counter=False, save_on_train_epoch_end=True
    )


def read_checkpoint(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"There is no checkpoint file at {path}.")
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.testzip():  # torch.load reads flipped bytes without a word
                raise zipfile.BadZipFile
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
        is_ours = "format_version" in checkpoint and "optimizer_states" in checkpoint
    except Exception as error:
        raise InputError(f"{path} is damaged, or is not a checkpoint.") from error
    if not is_ours:
        raise InputError(f"{path} was not written by gwl-lab.")
    require_known_format(checkpoint, str(path))
    return checkpoint


def resumed_config(checkpoint: dict[str, Any], settings: Mapping[str, Any]) -> Config:
    """The saved config. Only the Trainer's settings may change, and not its precision."""
    saved = checkpoint["hyper_parameters"]["config"]
    for group in settings.keys() & NAME_KEYS:
        if settings[group] != (name := saved[group].get(NAME_KEYS[group])):
            raise _conflict(group, settings[group], name)
    config = saved
    if "trainer" in settings:
        config = saved | {"trainer": build_config({"trainer": settings["trainer"]})["trainer"]}
    config, before = updated(config, settings), dict(flattened(saved))
    for key, value in flattened(config):
        is_free = key == "ckpt_path" or (key.startswith("trainer.") and key != "trainer.precision")
        if not is_free and value != before.get(key):
            raise _conflict(key, value, before.get(key))
    epochs, wanted = checkpoint["epoch"] + 1, config["trainer"]["max_epochs"]
    if isinstance(wanted, int) and 0 <= wanted < epochs:
        raise InputError(
            f"trainer.max_epochs={wanted} conflicts with the checkpoint, which has {epochs}."
        )
    return config


def require_match(checkpoint: dict[str, Any], classifier: PairClassifier) -> None:
    """The user's files may have changed since the checkpoint was written."""
    now, saved = classifier.data.pair.fingerprint(), checkpoint["pair"]
    if not np.allclose(now[: len(saved)], saved, rtol=1e-9):
        raise InputError("The structures have changed since the checkpoint was written.")
    try:
        classifier.load_state_dict(checkpoint["state_dict"])
    except RuntimeError as error:
        raise InputError("The model has changed since the checkpoint was written.") from error


def _conflict(key: str, value: Any, saved: Any) -> InputError:
    return InputError(
        f"{key}={value} conflicts with the checkpoint, which has {saved}. "
        "Drop the override, or drop ckpt_path to start a new run."
    )
