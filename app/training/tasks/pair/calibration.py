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
    """Before each evaluation and checkpoint. With other data, the last batch's statistics stay."""

    def on_validation_start(self, trainer: Trainer, pl_module: Any) -> None:
        data = getattr(trainer, "datamodule", None)
        if isinstance(data, PairDataModule):
            pl_module.calibrate(data.calibration_batch())

    on_test_start = on_validation_start

    def on_save_checkpoint(self, trainer: Trainer, pl_module: Any, checkpoint: Checkpoint) -> None:
        self.on_validation_start(trainer, pl_module)
        checkpoint["state_dict"] |= pl_module.head.state_dict(prefix="head.")

    def on_train_batch_end(self, trainer: Trainer, pl_module: Any, *_: Any) -> None:
        # Lightning does not tell callbacks of a checkpoint that holds weights alone.
        if any(getattr(one, "save_weights_only", False) for one in trainer.checkpoint_callbacks):
            self.on_validation_start(trainer, pl_module)


def saved_calibration_batch(checkpoint: Checkpoint) -> Batch | None:
    """Format 1 stored no statistics, but they follow from the run's config and its structures."""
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
    return PairDataModule(
        pair, training.seed, training.recipe.batch_size, dtype
    ).calibration_batch()
