"""Many seeds in one Trainer, for tables: small networks spend their time in Python."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import Any

import torch
from torch import Tensor, nn
from torch.func import functional_call, stack_module_state, vmap
from torch_geometric.data import Batch
from torchmetrics.classification import MultilabelAccuracy

from app.config.schema import Arguments, ModelConfig
from app.subjects.building import build_network, embed
from app.training.classifier import PairClassifier
from app.training.data import Labelled
from app.training.precision import autocast


class Stacked(nn.Module):
    """Maps a batch to `[seeds, graphs, width]`, in one pass under `vmap`."""

    def __init__(self, networks: Sequence[nn.Module]) -> None:
        super().__init__()
        weights, _ = stack_module_state(list(networks))
        by_shape = defaultdict(list)  # vmap and Adam pay for each tensor, so equal shapes share one
        for name, weight in weights.items():
            by_shape[weight.shape].append(name)
        self.names, self.seeds = list(chain(*by_shape.values())), len(networks)
        self.weights = nn.ParameterList(
            torch.stack([weights[name].detach() for name in names]) for names in by_shape.values()
        )
        self.template = networks[0].requires_grad_(False)

    def forward(self, batch: Batch) -> Tensor:
        def one(*stacks: Tensor) -> Tensor:
            named = dict(zip(self.names, chain(*map(torch.unbind, stacks)), strict=True))
            return functional_call(self.template, named, (batch,), tie_weights=False)

        return vmap(one, in_dims=1)(*self.weights).reshape(self.seeds, batch.num_graphs, -1)


class SideBySide(nn.ModuleList):
    """The same in a loop, which any network can take."""

    def forward(self, batch: Batch) -> Tensor:
        return torch.stack([embed(network, batch) for network in self])


class SeedEnsemble(PairClassifier):
    """One classifier for each of `seeds` seeds. They share the batches and nothing else."""

    def __init__(self, model: Arguments, seeds: int, **options: Any) -> None:
        super().__init__(model, **options)
        config, dtype = ModelConfig.read(model), self.head.weight.dtype
        networks = [self.network] + [
            build_network(config, self.seed + offset, dtype, self.hparams["equivariant"])
            for offset in range(1, seeds)
        ]
        # Not inherited: a subclass may add what vmap cannot take.
        is_stackable = vars(self.network_class).get("stackable", False)
        self.network = Stacked(networks) if is_stackable and seeds > 1 else SideBySide(networks)
        self.accuracy = MultilabelAccuracy(seeds, average=None, validate_args=False)

    def embed(self, graphs: Batch) -> Tensor:
        with autocast(self.precision, self.device):
            return self.network(graphs).to(self.head.weight.dtype)

    def training_step(self, batch: Labelled) -> Tensor:
        """The sum of the seeds' losses, so that each gets the gradient that it would get alone."""
        return self.loss(batch)

    def test_step(self, batch: Labelled) -> None:
        graphs, labels = batch
        logits = self.head(self.embed(graphs))  # [seeds, graphs]
        self.require_finite(logits, "output")
        self.accuracy.update((logits > 0).long().T, labels.expand_as(logits).T)
