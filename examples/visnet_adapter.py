"""ViSNet from PyTorch Geometric, on the given edges in place of its own radius graph.

gwl audit model=custom model.target=examples/visnet_adapter.py:ViSNet
"""

import torch
from torch import Tensor, nn
from torch_geometric.data import Batch
from torch_geometric.nn.models.visnet import EquivariantScalar, ViSNetBlock
from torch_geometric.utils import scatter


class GivenEdges(nn.Module):
    """Stands in for ViSNet's `Distance`: the edges with self loops, their lengths and vectors."""

    graphs: Batch

    def forward(self, pos: Tensor, batch: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        sender, receiver = self.graphs.edge_index
        vectors = pos[sender] - pos[receiver] - self.graphs.shift
        loops = torch.arange(len(pos), device=pos.device).expand(2, -1)
        return (
            torch.cat([self.graphs.edge_index, loops], dim=1),
            torch.cat([vectors.norm(dim=1), pos.new_zeros(len(pos))]),
            torch.cat([vectors, torch.zeros_like(pos)]),
        )


class ViSNet(nn.Module):
    def __init__(
        self, num_layers: int, width: int = 16, lmax: int = 1, cutoff: float = 10.0
    ) -> None:
        super().__init__()
        self.bound = {"hops": num_layers + 1}  # its embedding already looks at the neighbours
        self.block = ViSNetBlock(
            lmax=lmax, num_heads=2, num_layers=num_layers, hidden_channels=width, cutoff=cutoff
        )
        self.block.distance = GivenEdges()
        self.output = EquivariantScalar(width)

    def forward(self, batch: Batch) -> Tensor:
        self.block.distance.graphs = batch
        atoms = self.output.pre_reduce(*self.block(batch.z, batch.pos, batch.batch))
        return scatter(atoms, batch.batch, dim_size=batch.num_graphs)
