"""From a `model` config to a network and its bound, for our models and the user's alike."""

import inspect
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict

import torch
from torch import Tensor, nn
from torch_geometric.data import Batch

from app.config.arguments import checked_arguments
from app.config.blame import CodeError, blaming, place_of
from app.config.keywords import require_declared
from app.config.schema import ModelConfig
from app.config.targets import load_target
from app.errors import require_choice
from app.oracle.bound import Bound
from app.subjects.pyg import adapted, constructor_arguments, takes_z_and_pos

INTERFACE = (
    "A model is an nn.Module that takes num_layers, and maps a PyG batch with z, pos, "
    "edge_index, shift and batch to a float tensor [num_graphs, width] or [num_graphs], or with "
    "a row for each node. Its forward may also take z, pos and batch, as in PyG's own models."
)


def build_network(
    model: ModelConfig, seed: int, dtype: torch.dtype, equivariant: bool = False
) -> nn.Module:
    """A fresh network. It is built under `dtype`, as a cast would keep constants rounded."""
    factory = load_target(model.target)
    arguments = checked_arguments(factory, constructor_arguments(model), "model.")
    if equivariant and has_equivariant_readout(model):
        arguments["readout"] = "equivariant"
    with (
        default_dtype(dtype),
        torch.random.fork_rng([]),
        blaming(factory, "could not be built", INTERFACE),
    ):
        torch.manual_seed(seed)
        network = factory(**arguments)
    if not isinstance(network, nn.Module):
        raise CodeError(f"{model.target} gave a {type(network).__name__}. {INTERFACE}")
    require_declared(arguments.keys() - {"num_layers"}, factory, network, "model")
    return adapted(network).to(dtype)


def has_equivariant_readout(model: ModelConfig) -> bool:
    """PyG's networks have a `readout` too, which names their pooling."""
    factory = load_target(model.target)
    return "readout" in inspect.signature(factory).parameters and not takes_z_and_pos(factory)


def declared_bound(network: nn.Module, model: ModelConfig, equivariant: bool = False) -> Bound:
    """The config's bound, over the network's own, over GWL under O(3) at `num_layers` hops."""
    has_tensors = equivariant and has_equivariant_readout(model)
    fields = asdict(Bound("gwl", model.num_layers, order=None if has_tensors else 0))
    for declared in (getattr(network, "bound", {}), model.bound):
        declared = asdict(declared) if isinstance(declared, Bound) else declared
        if not isinstance(declared, Mapping):
            raise CodeError('A bound is a dict such as {"test": "gwl", "hops": 3, "group": "O3"}.')
        for key in declared:
            require_choice("key of the bound", key, fields)
        if declared.get("local") is False:  # which no test of the graph bounds
            fields |= {"test": "gwl", "message_order": None}
        if "test" in declared:  # an order belongs to the test that it was declared with
            fields["message_order"] = None
        fields |= declared
    return Bound(**(fields if has_tensors else fields | {"order": 0}))


def embed(network: nn.Module, batch: Batch) -> Tensor:
    """Run the network, and hold it to the interface: `[graphs, width]`."""
    with default_dtype(batch.pos.dtype), blaming(type(network), "failed on a batch", INTERFACE):
        output = network(batch)
    found = type(output).__name__
    if isinstance(output, Tensor):
        output = _summed_over_atoms(output, batch)
        has_a_row_a_graph = output.dim() in (1, 2) and len(output) == batch.num_graphs
        if has_a_row_a_graph and output.is_floating_point() and output.numel():
            return output.reshape(batch.num_graphs, -1)
        found = f"{output.dtype} {list(output.shape)}"
    raise CodeError(
        f"{type(network).__name__}.forward{place_of(network.forward)} returned {found} for "
        f"{batch.num_graphs} graphs with {len(batch.z)} nodes. {INTERFACE}"
    )


def _summed_over_atoms(output: Tensor, batch: Batch) -> Tensor:
    """An output with a row for each atom is summed over each graph. Any other stays as it is."""
    if output.dim() not in (1, 2) or len(output) != len(batch.z):
        return output
    return output.new_zeros(batch.num_graphs, *output.shape[1:]).index_add(0, batch.batch, output)


@contextmanager
def default_dtype(dtype: torch.dtype) -> Iterator[None]:
    before = torch.get_default_dtype()
    torch.set_default_dtype(dtype)
    try:
        yield
    finally:
        torch.set_default_dtype(before)
