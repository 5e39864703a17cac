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
    """Build a network with fresh weights, which takes a PyG batch.

    Args:
        model: Its class and the arguments of its constructor.
        seed: Of its weights. The global random state stays as it is.
        dtype: It is built in this precision, as a later cast would keep its constants rounded.
        equivariant: Whether to put its tensor features in the output, if it offers that.
    """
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
    """Whether the network's constructor takes `readout="equivariant"`."""
    factory = load_target(model.target)
    if takes_z_and_pos(factory):  # PyG's networks have a `readout` too, which names their pooling
        return False
    return "readout" in inspect.signature(factory).parameters


def declared_bound(network: nn.Module, model: ModelConfig, equivariant: bool = False) -> Bound:
    """Work out the bound that a network claims.

    It starts as GWL under O(3) at `num_layers` hops. The network's own `bound` overrides keys of
    that, and the config's overrides both.

    Args:
        network: As `build_network` gives it.
        model: Its config.
        equivariant: As it was built. An invariant output has order 0, whatever is declared.
    """
    fields = asdict(Bound("gwl", model.num_layers, order=None))
    for declared in (getattr(network, "bound", {}), model.bound):
        if isinstance(declared, Bound):
            declared = asdict(declared)
        if not isinstance(declared, Mapping):
            raise CodeError('A bound is a dict such as {"test": "gwl", "hops": 3, "group": "O3"}.')
        for key in declared:
            require_choice("key of the bound", key, fields)
        if declared.get("local") is False:  # which no test of the graph bounds
            fields |= {"test": "gwl", "message_order": None}
        if "test" in declared:  # an order belongs to the test that it was declared with
            fields["message_order"] = None
        fields |= declared
    if not (equivariant and has_equivariant_readout(model)):
        fields["order"] = 0
    return Bound(**fields)


def embed(network: nn.Module, batch: Batch) -> Tensor:
    """Run the network on a batch from `to_batch`, and return its output `[graphs, width]`.

    Raises:
        CodeError: If the network fails, or returns something that `INTERFACE` does not allow.
    """
    with default_dtype(batch.pos.dtype), blaming(type(network), "failed on a batch", INTERFACE):
        output = network(batch)
    returned = type(output).__name__
    if isinstance(output, Tensor):
        output = _summed_over_atoms(output, batch)
        has_a_row_a_graph = output.dim() in (1, 2) and len(output) == batch.num_graphs
        if has_a_row_a_graph and output.is_floating_point() and output.numel():
            return output.reshape(batch.num_graphs, -1)
        returned = f"{output.dtype} {list(output.shape)}"
    raise CodeError(
        f"{type(network).__name__}.forward{place_of(network.forward)} returned {returned} for "
        f"{batch.num_graphs} graphs with {len(batch.z)} nodes. {INTERFACE}"
    )


def _summed_over_atoms(output: Tensor, batch: Batch) -> Tensor:
    """An output with a row for each atom is summed over each graph. Any other stays as it is."""
    if output.dim() not in (1, 2) or len(output) != len(batch.z):
        return output
    sums = output.new_zeros(batch.num_graphs, *output.shape[1:])
    return sums.index_add(0, batch.batch, output)


@contextmanager
def default_dtype(dtype: torch.dtype) -> Iterator[None]:
    """Within the block, new tensors have this precision."""
    before = torch.get_default_dtype()
    torch.set_default_dtype(dtype)
    try:
        yield
    finally:
        torch.set_default_dtype(before)
