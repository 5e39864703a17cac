"""Reading a checkpoint, whichever release wrote it."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import torch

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
    return upgraded_checkpoint(checkpoint)


def require_same_data(checkpoint: Checkpoint, fingerprint: list[float]) -> None:
    """An older checkpoint may have fewer numbers, and NaN for those that no longer compare."""
    saved = checkpoint["pair"]
    if not (np.isclose(fingerprint[: len(saved)], saved, rtol=1e-9) | np.isnan(saved)).all():
        raise InputError("The structures have changed since the checkpoint was written.")
