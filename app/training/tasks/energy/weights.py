"""Which weights a fit scores and keeps: the moving average, as it was at its best validation."""

from copy import deepcopy
from math import inf, nan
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
        pull: Gradients are taken this share of the way from the optimiser's weights to the average.
            That is schedule-free training (Defazio et al. 2024): whenever it stops, the average is
            about as good as if the rate had been planned to fall to zero just then.
    """

    def __init__(self, decay: float, pull: float) -> None:
        self.decay = decay
        self.pull = pull
        self.unpulled: dict[
            str, Tensor
        ] = {}  # the optimiser's weights, while the module has others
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
        self.weights = dict(pl_module.named_parameters())  # the walk takes as long as the update
        self.shared = dict(pl_module.named_parameters(remove_duplicate=False))
        if self.pull:
            self.unpulled = {
                name: self.unpulled.get(name, weight).detach().to(weight.device, copy=True)
                for name, weight in self.weights.items()
            }

    @torch.no_grad()
    def on_before_optimizer_step(
        self, trainer: Trainer, pl_module: LightningModule, *_: Any
    ) -> None:
        for name, unpulled in self.unpulled.items():
            self.weights[name].copy_(unpulled)

    @torch.no_grad()
    def on_train_batch_end(self, trainer: Trainer, pl_module: LightningModule, *_: Any) -> None:
        if trainer.global_step == self.steps:  # gradients are still being accumulated
            return
        decay = min(self.decay, (1 + self.steps) / (10 + self.steps)) if self.steps else 0
        for name, weight in self.shared.items():
            self.average[name].lerp_(weight, 1 - decay)
        for name, unpulled in self.unpulled.items():
            unpulled.copy_(self.weights[name])
            self.weights[name].lerp_(self.average[name], self.pull)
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
        checkpoint["unpulled"] = self.unpulled

    def on_load_checkpoint(
        self, trainer: Trainer, pl_module: LightningModule, checkpoint: Checkpoint
    ) -> None:
        self.average = checkpoint.get("average") or checkpoint["state_dict"]
        self.unpulled = checkpoint.get("unpulled", {})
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
        self.curve: list[list[float]] = []  # rows of a step and the least `val_loss` up to it

    @property
    def state_key(self) -> str:
        return self._generate_state_key(monitor="val_loss", mode="min")

    def kept_state(self, module: LightningModule) -> State:
        """While the last validation was a gain, any steps since then count too."""
        if self.wait_count and self.best_state:
            return self.best_state
        return self.average.state(module)

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        loss = float(trainer.callback_metrics["val_loss"])  # the same in every process
        if trainer.sanity_checking:
            if trainer.ckpt_path is None:
                self.curve = [[0, loss]]
            return
        if loss < self.best_score:
            self.best_score = loss
            self.best_state = deepcopy(self.average.state(pl_module))
            self.wait_count = 0
        else:
            self.wait_count += 1
        self.curve.append([trainer.global_step, self.best_score])
        if self.wait_count >= self.patience:
            trainer.should_stop = True

    def late_gain(self, steps: int) -> float:
        """The share of the validation error that the second half of the `steps` removed, or NaN."""
        if self.wait_count >= self.patience:
            return 0.0
        halfway = [loss for step, loss in self.curve if step <= steps / 2]
        if not halfway or not halfway[-1] or self.best_score == inf:
            return nan
        return 1 - (self.best_score / halfway[-1]) ** 0.5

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
        # As a metric, since ddp_spawn brings back those and not a callback's state.
        trainer.callback_metrics["late_gain"] = torch.tensor(self.late_gain(trainer.global_step))

    def state_dict(self) -> State:
        return {
            "wait_count": self.wait_count,
            "best_score": torch.tensor(self.best_score, dtype=torch.float64),
            "best_state": self.best_state,
            "curve": self.curve,
        }

    def load_state_dict(self, state_dict: State) -> None:
        self.wait_count = state_dict["wait_count"]
        self.best_score = float(state_dict["best_score"])
        self.best_state = state_dict.get("best_state", {})
        self.curve = state_dict.get("curve", [])
