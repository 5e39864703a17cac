"""Many seeds in one Trainer, for tables: small networks spend their time in Python."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy
from itertools import chain
from typing import Any

import torch
from torch import Tensor, nn
from torch.func import functional_call, stack_module_state, vmap
from torch_geometric.data import Batch
from torchmetrics.classification import MultilabelAccuracy

from app.config.schema import Arguments, ModelConfig
from app.geometry.graph import Pair
from app.models.network import Network
from app.subjects.batching import to_batch
from app.subjects.building import build_network, embed
from app.training.precision import autocast
from app.training.tasks.pair.classifier import PairClassifier
from app.training.tasks.pair.data import Labelled


class Stacked(nn.Module):
    """Maps a batch to `[seeds, graphs, width]`, in one pass under `vmap`."""

    def __init__(self, networks: Sequence[nn.Module]) -> None:
        super().__init__()
        weights, _ = stack_module_state(list(networks))
        alike = defaultdict(list)  # vmap and Adam pay for each tensor, so equal shapes share one
        for name, weight in networks[0].named_parameters():
            alike[weight.shape, weight.dtype, weight.requires_grad].append(name)
        self.names, self.seeds = list(chain(*alike.values())), len(networks)
        self.weights = nn.ParameterList(
            nn.Parameter(torch.stack([weights[name].detach() for name in names]), is_trained)
            for (_, _, is_trained), names in alike.items()
        )
        self.template = deepcopy(networks[0]).requires_grad_(False)

    def gradients_by_seed(self) -> list[list[Tensor]]:
        stacks = [weight.grad for weight in self.weights if weight.grad is not None]
        return [[stack[:, seed] for stack in stacks] for seed in range(self.seeds)]

    def forward(self, batch: Batch) -> Tensor:
        def one(*stacks: Tensor) -> Tensor:
            named = dict(zip(self.names, chain(*map(torch.unbind, stacks)), strict=True))
            return functional_call(self.template, named, (batch,), tie_weights=False)

        return vmap(one, in_dims=1)(*self.weights).reshape(self.seeds, batch.num_graphs, -1)


class SideBySide(nn.ModuleList):
    """The same in a loop, which any network can take."""

    def forward(self, batch: Batch) -> Tensor:
        return torch.stack([embed(network, batch) for network in self])

    def gradients_by_seed(self) -> list[list[Tensor]]:
        return [[w.grad for w in network.parameters() if w.grad is not None] for network in self]


def stacked_if_faithful(networks: Sequence[nn.Module], graphs: Batch) -> Stacked | SideBySide:
    """Stacking shares all but the weights, so random buffers, dropout or batch norm rule it out."""
    # Not inherited: a subclass may add what vmap cannot take.
    if len(networks) == 1 or not vars(type(networks[0])).get("stackable", False):
        return SideBySide(networks)
    if isinstance(networks[0], Network):
        return Stacked(networks)
    uses = networks[0].named_parameters(remove_duplicate=False)
    if len(list(uses)) > len(list(networks[0].parameters())):  # tied weights
        return SideBySide(networks)
    with torch.no_grad(), suppress(RuntimeError, ValueError):
        together, alone = Stacked(networks), SideBySide(deepcopy(networks))
        if all(torch.allclose(together(graphs), alone(graphs), 1e-3, 1e-5) for _ in range(2)):
            return Stacked(networks)
    return SideBySide(networks)


class SeedEnsemble(PairClassifier):
    """One classifier for each of `seeds` seeds. They share the batches and nothing else."""

    network: "Stacked | SideBySide"

    def __init__(self, model: Arguments, seeds: int, pair: Pair, **options: Any) -> None:
        super().__init__(model, **options)
        config, dtype = ModelConfig.read(model), self.head.weight.dtype
        networks: list[nn.Module] = [self.network] + [
            build_network(config, self.seed + offset, dtype, self.hparams["equivariant"])
            for offset in range(1, seeds)
        ]
        self.network = stacked_if_faithful(
            networks, to_batch(self.bound.as_seen(pair).graphs, dtype)
        )
        self.accuracy = MultilabelAccuracy(seeds, average=None, validate_args=False)

    def embed(self, graphs: Batch) -> Tensor:
        with autocast(self.precision, self.device):
            return self.network(graphs).to(self.head.weight.dtype)

    def training_step(self, batch: Labelled) -> Tensor:
        """The sum of the seeds' losses, so that each gets the gradient that it would get alone."""
        return self.loss(batch)

    def configure_gradient_clipping(
        self, optimizer: Any, gradient_clip_val: Any = None, gradient_clip_algorithm: Any = None
    ) -> None:
        """Each seed by its own norm, as it would be alone."""
        if not gradient_clip_val or gradient_clip_algorithm == "value":
            super().configure_gradient_clipping(
                optimizer, gradient_clip_val, gradient_clip_algorithm
            )
            return
        for seed, gradients in enumerate(self.network.gradients_by_seed()):
            gradients += [self.head.weight.grad[seed], self.head.bias.grad[seed]]
            shrink = (gradient_clip_val / (nn.utils.get_total_norm(gradients) + 1e-6)).clamp(max=1)
            for gradient in gradients:
                gradient.mul_(shrink)

    def test_step(self, batch: Labelled) -> None:
        graphs, labels = batch
        logits = self.head(self.embed(graphs))  # [seeds, graphs]
        self.require_finite(logits, "output")
        self.accuracy.update((logits > 0).long().T, labels.expand_as(logits).T)
