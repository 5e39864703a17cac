"""An architecture as a subject: a few fresh initialisations of the network that a config names."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import torch
from torch import nn

from app.config.schema import Arguments, ModelConfig
from app.geometry.graph import Array, Graph, Pair
from app.oracle.bound import Bound, Ruling
from app.subjects.batching import to_batch
from app.subjects.building import build_network, declared_bound, embed, has_equivariant_readout
from app.subjects.pyg import constructor_arguments
from app.subjects.suiting import suited
from app.subjects.trained import ROUNDING, Trained

ASLEEP = 0.02  # the largest entry of a weight that counts as starting at zero

Function = Callable[[Sequence[Graph]], Array]  # to `[graphs, width]`, in float64


@dataclass(frozen=True)
class NetworkSubject:
    model: ModelConfig
    equivariant: bool = False  # with its tensor features in the output, if it offers that
    dtype: torch.dtype = torch.float64
    seed: int = 0
    initialisations: int = 3
    trained: Trained | None = None  # in place of the initialisations, for the readout that it has
    # These two are for a network that keeps rotation only nearly: see `calibration`.
    rounding: float = ROUNDING  # relative, in its outputs
    rotation_error: float = 0.0  # relative, if it is more than rounding
    gain: float = 1.0  # by which the first weights are multiplied

    @cached_property
    def networks(self) -> list[nn.Module]:
        if self.trained and self.trained.serves(self.equivariant):
            return [self.trained.network(self.dtype)]
        seeds = range(self.seed, self.seed + self.initialisations)
        return [
            _awake(build_network(self.model, s, self.dtype, self.equivariant), s, self.gain)
            for s in seeds
        ]

    @property
    def functions(self) -> list[Function]:
        return [partial(outputs, network, dtype=self.dtype) for network in self.networks]

    @cached_property
    def bound(self) -> Bound:
        is_built = self.trained or "networks" in vars(self) or self.initialisations == 1
        one = self if is_built else replace(self, initialisations=1)
        return declared_bound(one.networks[0], self.model, self.equivariant)

    def as_seen(self, pair: Pair) -> Pair:
        return self.bound.as_seen(pair)

    @property
    def has_equivariant_readout(self) -> bool:
        return self.can_be_rebuilt and has_equivariant_readout(self.model)

    @property
    def can_be_rebuilt(self) -> bool:
        return self.trained is None or self.trained.model is not None

    @property
    def averaged(self) -> bool:
        """Whether pairs are judged on its mean over rotations."""
        return self.rotation_error > 0

    @property
    def invariance_limit(self) -> float:
        """The largest relative change under a symmetry that passes for rounding."""
        return max(1e-10, 100 * self.rounding)

    @property
    def arguments(self) -> Arguments:
        """All that its constructor was given, with the defaults."""
        if not self.can_be_rebuilt:
            return self.model.arguments
        return self.model.changed(**constructor_arguments(self.model)).all_arguments()

    @cached_property
    def with_equivariant_readout(self) -> Self:
        return replace(self, equivariant=True)

    @cached_property
    def in_float32(self) -> Self:
        return replace(self, dtype=torch.float32)

    def suited_to(self, pair: Pair, oracle: Ruling) -> Self:
        if self.trained:
            return self
        return replace(self, model=suited(self.model, self.as_seen(pair), oracle))

    def with_layers(self, layers: int) -> Self:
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
    return embed(network, to_batch(graphs, dtype)).detach().cpu().double().numpy()


def _awake(network: nn.Module, seed: int, gain: float) -> nn.Module:
    """Make the weights that start at or near zero random, as they would hide a path."""
    generator = torch.Generator().manual_seed(seed)
    for weight in network.parameters():
        if not nn.parameter.is_lazy(weight) and weight.numel() and weight.abs().max() < ASLEEP:
            size = weight.shape[-1] ** -0.5 if weight.dim() > 1 else 0.3
            weight.data += size * torch.randn(weight.shape, generator=generator)
        if gain != 1 and not nn.parameter.is_lazy(weight) and weight.dim() > 1:
            weight.data *= gain
    return network.eval()
