"""One set of trained weights: a user's module, or the network of a checkpoint."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from app.config.blame import blaming
from app.config.schema import ModelConfig
from app.errors import InputError
from app.subjects.building import build_network
from app.subjects.pyg import adapted

ROUNDING, FLOAT32 = 1e-15, 1e-7  # relative, in float64 and in float32


@dataclass(frozen=True)
class Instance:
    """It is copied, and never changed."""

    module: nn.Module
    model = None  # nothing says how to build another

    def serves(self, equivariant: bool) -> bool:
        return True

    def network(self, dtype: torch.dtype) -> nn.Module:
        with blaming(type(self.module), "could not be copied"):
            return adapted(deepcopy(self.module)).to("cpu", dtype).eval()


@dataclass(frozen=True)
class Saved:
    model: ModelConfig
    equivariant: bool
    weights: Mapping[str, Tensor]

    def serves(self, equivariant: bool) -> bool:
        return equivariant == self.equivariant

    def network(self, dtype: torch.dtype) -> nn.Module:
        network = build_network(self.model, 0, dtype, self.equivariant)
        load_weights(network, self.weights)
        return network.eval()


Trained = Instance | Saved


def load_weights(module: nn.Module, weights: Mapping[str, Tensor]) -> None:
    """A constant that was saved rounded keeps the exact value with which the module was built."""
    exact = {
        name: buffer
        for name, buffer in module.named_buffers()
        if name in weights and _is_rounded_copy(weights[name], buffer)
    }
    try:
        module.load_state_dict({**weights, **exact})
    except RuntimeError as error:
        raise InputError("The model has changed since the checkpoint was written.") from error


def _is_rounded_copy(saved: Tensor, fresh: Tensor) -> bool:
    return saved.shape == fresh.shape and torch.allclose(
        saved.to(fresh), fresh, 10 * FLOAT32, FLOAT32
    )
