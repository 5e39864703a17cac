"""What the LightningModules of all tasks share."""

from typing import Any, ClassVar

import torch
from lightning import LightningModule
from torch import Tensor, nn

from app.config.blame import blaming
from app.errors import Diverged
from app.subjects.building import INTERFACE
from app.subjects.checkpoints import Checkpoint
from app.subjects.migration import FORMAT_VERSION


class NetworkModule(LightningModule):
    """Wraps one of our networks or a user's, whose faults it reports in plain words.

    A subclass keeps the network as `self.network`, where an audit of its checkpoint finds it. It
    saves `model` and `precision` among its hyperparameters, which a resumed run compares.

    Attributes:
        task: The task that its checkpoints state. It is the name of the folder in which the task's
            module is defined, such as "pair".
        seed: The run's seed. Each subclass sets it.
        network_class: The class that is blamed for a failed backward pass. Each subclass sets it.
    """

    task: ClassVar[str]
    seed: int
    network_class: type

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if not hasattr(cls, "task"):  # a subclass of a task's module keeps that task
            cls.task = cls.__module__.split(".")[-2]  # app.training.tasks.FOLDER.file

    def adam(self, lr: float) -> torch.optim.Adam:
        """Adam with the learning rate `lr`, on all weights that are not frozen."""
        weights = [weight for weight in self.parameters() if weight.requires_grad]
        # The fused step is faster, but Lightning cannot clip its gradients in mixed precision.
        if self.device.type == "cpu" and not self.trainer.gradient_clip_val:
            return torch.optim.Adam(weights, lr=lr, fused=True)
        return torch.optim.Adam(weights, lr=lr)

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

    def on_save_checkpoint(self, checkpoint: Checkpoint) -> None:
        checkpoint["format_version"] = FORMAT_VERSION
        checkpoint["task"] = self.task

    def require_finite(self, values: Tensor, name: str) -> None:
        """Raise `Diverged` in every process if any of them has a NaN or an infinity.

        The processes decide together, so that none waits for one that has stopped.

        Args:
            values: This process's numbers, of any shape.
            name: What they are, for the message, such as "loss".
        """
        is_finite_here = bool(values.isfinite().all())
        if self.trainer.strategy.reduce_boolean_decision(is_finite_here, all=True):
            return
        advice = "run `gwl audit` on the model to find the graphs that it fails on"
        if self.global_step == 0:
            raise Diverged(f"The {name} is NaN or infinite before any training, so {advice}.")
        raise Diverged(
            f"The {name} is NaN or infinite in epoch {self.current_epoch}. Lower recipe.lr, or "
            f"{advice}."
        )
