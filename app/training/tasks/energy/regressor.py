"""The LightningModule: a network that learns energies, with forces and stress as gradients."""

from contextlib import nullcontext
from typing import Any

import torch
from lightning import Callback
from lightning.pytorch.callbacks import WeightAveraging
from torch import Tensor, nn
from torchmetrics import MeanAbsoluteError, MeanMetric, MeanSquaredError, MetricCollection

from app.config.schema import Arguments, EnergyRecipe, ModelConfig
from app.errors import InputError
from app.models.layers.graph import full_precision
from app.subjects.checkpoints import Checkpoint
from app.subjects.energy import EnergyModel
from app.training.checkpoints import is_saving_last
from app.training.precision import weights_dtype
from app.training.tasks.energy.data import Labelled
from app.training.tasks.energy.weights import MovingAverage, Patience
from app.training.tasks.module import NetworkModule

QUANTITIES = ("energy", "forces", "stress")
WARM_UP, DECAY = 50, 500  # steps
MAX_GRADIENT = 1.0

Compared = dict[str, tuple[Tensor, Tensor]]  # by quantity: the prediction, and the label


class EnergyRegressor(NetworkModule):
    """`cutoff`, `scale`, `neighbours` and `reference` are those of the `EnergyModel`."""

    def __init__(
        self,
        model: Arguments,
        recipe: Arguments,
        cutoff: float,
        scale: float,
        neighbours: float,
        reference: dict[int, float],
        quantities: dict[str, list[str]],  # that the validation and the test frames have
        seed: int = 0,
        precision: str = "32-true",
    ) -> None:
        super().__init__()
        self.save_hyperparameters(logger=False)
        self.recipe, self.seed, self.precision = EnergyRecipe(**recipe), seed, precision
        settings = cutoff, scale, neighbours, reference, seed, weights_dtype(precision)
        self.potential = EnergyModel(ModelConfig.read(model), *settings)
        self.network_class, self.val_loss = type(self.potential.network), MeanMetric()
        self.average = MovingAverage(self.recipe.average)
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
        recipe, is_scoring = self.recipe, not self.training
        forces = batch.forces is not None and (is_scoring or recipe.forces_weight > 0)
        stress = batch.stress is not None and (is_scoring or recipe.stress_weight > 0)
        with full_precision(batch.energy) if is_scoring else nullcontext():
            found = self.potential(batch.graphs, forces, stress)
        compared = {"energy": (found.energy, batch.energy)}
        if forces and batch.forces is not None:
            compared["forces"] = found.forces, batch.forces
        if stress and batch.stress is not None:
            compared["stress"] = found.virial / batch.volume[:, None, None], batch.stress
        return compared

    def losses(self, batch: Labelled, compared: Compared) -> Tensor:
        """Of each frame: (w_E ΔE² + w_F Σ ΔF² / 3 + w_σ V² Σ Δσ² / 9N) / (N scale²), on N atoms."""
        recipe, atoms = self.recipe, batch.graphs.ptr.diff()
        errors = {name: found - label for name, (found, label) in compared.items()}
        total = recipe.energy_weight * errors["energy"].square()
        if "forces" in errors:
            misses = errors["forces"].masked_fill(compared["forces"][1].isnan(), 0)
            of_atoms = recipe.forces_weight * misses.square().mean(dim=1)
            total = total.index_add(0, batch.graphs.batch, of_atoms)
        if "stress" in errors:
            virial = errors["stress"].masked_fill(compared["stress"][1].isnan(), 0).flatten(1)
            total = total + recipe.stress_weight * virial.square().mean(1) * batch.volume**2 / atoms
        return total / atoms / self.potential.scale**2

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
        # The rate ignores max_epochs, so a run resumed with more is the same as an unbroken one.
        optimiser = self.adam(self.recipe.lr)
        schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, _share_of_the_rate)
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

    def _scored(self, batch: Labelled, stage: str) -> Compared:
        compared = self.compared(batch)
        self.require_finite(
            torch.cat([found.flatten() for found, _ in compared.values()]), "output"
        )
        for name in QUANTITIES:
            if (key := f"{stage}_{name}") in self.errors:
                metrics: Any = self.errors[key]
                found, label = compared.get(name, (batch.energy[:0],) * 2)
                counts = label.isfinite() & (batch.weight > 0)
                metrics.update(found[counts], label[counts])
                self.log_dict(metrics)
        return compared


def _share_of_the_rate(step: int) -> float:
    return min((step + 1) / WARM_UP, 1) / (1 + step / DECAY) ** 0.5
