"""GotenNet (pip install --no-deps gotennet), on the given edges.

gwl audit model=custom model.target=examples/gotennet_adapter.py:GotenNet
"""

import sys
from importlib import import_module
from types import SimpleNamespace

import torch
from e3nn import o3
from torch import Tensor, nn
from torch_geometric.data import Batch


def import_gotennet() -> None:
    """It imports the compiled torch_cluster for a neighbour list, which we do not use."""
    try:
        import_module("torch_cluster")
    except ImportError:
        sys.modules["torch_cluster"] = SimpleNamespace(radius_graph=None)
        import_module("gotennet")
        del sys.modules["torch_cluster"]


class Harmonics(nn.Module):
    """Those of gotennet 1.1.2 are no spherical harmonics from order 3 on, and break rotation."""

    def __init__(self, lmax: int) -> None:
        super().__init__()
        self.l = lmax

    def forward(self, directions: Tensor) -> Tensor:
        orders = list(range(1, self.l + 1))
        return o3.spherical_harmonics(orders, directions, normalize=False, normalization="norm")


class GotenNet(nn.Module):
    def __init__(
        self, num_layers: int, lmax: int = 2, width: int = 16, cutoff: float = 6.0
    ) -> None:
        super().__init__()
        import_gotennet()
        import gotennet
        from gotennet.models.components.layers import CosineCutoff

        self.bound = {"hops": num_layers + 1}  # its embedding already looks at the neighbours
        self.model = gotennet.GotenNet(
            n_atom_basis=width,
            n_interactions=num_layers,
            lmax=lmax,
            n_rbf=16,
            num_heads=2,
            cutoff_fn=CosineCutoff(cutoff),
        )
        if lmax > 2:
            self.model.sphere = Harmonics(lmax)

    def forward(self, batch: Batch) -> Tensor:
        sender, receiver = batch.edge_index
        if (sender == receiver).any():
            raise ValueError("GotenNet takes an edge to an atom's own image for a self loop")
        vectors = batch.pos[sender] - batch.pos[receiver] - batch.shift
        loops = torch.arange(len(batch.z), device=vectors.device).expand(2, -1)
        scalars, _ = self.model(
            batch.z,
            torch.cat([batch.edge_index, loops], dim=1),
            torch.cat([vectors.norm(dim=1), vectors.new_zeros(len(batch.z))]),
            torch.cat([vectors, torch.zeros_like(batch.pos)]),
        )
        return scalars  # [nodes, width]
