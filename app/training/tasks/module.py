"""What the LightningModules of all tasks share."""

from typing import Any

import torch
from lightning import LightningModule
from torch import Tensor, nn

from app.config.blame import blaming
from app.errors import Diverged
from app.subjects import checkpoints
from app.subjects.building import INTERFACE


class NetworkModule(LightningModule):
    """Wraps one of our networks or a user's, whose faults it reports in plain words."""

    seed: int
    network_class: type

    def adam(self, lr: float) -> torch.optim.Adam:
        weights = [weight for weight in self.parameters() if weight.requires_grad]
        fused = not self.trainer.gradient_clip_val and self.device.type == "cpu"
        return torch.optim.Adam(weights, lr=lr, fused=fused or None)

    def on_train_batch_start(self, batch: Any, batch_idx: int) -> None:
        # For a user's dropout: its random numbers then need no place in the checkpoint.
        seed = hash((self.seed, self.current_epoch, batch_idx, self.global_rank))
        if self.device.type == "cpu":
            torch.default_generator.manual_seed(seed)  # seeding every backend is slow
        else:
            torch.manual_seed(seed)

    def backward(self, loss: Tensor, *args: Any, **kwargs: Any) -> None:
        if self.trainer.world_size > 1:  # DDP waits for a gradient on unused weights too
            loss = loss + 0 * sum(weight.sum() for weight in self.parameters())
        with blaming(self.network_class, "failed in the backward pass", INTERFACE):
            super().backward(loss, *args, **kwargs)

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        if self.loggers:
            gradients = [weight.grad for weight in self.parameters() if weight.grad is not None]
            self.log("grad_norm", nn.utils.get_total_norm(gradients))

    def on_save_checkpoint(self, checkpoint: checkpoints.Checkpoint) -> None:
        checkpoint["format_version"] = checkpoints.FORMAT_VERSION

    def require_finite(self, values: Tensor, name: str) -> None:
        # Decided together, so that no process waits for one that has stopped.
        if not self.trainer.strategy.reduce_boolean_decision(bool(values.isfinite().all())):
            advice = "run `gwl audit` on the model to find the graphs that it fails on"
            if not self.global_step:
                raise Diverged(f"The {name} is NaN or infinite before any training, so {advice}.")
            raise Diverged(
                f"The {name} is NaN or infinite in epoch {self.current_epoch}. Lower recipe.lr, or "
                f"{advice}."
            )
