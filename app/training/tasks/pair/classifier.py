"""The LightningModule: a network and a linear head that learn which graph is which."""

import io
from pathlib import Path
from typing import Any, Self

import torch
from lightning import Callback
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, pad
from torch_geometric.data import Batch
from torchmetrics import Metric
from torchmetrics.classification import BinaryAccuracy

from app.config.schema import PRECISIONS, Arguments, ModelConfig
from app.errors import InputError, require_choice
from app.oracle.bound import Bound
from app.subjects import checkpoints
from app.subjects.batching import completed
from app.subjects.building import build_network, declared_bound, embed
from app.training.precision import autocast, weights_dtype
from app.training.tasks.module import NetworkModule
from app.training.tasks.pair.calibration import Calibrate, saved_calibration_batch
from app.training.tasks.pair.data import Labelled
from app.training.tasks.pair.head import Head
from app.training.tasks.pair.margin import Margin

# Lightning takes further arguments of the constructor from these, or a function to call on them.
INSTRUCTIONS = ("hparams", "hparams_name", "hparams_type", "module_arguments")


class PairClassifier(NetworkModule):
    """Maps a PyG batch to one logit a graph: negative for a pair's first graph, else positive.

    Args:
        model: A config's `model` section: `target`, `num_layers` and the network's own arguments.
        lr: Adam's learning rate.
        standardise: Whether to centre and scale the embedding before the linear head.
        seed: For the first weights.
        equivariant: Whether to read the network's tensor features, for pairs whose label is
            their orientation.
        precision: As for Lightning's Trainer.

    >>> from app.families.kchains import kchains
    >>> from app.training.tasks.pair.data import PairDataModule
    >>> classifier = PairClassifier({"target": "app.models.tfn:TFN", "num_layers": 3})
    >>> classifier(PairDataModule(kchains(4)).calibration_batch()).shape
    torch.Size([8])
    """

    def __init__(
        self,
        model: Arguments,
        lr: float = 1e-3,
        standardise: bool = True,
        seed: int = 0,
        equivariant: bool = False,
        precision: str = "32-true",
    ) -> None:
        super().__init__()
        self.save_hyperparameters(logger=False)
        require_choice("precision", precision, dict.fromkeys(PRECISIONS.values()))
        self.lr, self.seed, self.precision = lr, seed, precision
        config, dtype = ModelConfig.read(model), weights_dtype(precision)
        self.network: nn.Module = build_network(config, seed, dtype, equivariant)
        self.bound: Bound = declared_bound(self.network, config, equivariant)
        self.network_class = type(self.network)
        self.head = Head(standardise).to(dtype)
        self.accuracy: Metric = BinaryAccuracy(validate_args=False)
        self.margin = Margin()

    def forward(self, graphs: Batch) -> Tensor:
        embedding = self.embed(completed(graphs, self.head.weight.dtype))
        logits = self.head(embedding)
        if not self.head.is_calibrated:
            raise InputError(
                "The classifier has no evaluation statistics. Train it, or call "
                "classifier.calibrate(graphs) with copies of both graphs."
            )
        return logits

    def embed(self, graphs: Batch) -> Tensor:
        """`[graphs, width]`, in the run's precision also outside a Trainer."""
        with autocast(self.precision, self.device):
            return embed(self.network, graphs).to(self.head.weight.dtype)

    @torch.no_grad()
    def calibrate(self, graphs: Batch) -> None:
        """Take the evaluation statistics from these graphs."""
        modes = {module: module.training for module in self.network.modules()}
        self.network.eval()
        self.head.calibrate(self.embed(completed(graphs, self.head.weight.dtype).to(self.device)))
        for module, mode in modes.items():
            module.training = mode

    def loss(self, batch: Labelled) -> Tensor:
        graphs, labels = batch
        embedding, labels = self._whole_batch(self.embed(graphs), labels)
        loss = _cross_entropy(self.head(embedding), labels)
        self.require_finite(loss, "loss")
        return loss

    def training_step(self, batch: Labelled) -> Tensor:
        loss = self.loss(batch)
        self.log("loss", loss, prog_bar=True, batch_size=len(batch[1]))
        return loss

    def validation_step(self, batch: Labelled) -> None:
        graphs, labels = batch
        embedding = self.embed(graphs)
        logits = self._scored(embedding, labels)
        self.margin.update(embedding, labels)
        self.log("accuracy", self.accuracy, prog_bar=True)
        self.log("margin", self.margin)
        self.log("val_loss", _cross_entropy(logits, labels), batch_size=len(labels), sync_dist=True)

    def test_step(self, batch: Labelled) -> None:
        graphs, labels = batch
        self._scored(self.embed(graphs), labels)
        self.log("test_accuracy", self.accuracy)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        # A constant rate, so that a resumed run with more epochs is the same as an unbroken one.
        return self.adam(self.lr)

    def configure_callbacks(self) -> Callback:
        return Calibrate()

    @classmethod
    def load_from_checkpoint(  # type: ignore[override]
        cls,
        checkpoint_path: str | Path,
        *args: Any,
        target: str | type | None = None,
        **kwargs: Any,
    ) -> Self:
        """As in Lightning, for every format version. Call `.eval()` on the result to predict.

        Args:
            checkpoint_path: A checkpoint of a run on a pair.
            *args: As for Lightning's method.
            target: For a network that is not built in, its class or `"my_net.py:MyNet"`. A
                checkpoint cannot run such code by itself.
            **kwargs: As for Lightning's method.
        """
        path = Path(checkpoint_path)
        checkpoint = checkpoints.read_checkpoint(path)
        if "model" not in kwargs:
            kwargs["model"] = checkpoints.stored_model(checkpoint, path, target).as_dict()
        classifier = super().load_from_checkpoint(_for_lightning(checkpoint), *args, **kwargs)
        if not classifier.head.is_calibrated and (graphs := saved_calibration_batch(checkpoint)):
            classifier.calibrate(graphs)
        return classifier

    def _scored(self, embedding: Tensor, labels: Tensor) -> Tensor:
        logits = self.head(embedding)
        self.require_finite(logits, "output")
        self.accuracy.update((logits > 0).long(), labels)
        return logits

    def _whole_batch(self, embedding: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """The graphs of all processes in their order, so that several give the result of one."""
        if self.trainer.world_size == 1:
            return embedding, labels
        sizes: Any = self.all_gather(torch.tensor(len(labels)))
        missing = int(sizes.max()) - len(labels)  # all_gather wants equal shapes
        padded = pad(embedding, (0, 0, 0, missing)), pad(labels, (0, missing), value=-1)
        shares: Any = self.all_gather(padded, sync_grads=True)  # each [processes, share, …]
        embedding, labels = (share.transpose(0, 1).flatten(0, 1) for share in shares)
        return embedding[labels >= 0], labels[labels >= 0]


def _for_lightning(checkpoint: checkpoints.Checkpoint) -> io.BytesIO:
    """As a file, without the entries through which Lightning would import or call something."""
    entries = {key: value for key, value in checkpoint.items() if key not in INSTRUCTIONS}
    arguments = checkpoint["hyper_parameters"].items()
    entries["hyper_parameters"] = {key: value for key, value in arguments if key[:1] != "_"}
    file = io.BytesIO()
    torch.save(entries, file)
    file.seek(0)
    return file


def _cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    """The mean over the graphs, which is the last dimension, summed over any others."""
    targets = labels.to(logits).expand_as(logits)
    return binary_cross_entropy_with_logits(logits, targets, reduction="none").mean(dim=-1).sum()
