"""The LightningModule: a network that learns energies, with forces and stress as gradients."""

from typing import Any

import torch
from lightning import Callback
from lightning.pytorch.callbacks import WeightAveraging
from torch import Tensor, nn
from torchmetrics import MeanAbsoluteError, MeanMetric, MeanSquaredError, MetricCollection

from app.config.schema import Arguments, EnergyRecipe, ModelConfig
from app.errors import InputError
from app.files.keys import QUANTITIES
from app.models.layers.graph import full_precision
from app.subjects.checkpoints import Checkpoint
from app.subjects.energy import EnergyModel
from app.subjects.energy_calibration import Calibration
from app.training.checkpoints import is_saving_last
from app.training.precision import weights_dtype
from app.training.tasks.energy.data import Labelled
from app.training.tasks.energy.optimiser import soap
from app.training.tasks.energy.predicting import Compared, compare
from app.training.tasks.energy.weights import MovingAverage, Patience
from app.training.tasks.module import NetworkModule

WARM_UP = 50  # steps, over which the rate rises
DECAY = 500  # steps, after which it has fallen by √2
MAX_GRADIENT = 1.0


class EnergyRegressor(NetworkModule):
    """No schedule knows `max_epochs`, so a run that is resumed with more equals an unbroken one.

    Args:
        model: A `ModelConfig`, as plain values.
        recipe: Likewise an `EnergyRecipe`.
        quantities: Those that the validation frames (`val`) and the test frames (`test`) have.
        earlier_steps: That another fit has trained these weights for. The schedules go on.
        calibration: The fields of a `Calibration`.
    """

    def __init__(
        self,
        model: Arguments,
        recipe: Arguments,
        quantities: dict[str, list[str]],
        seed: int = 0,
        precision: str = "32-true",
        earlier_steps: int = 0,
        **calibration: Any,
    ) -> None:
        super().__init__()
        self.save_hyperparameters(logger=False)
        self.recipe = EnergyRecipe(**recipe)
        self.seed = seed
        self.precision = precision
        self.earlier_steps = earlier_steps
        self.potential = EnergyModel(
            ModelConfig.read(model), Calibration(**calibration), seed, weights_dtype(precision)
        )
        self.network_class = type(self.potential.network)
        self.val_loss = MeanMetric()
        self.average = MovingAverage(self.recipe.average, self.recipe.pull)
        self.patience = Patience(self.average, self.recipe.patience)
        self.errors = nn.ModuleDict(
            {
                f"{stage}_{name}": MetricCollection(
                    {"rmse": MeanSquaredError(squared=False), "mae": MeanAbsoluteError()},
                    prefix=f"{stage}_{name}_",
                    compute_groups=False,
                )
                for stage, names in quantities.items()
                for name in names
            }
        )

    def compared(self, batch: Labelled) -> Compared:
        """Mixed precision is for training alone, so that a score is the same on any device.

        A label of weight 0 is only scored.
        """
        if self.training:
            recipe = self.recipe
            return compare(
                self.potential, batch, recipe.forces_weight > 0, recipe.stress_weight > 0
            )
        with full_precision(batch.energy):
            return compare(self.potential, batch, forces=True, stress=True)

    def losses(self, batch: Labelled, compared: Compared) -> Tensor:
        """Of each frame: (w_E ΔE² + w_F Σ ΔF² / 3 + w_σ V² Σ Δσ² / 9N) / (N scale²), on N atoms."""
        atoms = batch.graphs.ptr.diff()
        misses = {}
        for name, (predicted, label) in compared.items():
            misses[name] = (predicted - label).masked_fill(label.isnan(), 0)

        total = self._energy_weight(compared) * misses["energy"].square()
        if "forces" in misses:
            of_atoms = self.recipe.forces_weight * misses["forces"].square().mean(dim=1)
            total = total.index_add(0, batch.graphs.batch, of_atoms)
        if "stress" in misses:
            of_stress = self.recipe.stress_weight * misses["stress"].flatten(1).square().mean(dim=1)
            total = total + of_stress * batch.volume**2 / atoms
        return total / atoms / self.potential.calibration.scale**2

    def training_step(self, batch: Labelled) -> Tensor:
        loss = batch.weight * self.losses(batch, self.compared(batch)).sum()
        self.require_finite(loss, "loss")
        self.log("loss", loss, prog_bar=True, batch_size=len(batch.energy), sync_dist=True)
        return loss

    def validation_step(self, batch: Labelled) -> None:
        losses = self.losses(batch, self._scored(batch, "val"))
        self.val_loss.update(losses, float(batch.weight > 0))
        self.log("val_loss", self.val_loss)

    def test_step(self, batch: Labelled) -> None:
        self._scored(batch, "test")

    def configure_optimizers(self) -> Any:
        if self.recipe.optimizer == "soap":
            optimiser = soap(self, self.recipe.lr)
        else:
            optimiser = self.adam(self.recipe.lr)
        schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, self._share_of_the_rate)
        return [optimiser], [{"scheduler": schedule, "interval": "step"}]

    def configure_callbacks(self) -> list[Callback]:
        if any(isinstance(callback, WeightAveraging) for callback in self.trainer.callbacks):  # type: ignore[attr-defined]
            raise InputError("A fit averages its weights already. Set recipe.average instead.")
        return [self.average, self.patience]

    def on_save_checkpoint(self, checkpoint: Checkpoint) -> None:
        """`last.ckpt` predicts as the result says. A user's checkpoint is of its own moment."""
        super().on_save_checkpoint(checkpoint)
        if is_saving_last(self.trainer):
            checkpoint["state_dict"] = self.patience.kept_state(self)
        else:
            checkpoint["state_dict"] = self.average.state(self)

    def backward(self, loss: Tensor, *args: Any, **kwargs: Any) -> None:
        """By the weights alone, as the positions would get a second derivative too."""
        weights = [weight for weight in self.parameters() if weight.requires_grad]
        super().backward(loss, *args, inputs=weights, **kwargs)

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        super().on_before_optimizer_step(optimizer)
        if self.trainer.gradient_clip_val is None:
            nn.utils.clip_grad_norm_(self.parameters(), MAX_GRADIENT)

    def _share_of_the_rate(self, step: int) -> float:
        return min((step + 1) / WARM_UP, 1) / (1 + (self.earlier_steps + step) / DECAY) ** 0.5

    def _energy_weight(self, compared: Compared) -> float:
        """At first forces teach the surface's shape, which large misses of energy would spoil."""
        recipe = self.recipe
        if not self.training or "forces" not in compared:
            return recipe.energy_weight
        steps = self.earlier_steps + self.global_step + 1
        return recipe.energy_weight * steps / (steps + recipe.energy_delay)

    def _scored(self, batch: Labelled, stage: str) -> Compared:
        compared = self.compared(batch)
        outputs = torch.cat([predicted.flatten() for predicted, _ in compared.values()])
        self.require_finite(outputs, "output")
        nothing = batch.energy[:0]  # every process must log every metric, with or without labels
        for name in QUANTITIES:
            key = f"{stage}_{name}"
            if key in self.errors:
                metrics: Any = self.errors[key]
                predicted, label = compared.get(name, (nothing, nothing))
                is_scored = label.isfinite() & (batch.weight > 0)
                metrics.update(predicted[is_scored], label[is_scored])
                self.log_dict(metrics)
        return compared
