"""The LightningModule: a network and a linear head that learn which graph is which."""

from collections.abc import Sequence
from typing import Any

import torch
from lightning import LightningModule
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits
from torch_geometric.data import Batch
from torchmetrics.classification import BinaryAccuracy

from app.config import Config
from app.errors import Diverged
from app.models.blame import blaming
from app.models.building import build_network, declared_bound, embed
from app.models.loading import load_target
from app.models.stacking import ensemble
from app.storage import FORMAT_VERSION
from app.training.data import PairDataModule, Share
from app.training.head import Head
from app.training.quiet import silence_libraries


class PairClassifier(LightningModule):
    """Trains one fresh network a seed. They share the batches and nothing else."""

    def __init__(self, config: Config, data: PairDataModule, seeds: Sequence[int]) -> None:
        super().__init__()
        self.save_hyperparameters({"config": config}, logger=False)
        self.config, self.data = config, data
        model, oriented = config["model"], data.pair.oriented
        networks = [build_network(model, seed, data.dtype, oriented) for seed in seeds]
        self.bound = declared_bound(networks[0], model, oriented)
        self.network_class = type(networks[0])
        with torch.no_grad():  # finds the width, and a broken model before training starts
            width = embed(networks[0].eval(), data.calibration_batch()).shape[1]
        self.networks = ensemble([network.train() for network in networks])
        self.head = Head(len(seeds), width, config["recipe"]["standardise"]).to(data.dtype)
        self.accuracies = nn.ModuleList(BinaryAccuracy(validate_args=False) for _ in seeds)

    def __reduce__(self) -> tuple[Any, ...]:
        return _in_a_fresh_process, (self.config["model"]["target"],), self.__getstate__()

    def forward(self, graphs: Batch) -> Tensor:
        return self.head(self._embed(graphs))

    def configure_optimizers(self) -> torch.optim.Optimizer:
        # A constant rate, so that a resumed run with more epochs is the same as an unbroken one.
        weights = [weight for weight in self.parameters() if weight.requires_grad]
        fused = not self.trainer.gradient_clip_val and self.device.type == "cpu"
        return torch.optim.Adam(weights, lr=self.config["recipe"]["lr"], fused=fused or None)

    def on_train_batch_start(self, batch: Share, batch_idx: int) -> None:
        # For a user's dropout: its random numbers then need no place in the checkpoint.
        torch.manual_seed(hash((self.data.seed, self.current_epoch, batch_idx, self.global_rank)))

    def training_step(self, share: Share) -> Tensor:
        logits = self.head(self._whole_batch(self._embed(share.graphs), share))
        targets = share.labels.to(logits).expand_as(logits)
        losses = binary_cross_entropy_with_logits(logits, targets, reduction="none").mean(dim=1)
        self._require_finite(losses, "loss")
        if self.logger is not None:
            self.log("loss", losses.mean(), prog_bar=True, batch_size=len(share.labels))
        if self.trainer.world_size == 1:
            return losses.sum()
        # DDP waits for a gradient on every weight, also one that the output does not use.
        return losses.sum() + 0 * sum(weight.sum() for weight in self.parameters())

    def backward(self, loss: Tensor, *args: Any, **kwargs: Any) -> None:
        with blaming(self.network_class, "failed in the backward pass"):
            super().backward(loss, *args, **kwargs)

    def on_validation_epoch_start(self) -> None:
        with self.trainer.precision_plugin.forward_context():
            self.head.calibrate(self._embed(self.data.calibration_batch().to(self.device)))

    def validation_step(self, share: Share) -> None:
        logits = self(share.graphs)
        self._require_finite(logits, "output")
        for accuracy, predictions in zip(self.accuracies, logits > 0, strict=True):
            accuracy.update(predictions.long(), share.labels[share.rows])  # type: ignore[operator]

    def on_validation_epoch_end(self) -> None:
        self.log("accuracy", torch.stack(self._collect()).mean(), prog_bar=True, sync_dist=True)

    on_test_epoch_start = on_validation_epoch_start
    test_step = validation_step

    def on_test_epoch_end(self) -> None:
        for seed, accuracy in enumerate(self._collect()):
            self.log(f"test_accuracy_{seed}", accuracy, logger=False, sync_dist=True)

    def on_fit_end(self) -> None:
        # As a metric, since ddp_spawn brings back those and not the Trainer's own count.
        self.trainer.callback_metrics["steps"] = torch.tensor(self.global_step)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["format_version"] = FORMAT_VERSION
        checkpoint["pair"] = self.data.pair.fingerprint()

    def _embed(self, graphs: Batch) -> Tensor:
        return self.networks(graphs).to(self.head.weight.dtype)

    def _whole_batch(self, embedding: Tensor, share: Share) -> Tensor:
        """All devices' embeddings, so that the statistics and the loss are those of one device."""
        devices = self.trainer.world_size
        if devices == 1:
            return embedding
        whole = embedding.new_zeros(len(embedding), len(share.labels), embedding.shape[2])
        fixed = embedding.detach()
        whole = self.trainer.strategy.reduce(
            whole.index_copy(1, share.rows, fixed), reduce_op="sum"
        )
        # DDP averages the devices' gradients, and each holds only its own rows' part.
        return whole.index_copy(1, share.rows, fixed + devices * (embedding - fixed))

    def _collect(self) -> list[Tensor]:
        metrics: list[Any] = list(self.accuracies)
        values = [metric.compute() for metric in metrics]
        for metric in metrics:
            metric.reset()
        return values

    def _require_finite(self, values: Tensor, name: str) -> None:
        # Decided together, so that no process waits for one that has stopped.
        if not self.trainer.strategy.reduce_boolean_decision(bool(values.isfinite().all())):
            raise Diverged(
                f"The {name} is NaN or infinite in epoch {self.current_epoch}. Lower recipe.lr, or "
                "run `gwl audit` on the model to find the graphs that it fails on."
            )


def _in_a_fresh_process(target: Any) -> PairClassifier:
    """ddp_spawn pickles the module, and the user's file must be loaded before its classes are."""
    silence_libraries()
    load_target(target)
    return PairClassifier.__new__(PairClassifier)
