"""SO3net from SchNetPack (pip install schnetpack, which needs Python 3.12).

gwl audit model=custom model.target=examples/so3net_adapter.py:SO3net
"""

import torch
from schnetpack import properties, representation
from schnetpack.nn import CosineCutoff, GaussianRBF
from torch import Tensor, nn
from torch_geometric.data import Batch


class SO3net(nn.Module):
    def __init__(self, num_layers: int, lmax: int = 2, width: int = 8, cutoff: float = 6.0) -> None:
        super().__init__()
        dtype = torch.get_default_dtype()
        torch.set_default_dtype(torch.float32)  # in which alone it can be built; we cast it later
        self.model = representation.SO3net(
            n_atom_basis=width,
            n_interactions=num_layers,
            lmax=lmax,
            radial_basis=GaussianRBF(16, cutoff),
            cutoff_fn=CosineCutoff(cutoff),
        )
        torch.set_default_dtype(dtype)

    def forward(self, batch: Batch) -> Tensor:
        centre, neighbour = batch.edge_index
        inputs = {
            properties.Z: batch.z,
            properties.Rij: batch.pos[neighbour] - batch.pos[centre] + batch.shift,
            properties.idx_i: centre,
            properties.idx_j: neighbour,
        }
        return self.model(inputs)["scalar_representation"]  # [nodes, width]
