"""Many seeds in one Trainer, for tables: small networks spend their time in Python."""

from collections import defaultdict
from collections.abc import Sequence
from copy import deepcopy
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
from app.training.tasks.pair.data import LabelledBatch

# How closely a user's network must agree under vmap. In float32, vmap rounds in another order.
STACKING_RTOL = 1e-3
STACKING_ATOL = 1e-5
CLIPPING_EPSILON = 1e-6  # added to a gradient's norm, as in torch's own clip_grad_norm_


class StackedSeeds(nn.Module):
    """Runs networks that differ only in their weights in one pass, under `vmap`.

    Both vmap and Adam pay for each tensor. So the weights that have one shape share one stack,
    `[weights of that shape, seeds, …]`.

    Args:
        networks: One for each seed. Their weights are copied.
    """

    def __init__(self, networks: Sequence[nn.Module]) -> None:
        super().__init__()
        self.seeds = len(networks)
        names_by_kind = defaultdict(list)
        for name, weight in networks[0].named_parameters():
            names_by_kind[weight.shape, weight.dtype, weight.requires_grad].append(name)

        by_name, _ = stack_module_state(list(networks))  # each is [seeds, …]
        self.names: list[str] = []  # of all weights, in the order of the stacks
        self.weights = nn.ParameterList()
        for (_, _, is_trained), names in names_by_kind.items():
            stack = torch.stack([by_name[name].detach() for name in names])
            self.weights.append(nn.Parameter(stack, requires_grad=is_trained))
            self.names += names
        self.template = deepcopy(networks[0]).requires_grad_(False)

    def forward(self, batch: Batch) -> Tensor:
        """The embeddings, `[seeds, graphs, width]`."""

        def embed_with(*stacks_of_one_seed: Tensor) -> Tensor:
            weights: list[Tensor] = []
            for stack in stacks_of_one_seed:
                weights += stack.unbind()
            by_name = dict(zip(self.names, weights, strict=True))
            return functional_call(self.template, by_name, (batch,), tie_weights=False)

        embeddings = vmap(embed_with, in_dims=1)(*self.weights)
        return embeddings.reshape(self.seeds, batch.num_graphs, -1)

    def gradients_of(self, seed: int) -> list[Tensor]:
        """Views of the gradients of one network, which is counted from 0."""
        return [stack.grad[:, seed] for stack in self.weights if stack.grad is not None]


class LoopedSeeds(nn.ModuleList):
    """Runs one network for each seed in a loop, which any network can take."""

    def forward(self, batch: Batch) -> Tensor:
        """The embeddings, `[seeds, graphs, width]`."""
        return torch.stack([embed(network, batch) for network in self])

    def gradients_of(self, seed: int) -> list[Tensor]:
        """The gradients of one network, which is counted from 0."""
        return [weight.grad for weight in self[seed].parameters() if weight.grad is not None]


def can_stack(networks: Sequence[nn.Module], graphs: Batch) -> bool:
    """Whether `StackedSeeds` computes what these networks would, each on its own.

    Stacking shares all but the weights, so random buffers, dropout or batch norm rule it out.

    Args:
        networks: One for each seed.
        graphs: On which a user's network is tried.
    """
    first = networks[0]
    # The flag is not inherited: a subclass may add what vmap cannot take.
    is_declared_stackable = vars(type(first)).get("stackable", False)
    if len(networks) == 1 or not is_declared_stackable:
        return False
    if isinstance(first, Network):  # the tests hold ours to it
        return True

    uses_of_weights = list(first.named_parameters(remove_duplicate=False))
    has_tied_weights = len(uses_of_weights) > len(list(first.parameters()))
    if has_tied_weights:
        return False
    try:
        return _stack_agrees(networks, graphs)
    except (RuntimeError, ValueError):  # vmap has refused an operation
        return False


@torch.no_grad()
def _stack_agrees(networks: Sequence[nn.Module], graphs: Batch) -> bool:
    stacked = StackedSeeds(networks)
    looped = LoopedSeeds(deepcopy(networks))
    for _ in range(2):  # the second pass shows a state that the first has changed
        if not torch.allclose(stacked(graphs), looped(graphs), STACKING_RTOL, STACKING_ATOL):
            return False
    return True


class SeedEnsemble(PairClassifier):
    """One classifier for each of several seeds. They share the batches and nothing else.

    Args:
        model: A config's `model` section.
        seeds: How many. They count up from the option `seed`.
        pair: On which a user's network is tried, to see whether it can be stacked.
        **options: As for `PairClassifier`.
    """

    network: "StackedSeeds | LoopedSeeds"

    def __init__(self, model: Arguments, seeds: int, pair: Pair, **options: Any) -> None:
        super().__init__(model, **options)
        self.seeds = seeds
        config = ModelConfig.read(model)
        dtype = self.head.weight.dtype
        networks: list[nn.Module] = [self.network]
        for seed in range(self.seed + 1, self.seed + seeds):
            networks.append(build_network(config, seed, dtype, self.hparams["equivariant"]))

        graphs = to_batch(self.bound.as_seen(pair).graphs, dtype)
        if can_stack(networks, graphs):
            self.network = StackedSeeds(networks)
        else:
            self.network = LoopedSeeds(networks)
        self.accuracy = MultilabelAccuracy(seeds, average=None, validate_args=False)

    def embed(self, graphs: Batch) -> Tensor:
        """The embeddings, `[seeds, graphs, width]`."""
        with autocast(self.precision, self.device):
            return self.network(graphs).to(self.head.weight.dtype)

    def training_step(self, batch: LabelledBatch) -> Tensor:
        """The sum of the seeds' losses, so that each gets the gradient that it would get alone."""
        return self.loss(batch)

    def configure_gradient_clipping(
        self, optimizer: Any, gradient_clip_val: Any = None, gradient_clip_algorithm: Any = None
    ) -> None:
        """Clip each seed's gradient by its own norm, as it would be clipped alone."""
        if not gradient_clip_val or gradient_clip_algorithm == "value":
            super().configure_gradient_clipping(
                optimizer, gradient_clip_val, gradient_clip_algorithm
            )
            return
        for seed in range(self.seeds):
            gradients = self.network.gradients_of(seed)
            gradients += [self.head.weight.grad[seed], self.head.bias.grad[seed]]
            norm = nn.utils.get_total_norm(gradients)
            factor = (gradient_clip_val / (norm + CLIPPING_EPSILON)).clamp(max=1)
            for gradient in gradients:
                gradient.mul_(factor)

    def test_step(self, batch: LabelledBatch) -> None:
        graphs, labels = batch
        logits = self.head(self.embed(graphs))  # [seeds, graphs]
        self.require_finite(logits, "output")
        predictions = (logits > 0).long()
        self.accuracy.update(predictions.T, labels.expand_as(logits).T)
