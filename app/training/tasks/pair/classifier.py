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
from app.training.tasks.pair.data import LabelledBatch
from app.training.tasks.pair.head import Head
from app.training.tasks.pair.margin import Margin

# Lightning takes further arguments of the constructor from these, or a function to call on them.
INSTRUCTIONS = ("hparams", "hparams_name", "hparams_type", "module_arguments")
NO_LABEL = -1  # of a row that only pads the share of one process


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
        self.lr = lr
        self.seed = seed
        self.precision = precision
        config = ModelConfig.read(model)
        dtype = weights_dtype(precision)
        self.network: nn.Module = build_network(config, seed, dtype, equivariant)
        self.bound: Bound = declared_bound(self.network, config, equivariant)
        self.network_class = type(self.network)
        self.head = Head(standardise).to(dtype)
        self.accuracy: Metric = BinaryAccuracy(validate_args=False)
        self.margin = Margin()

    def forward(self, graphs: Batch) -> Tensor:
        """The logits, `[graphs]`.

        Args:
            graphs: A PyG batch or one graph, with `z`, `pos` in Å, and `edge_index`.
        """
        embedding = self.embed(completed(graphs, self.head.weight.dtype))
        logits = self.head(embedding)
        if not self.head.is_calibrated:
            raise InputError(
                "The classifier has no evaluation statistics. Train it, or call "
                "classifier.calibrate(graphs) with copies of both graphs."
            )
        return logits

    def embed(self, graphs: Batch) -> Tensor:
        """The embedding `[graphs, width]`, in the run's precision also outside a Trainer."""
        with autocast(self.precision, self.device):
            return embed(self.network, graphs).to(self.head.weight.dtype)

    @torch.no_grad()
    def calibrate(self, graphs: Batch) -> None:
        """Set the head's evaluation statistics from a batch with copies of both graphs."""
        was_training = {module: module.training for module in self.network.modules()}
        self.network.eval()
        batch = completed(graphs, self.head.weight.dtype).to(self.device)
        self.head.calibrate(self.embed(batch))
        for module, mode in was_training.items():
            module.training = mode

    def loss(self, batch: LabelledBatch) -> Tensor:
        """The mean cross-entropy over the graphs of all processes."""
        graphs, labels = batch
        embedding, labels = self._whole_batch(self.embed(graphs), labels)
        loss = _cross_entropy(self.head(embedding), labels)
        self.require_finite(loss, "loss")
        return loss

    def training_step(self, batch: LabelledBatch) -> Tensor:
        _, labels = batch
        loss = self.loss(batch)
        self.log("loss", loss, prog_bar=True, batch_size=len(labels))
        return loss

    def validation_step(self, batch: LabelledBatch) -> None:
        graphs, labels = batch
        embedding = self.embed(graphs)
        logits = self._classify_and_count(embedding, labels)
        self.margin.update(embedding, labels)
        self.log("accuracy", self.accuracy, prog_bar=True)
        self.log("margin", self.margin)
        self.log("val_loss", _cross_entropy(logits, labels), batch_size=len(labels), sync_dist=True)

    def test_step(self, batch: LabelledBatch) -> None:
        graphs, labels = batch
        self._classify_and_count(self.embed(graphs), labels)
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
        """Load a classifier of any format version. Call `.eval()` on the result to predict.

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
        if not classifier.head.is_calibrated:
            graphs = saved_calibration_batch(checkpoint)
            if graphs is not None:
                classifier.calibrate(graphs)
        return classifier

    def _classify_and_count(self, embedding: Tensor, labels: Tensor) -> Tensor:
        """Return the logits, and add their hits and misses to the accuracy."""
        logits = self.head(embedding)
        self.require_finite(logits, "output")
        self.accuracy.update((logits > 0).long(), labels)
        return logits

    def _whole_batch(self, embedding: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """The graphs of all processes in their order, so that several give the result of one."""
        if self.trainer.world_size == 1:
            return embedding, labels

        # all_gather wants equal shapes, so the smaller shares are padded.
        share_sizes: Any = self.all_gather(torch.tensor(len(labels)))
        missing = int(share_sizes.max()) - len(labels)
        embedding = pad(embedding, (0, 0, 0, missing))
        labels = pad(labels, (0, missing), value=NO_LABEL)
        gathered: Any = self.all_gather((embedding, labels), sync_grads=True)
        embedding, labels = gathered  # each is [processes, share, …]

        # The graphs were dealt to the processes in turn.
        embedding = embedding.transpose(0, 1).flatten(0, 1)
        labels = labels.transpose(0, 1).flatten(0, 1)
        is_real = labels != NO_LABEL
        return embedding[is_real], labels[is_real]


def _for_lightning(checkpoint: checkpoints.Checkpoint) -> io.BytesIO:
    """A file of the checkpoint, without the entries that make Lightning import or call code."""
    entries = {key: value for key, value in checkpoint.items() if key not in INSTRUCTIONS}
    entries["hyper_parameters"] = {}
    for key, value in checkpoint["hyper_parameters"].items():
        if not key.startswith("_"):  # such as _instantiator
            entries["hyper_parameters"][key] = value
    file = io.BytesIO()
    torch.save(entries, file)
    file.seek(0)
    return file


def _cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    """The mean over the graphs, which is the last dimension, summed over any others."""
    targets = labels.to(logits).expand_as(logits)
    losses = binary_cross_entropy_with_logits(logits, targets, reduction="none")
    return losses.mean(dim=-1).sum()
