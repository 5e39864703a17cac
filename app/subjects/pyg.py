"""Networks with `forward(z, pos, batch)`, such as PyG's own SchNet, DimeNet++ and ViSNet.

They build their own neighbour list, with compiled packages that few users have. So `radius_graph`
and `triplets` are replaced while such a network runs.
"""

import inspect
import sys
from contextlib import ExitStack
from types import ModuleType
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from scipy.sparse import csr_array
from scipy.spatial import cKDTree
from torch import Tensor, nn
from torch_geometric.data import Batch

from app.config.schema import Arguments, ModelConfig
from app.config.targets import load_target
from app.errors import refuse_unused

DEPTH_KEYS = ("num_layers", "num_interactions", "num_blocks")  # as constructors name the depth
# For the arguments that PyG's DimeNets require. A larger spherical basis takes seconds to build.
SMALL_SIZES = {
    "hidden_channels": 16,
    "out_channels": 16,
    "num_spherical": 3,
    "num_radial": 4,
    "num_bilinear": 4,
    "int_emb_size": 8,
    "basis_emb_size": 4,
    "out_emb_channels": 16,
}
# The test that bounds PyG's and TorchMD-Net's networks, and their hops before the first layer.
KNOWN_BOUNDS = {
    "SchNet": ("igwl_2", 0),
    "ViSNet": ("gwl", 1),
    "TensorNet": ("gwl", 1),
    "DimeNet": ("directional", 1),
    "DimeNetPlusPlus": ("directional", 1),
}


class OnBatches(nn.Module):
    """Calls the network with the fields of a batch that its `forward` names."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network
        self.fields = list(inspect.signature(network.forward).parameters)
        self.num_layers = _depth(network)

        self.bound: Arguments = {}
        if "edge_index" not in self.fields:  # it builds its own graph
            self.bound["cutoff"] = _cutoff(network)
        is_known = type(network).__module__.startswith(("torch_geometric", "torchmdnet"))
        if is_known and self.num_layers:
            test, first_hops = KNOWN_BOUNDS.get(type(network).__name__, ("gwl", 0))
            self.bound["test"] = test
            self.bound["hops"] = self.num_layers + first_hops
            self.bound["message_order"] = _largest_attribute(network, "lmax")  # ViSNet's
        self.bound |= getattr(network, "bound", {})

    def forward(self, batch: Batch) -> Tensor:
        with ExitStack() as patches:
            for module in self._python_modules():
                for replacement in (radius_graph, triplets):
                    name = replacement.__name__
                    origin = getattr(vars(module).get(name), "__module__", "")
                    if origin.startswith(("torch_geometric", "torch_cluster")):
                        patches.enter_context(patch.object(module, name, replacement))
            output = self.network(**{name: batch[name] for name in self.fields if name in batch})
        if isinstance(output, tuple):
            return output[0]  # the energy, before any forces
        return output

    def _python_modules(self) -> set[ModuleType]:
        """Those that define the network's parts, or their base classes."""
        modules = set()
        for part in self.modules():
            for base in type(part).mro():
                modules.add(sys.modules[base.__module__])
        return modules


def adapted(network: nn.Module) -> nn.Module:
    """The network as one that takes a batch. One that does so already comes back as it is."""
    if takes_z_and_pos(network):
        return OnBatches(network)
    return network


def takes_z_and_pos(network: Any) -> bool:
    """Whether the `forward` of a network, or of its class, starts with `z` and `pos`."""
    forward = getattr(network, "forward", None)
    if not inspect.isroutine(forward):
        return False
    names = [name for name in inspect.signature(forward).parameters if name != "self"]
    return names[:2] == ["z", "pos"]


def constructor_arguments(model: ModelConfig) -> Arguments:
    """The config's arguments, with `num_layers` under the name that the constructor has for it."""
    factory = load_target(model.target)
    arguments = dict(model.arguments)
    if not takes_z_and_pos(factory):
        return arguments

    parameters = inspect.signature(factory).parameters
    depth_key = next((name for name in DEPTH_KEYS if name in parameters), "num_layers")
    layers = arguments.pop("num_layers")
    if depth_key in arguments:
        refuse_unused([f"model.{depth_key}"], "set model.num_layers")

    sizes = {}
    if factory.__init__.__module__.startswith("torch_geometric"):
        for name, parameter in parameters.items():
            if name in SMALL_SIZES and parameter.default is parameter.empty:
                sizes[name] = SMALL_SIZES[name]
    return sizes | arguments | {depth_key: layers}


def radius_graph(
    x: Tensor, r: float, batch: Any = None, loop: bool = False, *_: Any, **__: Any
) -> Tensor:
    """Join all atoms of one graph within a cutoff. As in the oracle, there is no cap on neighbours.

    Args:
        x: The positions `[nodes, 3]`, in Å.
        r: The cutoff, in Å.
        batch: The graph of each node, `[nodes]`.
        loop: Whether each node is its own neighbour too.

    Returns:
        The edges `[2, edges]`, in both directions.
    """
    # A fourth coordinate puts different graphs out of each other's reach.
    fourth = np.zeros(len(x))
    if batch is not None:
        fourth = 2.0 * r * batch.cpu().numpy()
    points = np.column_stack([x.detach().cpu().double().numpy(), fourth])
    pairs = cKDTree(points).query_pairs(r, output_type="ndarray").T
    edges = [pairs, pairs[::-1]]
    if loop:
        edges.append(np.tile(np.arange(len(x)), (2, 1)))
    return torch.as_tensor(np.hstack(edges), device=x.device).long()


def triplets(edge_index: Tensor, num_nodes: int) -> tuple[Tensor, ...]:
    """All walks k → j → i with k ≠ i, as PyG's DimeNet takes them.

    Returns:
        The nodes i and j of each edge, `[edges]`. Then, each `[walks]`, the nodes i, j and k, and
        the edges k → j and j → i.
    """
    senders, receivers = edge_index
    edges = np.arange(len(senders))
    shape = (len(senders), num_nodes)
    ones = np.ones(len(senders))
    starts_at = csr_array((ones, (edges, senders.cpu().numpy())), shape)
    ends_at = csr_array((ones, (edges, receivers.cpu().numpy())), shape)
    follows = starts_at @ ends_at.T  # `[edges, edges]`: the first starts where the second ends
    ji, kj = torch.as_tensor(np.array(follows.nonzero()), device=senders.device).long()
    goes_on = senders[kj] != receivers[ji]
    ji = ji[goes_on]
    kj = kj[goes_on]
    return receivers, senders, receivers[ji], senders[ji], senders[kj], kj, ji


def _depth(network: nn.Module) -> int | None:
    """The most specific name comes first, as a part may have `num_layers` of its own."""
    for name in reversed(DEPTH_KEYS):
        depth = _largest_attribute(network, name)
        if depth:
            return depth
    return None


def _cutoff(network: nn.Module) -> float | None:
    """Its cutoff in Å, under PyG's name for it or TorchMD-Net's."""
    return _largest_attribute(network, "cutoff") or _largest_attribute(network, "cutoff_upper")


def _largest_attribute(network: nn.Module, name: str) -> Any:
    """The largest number that the network or a part of it keeps under this name, or None."""
    values = [getattr(part, name, None) for part in network.modules()]
    numbers = [value for value in values if isinstance(value, int | float)]
    return max(numbers, default=None)
