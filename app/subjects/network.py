"""An architecture as a subject: a few fresh initialisations of the network that a config names."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch_geometric.data import Batch

from app.config.schema import Arguments, ModelConfig
from app.geometry.graph import Array, Graph, Pair
from app.oracle.bound import Bound, Ruling
from app.subjects.batching import to_batch
from app.subjects.building import build_network, declared_bound, embed, has_equivariant_readout
from app.subjects.pyg import constructor_arguments
from app.subjects.suiting import suited
from app.subjects.trained import ROUNDING, Trained

NEAR_ZERO = 0.02  # the largest entry of a weight that counts as starting at zero
BIAS_SCALE = 0.3  # the standard deviation that such a weight gets if it is no matrix
LEAST_INVARIANCE_LIMIT = 1e-10  # relative; the rounding of float64 stays below it in most networks
ROUNDING_MARGIN = 100  # the factor by which a change may exceed a network's typical rounding

Function = Callable[[Sequence[Graph]], Array]  # to `[graphs, width]`, in float64


@dataclass(frozen=True)
class NetworkSubject:
    """A network under test. It never changes: each variant of it is a new subject.

    Attributes:
        model: The config from which it is built.
        equivariant: Whether its tensor features are in the output, if it offers that.
        dtype: The precision in which it is built and run.
        seed: Of the first set of weights. The others take the seeds that follow.
        initialisations: How many sets of fresh weights are tried.
        trained: Weights that replace those, for the readout that they have.
        rounding: The relative rounding in its outputs. `rotation_error.py` measures it.
        rotation_error: The relative change of its outputs under a rotation, if that is more than
            rounding, and else 0.
        gain: The factor by which the fresh weight matrices are multiplied.
    """

    model: ModelConfig
    equivariant: bool = False
    dtype: torch.dtype = torch.float64
    seed: int = 0
    initialisations: int = 3
    trained: Trained | None = None
    rounding: float = ROUNDING
    rotation_error: float = 0.0
    gain: float = 1.0

    @cached_property
    def networks(self) -> list[nn.Module]:
        """One module for each set of weights, in evaluation mode."""
        if self.trained and self.trained.serves(self.equivariant):
            return [self.trained.network(self.dtype)]
        networks = []
        for seed in range(self.seed, self.seed + self.initialisations):
            network = build_network(self.model, seed, self.dtype, self.equivariant)
            _open_every_path(network, seed, self.gain)
            networks.append(network.eval())
        return networks

    @property
    def functions(self) -> list[Function]:
        """The `networks` as functions from graphs to outputs `[graphs, width]`."""
        return [partial(outputs, network, dtype=self.dtype) for network in self.networks]

    @cached_property
    def bound(self) -> Bound:
        """The bound that its config and its module declare."""
        is_built = "networks" in vars(self)
        if self.trained or is_built or self.initialisations == 1:
            network = self.networks[0]
        else:  # one set of weights is enough, and quicker to build
            network = replace(self, initialisations=1).networks[0]
        return declared_bound(network, self.model, self.equivariant)

    def as_seen(self, pair: Pair) -> Pair:
        """The pair with the edges that the network uses."""
        return self.bound.as_seen(pair)

    @property
    def has_equivariant_readout(self) -> bool:
        """Whether it can be built with its tensor features in the output."""
        return self.can_be_rebuilt and has_equivariant_readout(self.model)

    @property
    def can_be_rebuilt(self) -> bool:
        """False for a user's module, whose constructor's arguments are unknown."""
        return self.trained is None or self.trained.model is not None

    @property
    def averaged(self) -> bool:
        """Whether pairs are judged on its mean over rotations."""
        return self.rotation_error > 0

    @property
    def invariance_limit(self) -> float:
        """The largest relative change under a symmetry that passes for rounding."""
        return max(LEAST_INVARIANCE_LIMIT, ROUNDING_MARGIN * self.rounding)

    @property
    def arguments(self) -> Arguments:
        """All that its constructor was given, with the defaults."""
        if not self.can_be_rebuilt:
            return self.model.arguments
        return self.model.changed(**constructor_arguments(self.model)).all_arguments()

    @cached_property
    def with_equivariant_readout(self) -> Self:
        """The same architecture, with its tensor features in the output."""
        return replace(self, equivariant=True)

    @cached_property
    def in_float32(self) -> Self:
        """The same architecture, built and run in float32."""
        return replace(self, dtype=torch.float32)

    def suited_to(self, pair: Pair, oracle: Ruling) -> Self:
        """With its unset arguments chosen for this pair, on which `oracle` is the ruling."""
        if self.trained:
            return self
        return replace(self, model=suited(self.model, self.as_seen(pair), oracle))

    def with_layers(self, layers: int) -> Self:
        """With fresh weights, and this many layers."""
        return self.rebuilt(num_layers=layers)

    def rebuilt(self, **arguments: Any) -> Self:
        """With fresh weights, and these arguments of its constructor."""
        return replace(self, model=self.model.changed(**arguments), trained=None)

    def declaring(self, **keys: Any) -> Self:
        """The same network, with these keys in its bound."""
        return replace(self, model=replace(self.model, bound=self.model.bound | keys))


@torch.no_grad()
def outputs(
    network: nn.Module, graphs: Sequence[Graph], dtype: torch.dtype = torch.float64
) -> Array:
    """Run the network on the graphs in `dtype`, and return `[graphs, width]` in float64."""
    return embed(network, to_batch(graphs, dtype)).detach().cpu().double().numpy()


def differentiable_batch(graphs: Sequence[Graph], dtype: torch.dtype) -> tuple[Batch, Tensor]:
    """A batch, and the positions `[nodes, 3]` in Å by which to differentiate its output."""
    batch = to_batch(graphs, dtype)
    pos = batch.pos.requires_grad_()
    batch.pos = pos.clone()  # which the model may change in place
    return batch, pos


def _open_every_path(network: nn.Module, seed: int, gain: float) -> None:
    """Randomise the weights that start near zero, as they would hide a path, and apply `gain`."""
    generator = torch.Generator().manual_seed(seed)
    for weight in network.parameters():
        if nn.parameter.is_lazy(weight):
            continue
        is_matrix = weight.dim() > 1
        if weight.numel() and weight.abs().max() < NEAR_ZERO:
            scale = BIAS_SCALE
            if is_matrix:
                scale = weight.shape[-1] ** -0.5
            weight.data += scale * torch.randn(weight.shape, generator=generator)
        if is_matrix and gain != 1:
            weight.data *= gain
