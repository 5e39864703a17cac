"""Networks with `forward(z, pos, batch)`, such as PyG's own SchNet, DimeNet++ and ViSNet.

They build their own neighbour list, with compiled packages that few users have. So `radius_graph`
and `triplets` are replaced while such a network runs.
"""

import inspect
import sys
from contextlib import ExitStack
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

DEPTHS = ("num_layers", "num_interactions", "num_blocks")
# For the arguments that PyG's DimeNets require. A larger spherical basis takes seconds to build.
SMALL = {"hidden_channels": 16, "out_channels": 16, "num_spherical": 3, "num_radial": 4}
SMALL |= {"num_bilinear": 4, "int_emb_size": 8, "basis_emb_size": 4, "out_emb_channels": 16}
# The test that bounds PyG's and TorchMD-Net's networks, and their hops before the first layer.
BOUNDS = {"SchNet": ("igwl_2", 0), "ViSNet": ("gwl", 1), "TensorNet": ("gwl", 1)}
BOUNDS |= dict.fromkeys(["DimeNet", "DimeNetPlusPlus"], ("directional", 1))


class OnBatches(nn.Module):
    """Calls the network with the fields of a batch that its `forward` names."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network, self.fields = network, list(inspect.signature(network.forward).parameters)
        self.num_layers = next(filter(None, (_found(network, name) for name in DEPTHS[::-1])), None)
        self.bound: Arguments = {}
        if "edge_index" not in self.fields:
            self.bound["cutoff"] = _cutoff(network)
        if (
            type(network).__module__.startswith(("torch_geometric", "torchmdnet"))
            and self.num_layers
        ):
            test, head_start = BOUNDS.get(type(network).__name__, ("gwl", 0))
            self.bound |= {"test": test, "hops": self.num_layers + head_start}
            self.bound |= {"message_order": _found(network, "lmax")}  # ViSNet's
        self.bound |= getattr(network, "bound", {})

    def forward(self, batch: Batch) -> Tensor:
        homes = {sys.modules[kind.__module__] for one in self.modules() for kind in type(one).mro()}
        with ExitStack() as patches:
            for home in homes:
                for ours in (radius_graph, triplets):
                    origin = getattr(vars(home).get(ours.__name__), "__module__", "")
                    if origin.startswith(("torch_geometric", "torch_cluster")):
                        patches.enter_context(patch.object(home, ours.__name__, ours))
            output = self.network(**{name: batch[name] for name in self.fields if name in batch})
        return output[0] if isinstance(output, tuple) else output  # the energy, before any forces


def adapted(network: nn.Module) -> nn.Module:
    return OnBatches(network) if takes_z_and_pos(network) else network


def constructor_arguments(model: ModelConfig) -> Arguments:
    """With `num_layers` under the name that the constructor has for it."""
    factory, arguments = load_target(model.target), dict(model.arguments)
    if not takes_z_and_pos(factory):
        return arguments
    parameters = inspect.signature(factory).parameters
    depth = next((name for name in DEPTHS if name in parameters), "num_layers")
    layers = arguments.pop("num_layers")
    refuse_unused([f"model.{key}" for key in arguments if key == depth], "set model.num_layers")
    is_from_pyg = factory.__init__.__module__.startswith("torch_geometric")
    required = [name for name, one in parameters.items() if one.default is one.empty]
    small = {name: SMALL[name] for name in required if is_from_pyg and name in SMALL}
    return small | arguments | {depth: layers}


def radius_graph(
    x: Tensor, r: float, batch: Any = None, loop: bool = False, *_: Any, **__: Any
) -> Tensor:
    """All pairs of one graph within `r`. There is no cap on neighbours, as in the oracle."""
    apart = np.zeros(len(x)) if batch is None else 2.0 * r * batch.cpu().numpy()
    points = np.column_stack([x.detach().cpu().double().numpy(), apart])
    pairs = cKDTree(points).query_pairs(r, output_type="ndarray").T
    loops = np.tile(np.arange(len(x) if loop else 0), (2, 1))
    return torch.as_tensor(np.hstack([pairs, pairs[::-1], loops]), device=x.device).long()


def triplets(edge_index: Tensor, num_nodes: int) -> tuple[Tensor, ...]:
    """All walks k → j → i, as PyG's DimeNet takes them: i, j, the walks' nodes, and their edges."""
    senders, receivers = edge_index
    edges, shape = np.arange(len(senders)), (len(senders), num_nodes)
    start, end = (csr_array((edges + 1.0, (edges, one)), shape) for one in edge_index.cpu().numpy())
    ji, kj = torch.as_tensor(np.array((start @ end.T).nonzero()), device=senders.device).long()
    goes_on = senders[kj] != receivers[ji]
    ji, kj = ji[goes_on], kj[goes_on]
    return receivers, senders, receivers[ji], senders[ji], senders[kj], kj, ji


def takes_z_and_pos(network: Any) -> bool:
    if not inspect.isroutine(forward := getattr(network, "forward", None)):
        return False
    return [name for name in inspect.signature(forward).parameters if name != "self"][:2] == [
        "z",
        "pos",
    ]


def _cutoff(network: nn.Module) -> float | None:
    """Under PyG's name for it, or TorchMD-Net's."""
    return _found(network, "cutoff") or _found(network, "cutoff_upper")


def _found(network: nn.Module, name: str) -> Any:
    """The largest number that the network or a part of it keeps under this name."""
    values = (getattr(part, name, None) for part in network.modules())
    return max((value for value in values if isinstance(value, int | float)), default=None)
