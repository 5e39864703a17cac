"""Whether a network can represent the difference between two graphs, without training."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from app.geometry.graph import Graph, Pair
from app.geometry.motion import pair_copy
from app.models.batching import to_batch
from app.models.building import build_network, embed

INITIALISATIONS = 3
COPIES = 4
ROUNDING = 1e-15  # relative, in float64
INVARIANT = 1e-10  # the largest relative spread over moved copies that passes for rounding
MARGIN = 100  # by which a difference must exceed that spread


@dataclass(frozen=True)
class Separation:
    separated: bool | None  # None where the control fails, and the measurement is unreliable
    distance: float | None  # between the two graphs' outputs, relative to their size
    spread: float | None  # over moved copies of one graph, on the same scale


def awake_networks(
    model: Mapping[str, Any], equivariant: bool = False, dtype: torch.dtype = torch.float64
) -> list[nn.Module]:
    """Fresh networks in which no weight starts at or near zero, where it would hide a path."""
    networks = []
    for seed in range(INITIALISATIONS):
        network = build_network(model, seed, dtype, equivariant).eval()
        generator = torch.Generator().manual_seed(seed)
        for weight in network.parameters():
            if not nn.parameter.is_lazy(weight) and weight.numel() and weight.abs().max() < 0.02:
                size = weight.shape[-1] ** -0.5 if weight.dim() > 1 else 0.3
                weight.data += size * torch.randn(weight.shape, generator=generator)
        networks.append(network)
    return networks


@torch.no_grad()
def outputs(
    network: nn.Module, graphs: Sequence[Graph], dtype: torch.dtype = torch.float64
) -> Tensor:
    return embed(network, to_batch(graphs, dtype)).double()


def separation(networks: Sequence[nn.Module], pair: Pair) -> Separation:
    """Separated if any network's distance is far above its own spread."""
    trials = [_trial(network, pair) for network in networks]
    sound = [trial for trial in trials if trial.separated is not None]
    failed_control = [trial for trial in trials if trial.separated is None and trial.spread]
    if failed_control or not sound:
        return (failed_control or trials)[0]
    return max(sound, key=lambda trial: (trial.separated, trial.distance))


def _trial(network: nn.Module, pair: Pair) -> Separation:
    rng = np.random.default_rng(0)

    def measure(noisy: bool) -> tuple[float, float]:
        copies = [pair_copy(pair, side, rng, noisy) for side in (0, 1) for _ in range(COPIES)]
        values = outputs(network, copies).unflatten(0, (2, COPIES))
        size, means = values.norm(dim=2).max(), values.mean(dim=1, keepdim=True)
        spread = (values - means).norm(dim=2).max()
        return float((means[0] - means[1]).norm() / size), float(spread / size)

    distance, spread = measure(noisy=False)
    if not np.isfinite(distance + spread):  # NaN, or outputs that are all zero
        return Separation(None, None, None)
    if spread > INVARIANT:
        return Separation(None, distance, spread)
    threshold = MARGIN * max(spread, ROUNDING)
    if pair.rounded:  # nor may the difference be one that the file's own rounding can make
        threshold = max(threshold, 5 * measure(noisy=True)[1])
    return Separation(distance > threshold, distance, spread)
