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

ROUNDING = 1e-15  # relative; a few times the rounding of one operation in float64
FLOAT32_ROUNDING = 1e-7  # relative; that of a number which is stored in float32


@dataclass(frozen=True)
class Instance:
    """A module that the user has built. It is copied, and never changed.

    Attributes:
        module: The user's own object, with its weights.
        model: None, as nothing says how to build another.
    """

    module: nn.Module
    model = None

    def serves(self, equivariant: bool) -> bool:
        """Always true: the module has one readout, which is used for every kind of pair."""
        return True

    def network(self, dtype: torch.dtype) -> nn.Module:
        """A copy of the module on the CPU, in `dtype` and in evaluation mode."""
        with blaming(type(self.module), "could not be copied"):
            network = adapted(deepcopy(self.module))
            return network.to("cpu", dtype).eval()


@dataclass(frozen=True)
class Saved:
    """The network of a checkpoint.

    Attributes:
        model: How to build the network.
        equivariant: Whether it was trained with the equivariant readout, or with the invariant one.
        weights: Its `state_dict`.
    """

    model: ModelConfig
    equivariant: bool
    weights: Mapping[str, Tensor]

    def serves(self, equivariant: bool) -> bool:
        """Whether these weights fit the equivariant readout (True) or the invariant one (False)."""
        return equivariant == self.equivariant

    def network(self, dtype: torch.dtype) -> nn.Module:
        """Build the network in `dtype`, with the saved weights and in evaluation mode."""
        network = build_network(self.model, 0, dtype, self.equivariant)
        load_weights(network, self.weights)
        return network.eval()


Trained = Instance | Saved


def load_weights(module: nn.Module, weights: Mapping[str, Tensor]) -> None:
    """Load a `state_dict` into a freshly built module.

    A constant that was saved in float32, such as a Clebsch-Gordan coefficient, keeps the exact
    value with which the module was built. Rounded, it would break the symmetry in float64.

    Raises:
        InputError: If the weights do not fit the module.
    """
    state = dict(weights)
    for name, buffer in module.named_buffers():
        if name in weights and _is_rounded_copy(weights[name], buffer):
            state[name] = buffer
    try:
        module.load_state_dict(state)
    except RuntimeError as error:
        raise InputError("The model has changed since the checkpoint was written.") from error


def _is_rounded_copy(saved: Tensor, fresh: Tensor) -> bool:
    if saved.shape != fresh.shape:
        return False
    return torch.allclose(saved.to(fresh), fresh, rtol=10 * FLOAT32_ROUNDING, atol=FLOAT32_ROUNDING)
