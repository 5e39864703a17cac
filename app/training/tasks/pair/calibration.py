"""Keeping the head's evaluation statistics in step with the weights."""

import warnings
from typing import Any

from lightning import Callback, Trainer
from torch_geometric.data import Batch

from app.config.schema import RunConfig
from app.config.trust import is_built_in
from app.errors import InputError
from app.families.building import make_pair
from app.subjects.checkpoints import Checkpoint, require_same_data
from app.training.precision import weights_dtype
from app.training.tasks.pair.data import PairDataModule


class Calibrate(Callback):
    """Renews the head's statistics before each evaluation and each checkpoint.

    With other data than a `PairDataModule`, those of the last training batch stay.
    """

    def on_validation_start(self, trainer: Trainer, pl_module: Any) -> None:
        _calibrate(trainer, pl_module)

    def on_test_start(self, trainer: Trainer, pl_module: Any) -> None:
        _calibrate(trainer, pl_module)

    def on_save_checkpoint(self, trainer: Trainer, pl_module: Any, checkpoint: Checkpoint) -> None:
        _calibrate(trainer, pl_module)
        checkpoint["state_dict"] |= pl_module.head.state_dict(prefix="head.")

    def on_train_batch_end(self, trainer: Trainer, pl_module: Any, *_: Any) -> None:
        # Lightning does not tell callbacks of a checkpoint that holds weights alone.
        savers = trainer.checkpoint_callbacks
        if any(getattr(saver, "save_weights_only", False) for saver in savers):
            _calibrate(trainer, pl_module)


def saved_calibration_batch(checkpoint: Checkpoint) -> Batch | None:
    """The graphs from which a checkpoint's run took its statistics, which format 1 did not store.

    They follow from the run's config and its structures. If those cannot be had, it returns None.
    """
    if "config" not in checkpoint:
        return None
    config = RunConfig.read(checkpoint["config"])
    try:
        if not is_built_in("data", config.data.target):
            raise InputError("They follow from a pair whose code is not built in.")
        pair = make_pair(config.data)
        require_same_data(checkpoint, pair.fingerprint())
    except InputError as error:
        warnings.warn(f"The weights are loaded without their statistics. {error}", stacklevel=3)
        return None
    training = config.training
    dtype = weights_dtype(training.precision)
    data = PairDataModule(pair, training.seed, training.recipe.batch_size, dtype)
    return data.calibration_batch()


def _calibrate(trainer: Trainer, classifier: Any) -> None:
    data = getattr(trainer, "datamodule", None)
    if isinstance(data, PairDataModule):
        classifier.calibrate(data.calibration_batch())
