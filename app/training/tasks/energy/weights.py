"""Which weights a fit scores and keeps: the moving average, as it was at its best validation."""

from copy import deepcopy
from math import inf
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from torch import Tensor

from app.subjects.checkpoints import Checkpoint
from app.training.quiet import say

State = dict[str, Any]  # as a module's `state_dict`


class MovingAverage(Callback):
    """average ← d · average + (1 − d) · weights, after each step. Validation sees the average.

    Lightning's `WeightAveraging` is not used, as it misses a resumed run that has no step left,
    and copies the module before that is on its device.

    Args:
        decay: The largest d. After n steps d is at most (1 + n) / (10 + n), or a short fit would
            be scored on its first weights.
    """

    def __init__(self, decay: float) -> None:
        self.decay = decay
        self.steps = 0
        self.average: dict[str, Tensor] = {}  # by the parameter's name; empty outside a fit
        self.training_state: State = {}  # set aside during a validation

    def state(self, module: LightningModule) -> State:
        """The module's state, with the average in place of its parameters."""
        return module.state_dict() | self.average

    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.average = {
            name: self.average.get(name, weight).detach().to(weight.device, copy=True)
            for name, weight in pl_module.named_parameters(remove_duplicate=False)
        }

    @torch.no_grad()
    def on_train_batch_end(self, trainer: Trainer, pl_module: LightningModule, *_: Any) -> None:
        if trainer.global_step == self.steps:  # gradients are still being accumulated
            return
        decay = min(self.decay, (1 + self.steps) / (10 + self.steps)) if self.steps else 0
        for name, weight in pl_module.named_parameters(remove_duplicate=False):
            self.average[name].lerp_(weight, 1 - decay)
        self.steps = trainer.global_step

    def on_validation_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.training_state = deepcopy(pl_module.state_dict())
        pl_module.load_state_dict(self.state(pl_module))

    def on_validation_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        pl_module.load_state_dict(self.training_state)

    def on_save_checkpoint(
        self, trainer: Trainer, pl_module: LightningModule, checkpoint: Checkpoint
    ) -> None:
        """Under the keys of Lightning's `WeightAveraging`, since `state_dict` is for predicting."""
        checkpoint["current_model_state"] = pl_module.state_dict()
        checkpoint["averaging_state"] = {"n_averaged": torch.tensor(self.steps)}
        checkpoint["average"] = self.average

    def on_load_checkpoint(
        self, trainer: Trainer, pl_module: LightningModule, checkpoint: Checkpoint
    ) -> None:
        self.average = checkpoint.get("average") or checkpoint["state_dict"]
        self.steps = int(checkpoint["averaging_state"]["n_averaged"])
        pl_module.load_state_dict(checkpoint["current_model_state"])


class Patience(Callback):
    """Remembers the average with the lowest `val_loss`, stops without gain, and ends on the best.

    It is no `EarlyStopping`, since Lightning would then let it replace the user's.

    Args:
        average: The fit's moving average.
        patience: The number of validations in a row without gain, after which the fit stops.
    """

    def __init__(self, average: MovingAverage, patience: int) -> None:
        self.average = average
        self.patience = patience
        self.wait_count = 0
        self.best_score = inf
        self.best_state: State = {}

    @property
    def state_key(self) -> str:
        return self._generate_state_key(monitor="val_loss", mode="min")

    def kept_state(self, module: LightningModule) -> State:
        """While the last validation was a gain, any steps since then count too."""
        if self.wait_count and self.best_state:
            return self.best_state
        return self.average.state(module)

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.sanity_checking:
            return
        loss = float(trainer.callback_metrics["val_loss"])  # the same in every process
        if loss < self.best_score:
            self.best_score = loss
            self.best_state = deepcopy(self.average.state(pl_module))
            self.wait_count = 0
        else:
            self.wait_count += 1
        if self.wait_count >= self.patience:
            trainer.should_stop = True

    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self.wait_count >= self.patience:
            trainer.should_stop = True
            say(
                f"The fit has ended, after {self.wait_count} validations without gain. To go on, "
                "raise recipe.patience."
            )

    def on_fit_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Unlike `on_train_end`, this is also called when a resumed fit has no step left."""
        pl_module.load_state_dict(self.kept_state(pl_module))
        self.average.average = {}

    def state_dict(self) -> State:
        return {
            "wait_count": self.wait_count,
            "best_score": torch.tensor(self.best_score, dtype=torch.float64),
            "best_state": self.best_state,
        }

    def load_state_dict(self, state_dict: State) -> None:
        self.wait_count = state_dict["wait_count"]
        self.best_score = float(state_dict["best_score"])
        self.best_state = state_dict.get("best_state", {})
