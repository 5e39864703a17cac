"""Reading a checkpoint, whichever release wrote it."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import torch

from app.config.schema import ModelConfig
from app.config.trust import as_words, is_built_in, unnamed_code
from app.errors import InputError
from app.stored import require_known_format
from app.subjects.migration import FORMAT_VERSION, upgraded_checkpoint

Checkpoint = dict[str, Any]  # as Lightning lays it out


def read_checkpoint(path: Path) -> Checkpoint:
    """In the current format. No code in the file is run."""
    if not path.is_file():
        raise InputError(f"There is no checkpoint file at {path}.")
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.testzip():  # torch.load reads flipped bytes without a word
                raise zipfile.BadZipFile
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
        is_ours = "format_version" in checkpoint and "state_dict" in checkpoint
    except Exception as error:
        raise InputError(f"{path} is damaged, or is not a checkpoint.") from error
    if not is_ours:
        raise InputError(f"{path} was not written by gwl-lab.")
    require_known_format(checkpoint, str(path), FORMAT_VERSION)
    try:
        checkpoint = upgraded_checkpoint(checkpoint)
        is_whole = "target" in checkpoint["hyper_parameters"]["model"]
    except (LookupError, TypeError, AttributeError):
        is_whole = False
    if not is_whole:
        raise InputError(f"{path} is damaged: it does not say which network it holds.")
    return checkpoint


def read_fit(path: Path) -> Checkpoint:
    """The checkpoint of a fit of energies."""
    checkpoint = read_checkpoint(path)
    if "reference" not in checkpoint["hyper_parameters"]:
        raise InputError(
            f"{path} classifies a pair, and is no potential. Fit one with data=labelled."
        )
    return checkpoint


def stored_model(
    checkpoint: Checkpoint, path: Path, target: Any = None, key: str = "model.target"
) -> ModelConfig:
    """The checkpoint's network, if that is one of ours or the user has named it.

    Args:
        checkpoint: From `read_checkpoint`.
        path: Its file, for the message.
        target: The network's class as the user names it, which takes the place of the stored one.
        key: Under which the command line takes `target`.
    """
    section = checkpoint["hyper_parameters"]["model"]
    if target is not None:
        return ModelConfig.read(section | {"target": target})
    stored = section["target"]
    if not is_built_in("model", stored):
        raise unnamed_code(path, f"{as_words({key: stored})} (in Python, target={stored!r})")
    return ModelConfig.read(section)


def require_same_data(checkpoint: Checkpoint, fingerprint: list[float]) -> None:
    """An older checkpoint may have fewer numbers, and NaN for those that no longer compare."""
    saved = checkpoint["pair"]
    if not (np.isclose(fingerprint[: len(saved)], saved, rtol=1e-9) | np.isnan(saved)).all():
        message = (
            "The structures have changed since the checkpoint was written, or their labels have."
        )
        if "reference" in checkpoint["hyper_parameters"]:
            message += " To go on with other frames, write init_from= in place of ckpt_path=."
        raise InputError(message)
