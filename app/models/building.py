"""From a plain `model` config to a network and its bound, for our models and the user's alike."""

import inspect
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

import torch
from torch import Tensor, nn
from torch_geometric.data import Batch

from app.errors import require_choice, require_integer, require_positive
from app.models.blame import INTERFACE, ModelError, blaming, place_of
from app.models.loading import load_target
from app.oracle.bound import Bound

MAX_LAYERS = 64
NOT_ARGUMENTS = ("name", "target", "bound")


def build_network(
    model: Mapping[str, Any], seed: int, dtype: torch.dtype, equivariant: bool = False
) -> nn.Module:
    """A fresh network. It is built under `dtype`, as a cast would keep constants rounded."""
    arguments = {key: value for key, value in model.items() if key not in NOT_ARGUMENTS}
    require_integer("model.num_layers", arguments.get("num_layers"), 1, MAX_LAYERS)
    factory = load_target(model["target"])
    if factory.__module__.startswith("app."):
        for key in arguments.keys() & {"width", "vectors"}:
            require_integer(f"model.{key}", arguments[key], 2, 4096)
        require_positive("model.max_radius", arguments.get("max_radius", 1))
    if equivariant and has_equivariant_readout(model):
        arguments["readout"] = "equivariant"
    with default_dtype(dtype), torch.random.fork_rng([]), blaming(factory, "could not be built"):
        torch.manual_seed(seed)
        network = factory(**arguments)
    if not isinstance(network, nn.Module):
        raise ModelError(f"{model['target']} gave a {type(network).__name__}. {INTERFACE}")
    return network.to(dtype)


def has_equivariant_readout(model: Mapping[str, Any]) -> bool:
    return "readout" in inspect.signature(load_target(model["target"])).parameters


def declared_bound(
    network: nn.Module, model: Mapping[str, Any], equivariant: bool = False
) -> Bound:
    """The config's bound, over the network's own, over GWL under O(3) at `num_layers` hops."""
    unlimited = equivariant and has_equivariant_readout(model)
    fields = asdict(Bound("gwl", model["num_layers"], order=None if unlimited else 0))
    configured = {k: v for k, v in (model.get("bound") or {}).items() if v is not None}
    for declared in (getattr(network, "bound", {}), configured):
        declared = asdict(declared) if isinstance(declared, Bound) else declared
        if not isinstance(declared, Mapping):
            raise ModelError('A bound is a dict such as {"test": "gwl", "hops": 3, "group": "O3"}.')
        for key in declared:
            require_choice("key of the bound", key, fields)
        fields |= declared
    return Bound(**(fields if unlimited else fields | {"order": 0}))


def embed(network: nn.Module, batch: Batch) -> Tensor:
    """Run the network, and hold it to the interface."""
    with default_dtype(batch.pos.dtype), blaming(type(network), "failed on a batch"):
        output = network(batch)
    is_float = isinstance(output, Tensor) and output.is_floating_point()
    if not is_float or output.dim() != 2 or len(output) != batch.num_graphs or not output.numel():
        found = (
            f"{output.dtype} {list(output.shape)}"
            if isinstance(output, Tensor)
            else type(output).__name__
        )
        raise ModelError(
            f"{type(network).__name__}.forward{place_of(network.forward)} returned {found} for "
            f"{batch.num_graphs} graphs with {len(batch.z)} nodes. {INTERFACE}"
        )
    return output


@contextmanager
def default_dtype(dtype: torch.dtype) -> Iterator[None]:
    before = torch.get_default_dtype()
    torch.set_default_dtype(dtype)
    try:
        yield
    finally:
        torch.set_default_dtype(before)
