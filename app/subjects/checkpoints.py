"""Reading a checkpoint, whichever release wrote it."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from app.config.schema import ModelConfig
from app.config.trust import as_words, is_built_in, unnamed_code
from app.errors import InputError
from app.stored import require_known_format
from app.subjects.migration import FORMAT_VERSION, upgraded_checkpoint

# A checkpoint is Lightning's dict, with `state_dict`, `hyper_parameters` and so on. We add:
#   format_version  which layout it has; `migration.py` upgrades the earlier ones
#   task            what it was trained on: "pair" or "energy"
#   config          the run's whole config, as plain values
#   pair            the fingerprint of the run's data, whatever the task
#   stopped_early   whether a callback has ended the run
# One that holds weights alone, or that a user's own Trainer wrote, lacks the last three.
Checkpoint = dict[str, Any]

FINGERPRINT_TOLERANCE = 1e-9  # relative; its sums round differently on another machine


def read_checkpoint(path: Path) -> Checkpoint:
    """Read a checkpoint onto the CPU and upgrade it to today's format. No code in it is run.

    Raises:
        InputError: If the file is missing, damaged, not ours, or from a later release.
    """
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
        names_its_network = "target" in checkpoint["hyper_parameters"]["model"]
    except (LookupError, TypeError, AttributeError):
        names_its_network = False
    if not names_its_network:
        raise InputError(f"{path} is damaged: it does not say which network it holds.")
    if "task" not in checkpoint:
        raise InputError(f"{path} is damaged: it does not say which task it was trained on.")
    return checkpoint


def read_fit(path: Path) -> Checkpoint:
    """Read the checkpoint of a fit of energies, and refuse that of any other task."""
    checkpoint = read_checkpoint(path)
    if checkpoint["task"] == "energy":
        return checkpoint
    purpose = f"is for the task {checkpoint['task']!r}"
    if checkpoint["task"] == "pair":
        purpose = "classifies a pair"
    raise InputError(f"{path} {purpose}, and is no potential. Fit one with data=labelled.")


def stored_model(
    checkpoint: Checkpoint, path: Path, target: Any = None, key: str = "model.target"
) -> ModelConfig:
    """The config of the checkpoint's network, if that is built in or the user has named it.

    Args:
        checkpoint: From `read_checkpoint`.
        path: Its file, for the message.
        target: The network's class as the user names it, which takes the place of the stored one.
        key: Under which the command line takes `target`.

    Raises:
        InputError: If the checkpoint names code that is not built in, and there is no `target`.
    """
    section = checkpoint["hyper_parameters"]["model"]
    if target is not None:
        return ModelConfig.read(section | {"target": target})
    stored_target = section["target"]
    if not is_built_in("model", stored_target):
        override = as_words({key: stored_target})
        raise unnamed_code(path, f"{override} (in Python, target={stored_target!r})")
    return ModelConfig.read(section)


def network_weights(checkpoint: Checkpoint) -> dict[str, Tensor]:
    """The weights of the network alone, without the task's head, under the network's own names."""
    prefix = "network."
    if checkpoint["task"] == "energy":
        prefix = "potential.network."
    weights = {}
    for name, tensor in checkpoint["state_dict"].items():
        if name.startswith(prefix):
            weights[name.removeprefix(prefix)] = tensor
    return weights


def require_same_data(checkpoint: Checkpoint, fingerprint: list[float]) -> None:
    """Raise an `InputError` unless the data are those on which the checkpoint was trained.

    Args:
        checkpoint: Of a whole run. An older one may have a shorter fingerprint, with NaN for the
            numbers that no longer compare.
        fingerprint: Sums over the structures and labels as they are now.
    """
    saved = checkpoint["pair"]
    agrees = np.isclose(fingerprint[: len(saved)], saved, rtol=FINGERPRINT_TOLERANCE)
    if (agrees | np.isnan(saved)).all():
        return
    message = "The structures have changed since the checkpoint was written, or their labels have."
    if checkpoint["task"] == "energy":
        message += " To go on with other frames, write init_from= in place of ckpt_path=."
    raise InputError(message)
