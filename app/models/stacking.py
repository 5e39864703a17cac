"""Networks from several seeds, run as one: small networks spend their time in Python."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.func import functional_call, stack_module_state, vmap
from torch_geometric.data import Batch

from app.models.building import embed


class Stacked(nn.Module):
    """Maps a batch to `[seeds, num_graphs, width]`. The networks must hold no changing buffers."""

    def __init__(self, networks: Sequence[nn.Module]) -> None:
        super().__init__()
        weights, _ = stack_module_state(list(networks))
        self.names, self.weights = list(weights), nn.ParameterList(weights.values())
        self.template = networks[0].requires_grad_(False)

    def forward(self, batch: Batch) -> Tensor:
        def one(weights: tuple[Tensor, ...]) -> Tensor:
            named = dict(zip(self.names, weights, strict=True))
            return functional_call(self.template, named, (batch,), tie_weights=False)

        return vmap(one)(tuple(self.weights))


class SideBySide(nn.ModuleList):
    """The same in a loop, which any network can take."""

    def forward(self, batch: Batch) -> Tensor:
        return torch.stack([embed(network, batch) for network in self])


def ensemble(networks: Sequence[nn.Module]) -> nn.Module:
    built_in = type(networks[0]).__module__.startswith("app.")
    return Stacked(networks) if built_in and len(networks) > 1 else SideBySide(networks)
