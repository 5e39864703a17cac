"""Writing checkpoints that survive a kill, and that hold all that resuming needs."""

import io
import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.plugins import TorchCheckpointIO

from app.config.schema import RunConfig
from app.stored import write_bytes
from app.subjects.checkpoints import Checkpoint
from app.subjects.migration import upgraded_checkpoint

PAUSE = 1.0  # seconds


class CheckpointIO(TorchCheckpointIO):
    def save_checkpoint(
        self, checkpoint: Checkpoint, path: Any, storage_options: Any = None
    ) -> None:
        content = io.BytesIO()  # torch would report a full disk as a fault of its own
        torch.save(checkpoint, content)
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        write_bytes(Path(path), content.getvalue())

    def load_checkpoint(self, path: Any, *_: Any, **__: Any) -> Checkpoint:
        return upgraded_checkpoint(torch.load(path, map_location="cpu", weights_only=True))


class RunRecord(Callback):
    """Adds to each checkpoint what resuming needs besides Lightning's own state."""

    def __init__(self, config: RunConfig, fingerprint: list[float]) -> None:
        self.config, self.fingerprint = config.composed, fingerprint

    def on_save_checkpoint(self, trainer: Trainer, pl_module: Any, checkpoint: Checkpoint) -> None:
        checkpoint["config"] = self.config
        checkpoint["pair"] = self.fingerprint
        checkpoint["stopped_early"] = bool(trainer.should_stop)

    def on_fit_end(self, trainer: Trainer, pl_module: Any) -> None:
        # As a metric, since ddp_spawn brings back those and not the Trainer's own count.
        trainer.callback_metrics["steps"] = torch.tensor(trainer.global_step)


class LastCheckpoint(ModelCheckpoint):
    """Replaces one file at the end of an epoch, beside any ModelCheckpoint of the user's.

    Saving takes longer than a small step, so epochs within `PAUSE` of the last save are passed
    over, unless the run ends there. Several processes would have to agree on that, and always save.
    """

    def __init__(self, folder: Path, is_stopping: Callable[[], bool]) -> None:
        self.is_stopping, self.saved_at = is_stopping, -math.inf
        self.is_saving = False
        path = last_checkpoint(folder)
        super().__init__(
            path.parent, path.stem, enable_version_counter=False, save_on_train_epoch_end=True
        )

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        is_last = (
            trainer.current_epoch + 1 == trainer.max_epochs
            or trainer.global_step == trainer.max_steps
        )
        is_due = time.monotonic() > self.saved_at + PAUSE or trainer.world_size > 1
        if is_due or is_last or trainer.should_stop or self.is_stopping():
            self.is_saving = True
            super().on_train_epoch_end(trainer, pl_module)
            self.is_saving = False
            self.saved_at = time.monotonic()


def is_saving_last(trainer: Trainer) -> bool:
    """Whether the checkpoint that is being made is the run's `last.ckpt`."""
    savers = trainer.checkpoint_callbacks
    return any(isinstance(saver, LastCheckpoint) and saver.is_saving for saver in savers)


def last_checkpoint(folder: Path) -> Path:
    return folder / "checkpoints" / "last.ckpt"
