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
from app.training.loader import ResumableLoader

PAUSE = 1.0  # seconds; the least between two saves at the end of an epoch
PAUSE_IN_AN_EPOCH = 60.0  # seconds; the most that a kill costs, however long an epoch takes


class CheckpointIO(TorchCheckpointIO):
    """Writes a checkpoint whole or not at all, and upgrades one as Lightning reads it."""

    def save_checkpoint(
        self, checkpoint: Checkpoint, path: Any, storage_options: Any = None
    ) -> None:
        content = io.BytesIO()  # torch would report a full disk as a fault of its own
        torch.save(checkpoint, content)
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        write_bytes(Path(path), content.getvalue())

    def load_checkpoint(self, path: Any, *_: Any, **__: Any) -> Checkpoint:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
        return upgraded_checkpoint(checkpoint)


class RunRecord(Callback):
    """Adds to each checkpoint what resuming needs besides Lightning's own state.

    Args:
        config: The run's config.
        fingerprint: That of the task's data.
    """

    def __init__(self, config: RunConfig, fingerprint: list[float]) -> None:
        self.config = config.composed
        self.fingerprint = fingerprint

    def on_save_checkpoint(self, trainer: Trainer, pl_module: Any, checkpoint: Checkpoint) -> None:
        checkpoint["config"] = self.config
        checkpoint["pair"] = self.fingerprint
        checkpoint["stopped_early"] = bool(trainer.should_stop)

    def on_fit_end(self, trainer: Trainer, pl_module: Any) -> None:
        # As a metric, since ddp_spawn brings back those and not the Trainer's own count.
        trainer.callback_metrics["steps"] = torch.tensor(trainer.global_step)


class LastCheckpoint(ModelCheckpoint):
    """Replaces one file as the run goes on, beside any ModelCheckpoint of the user's.

    Saving takes longer than a small step, so epochs within `PAUSE` of the last save are passed
    over, unless the run ends there. A long epoch is also saved on its way.

    Args:
        folder: The run's folder.
        is_stopping: Whether all processes have agreed to stop after this step.
    """

    def __init__(self, folder: Path, is_stopping: Callable[[], bool]) -> None:
        self.is_stopping = is_stopping
        self.is_saving = False
        self.saved_at = -math.inf
        self.epoch_began_at = math.inf
        path = last_checkpoint(folder)
        super().__init__(
            dirpath=path.parent,
            filename=path.stem,
            enable_version_counter=False,
            save_on_train_epoch_end=True,
        )

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.epoch_began_at = time.monotonic()

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        if not _can_resume_after(trainer, batches=batch_idx + 1):
            return
        is_last = trainer.global_step == trainer.max_steps or self.is_stopping()
        waiting_since = max(self.saved_at, self.epoch_began_at)
        is_due = time.monotonic() > waiting_since + PAUSE_IN_AN_EPOCH
        self._save_if(trainer, is_last or is_due)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if isinstance(trainer.train_dataloader, ResumableLoader):
            trainer.train_dataloader.batches_done = 0  # also where the epoch was cut short
        is_last = (
            trainer.current_epoch + 1 == trainer.max_epochs
            or trainer.global_step == trainer.max_steps
            or trainer.should_stop
            or self.is_stopping()
        )
        is_due = time.monotonic() > self.saved_at + PAUSE
        self._save_if(trainer, is_last or is_due)
        self.epoch_began_at = time.monotonic()

    def _save_if(self, trainer: Trainer, is_due: bool) -> None:
        # The processes' clocks differ, and all of them must take part in a save.
        if trainer.strategy.reduce_boolean_decision(is_due, all=False):
            self.is_saving = True
            super().on_train_epoch_end(trainer, trainer.lightning_module)  # at most once a step
            self.is_saving = False
            self.saved_at = time.monotonic()


def _can_resume_after(trainer: Trainer, batches: int) -> bool:
    """Whether a checkpoint after so many batches of an epoch would resume exactly."""
    if not isinstance(trainer.train_dataloader, ResumableLoader):
        return False
    if trainer.is_last_batch or trainer.should_stop:  # the end of the epoch saves
        return False
    is_half_accumulated = batches % trainer.accumulate_grad_batches != 0
    is_about_to_validate = batches % (trainer.val_check_batch or math.inf) == 0
    return not is_half_accumulated and not is_about_to_validate


def is_saving_last(trainer: Trainer) -> bool:
    """Whether the checkpoint that is being made is the run's `last.ckpt`."""
    savers = trainer.checkpoint_callbacks
    return any(isinstance(saver, LastCheckpoint) and saver.is_saving for saver in savers)


def last_checkpoint(folder: Path) -> Path:
    """Where the run in `folder` keeps its latest checkpoint."""
    return folder / "checkpoints" / "last.ckpt"
