"""TensorNet from TorchMD-Net (pip install torchmd-net), on the given edges.

gwl audit model=custom model.target=examples/tensornet_adapter.py:TensorNet

It also works by name, on a graph of its own and so without crystals:
gwl audit model=custom model.target=torchmdnet.models.tensornet:TensorNet
"""

import torch
from torch import Tensor, nn
from torch_geometric.data import Batch
from torchmdnet.models import tensornet


class GivenEdges(nn.Module):
    """Stands in for the neighbour list: the edges with self loops, their lengths and vectors."""

    graphs: Batch

    def forward(self, pos: Tensor, batch: Tensor, box: None) -> tuple[Tensor, Tensor, Tensor]:
        sender, receiver = self.graphs.edge_index
        vectors = pos[sender] - pos[receiver] - self.graphs.shift
        lengths = vectors.norm(dim=1)
        # TensorNet normalises no vector from an atom to itself, so we do for its periodic images.
        vectors = vectors / lengths.where(sender == receiver, 1)[:, None]
        loops = torch.arange(len(pos), device=pos.device).expand(2, -1)
        return (
            torch.cat([self.graphs.edge_index, loops], dim=1),
            torch.cat([lengths, pos.new_zeros(len(pos))]),
            torch.cat([vectors, torch.zeros_like(pos)]),
        )


class TensorNet(nn.Module):
    def __init__(self, num_layers: int, width: int = 16, cutoff: float = 6.0) -> None:
        super().__init__()
        self.bound = {"hops": num_layers + 1}  # its embedding already looks at the neighbours
        self.model = tensornet.TensorNet(
            hidden_channels=width,
            num_layers=num_layers,
            num_rbf=16,
            cutoff_upper=cutoff,
            static_shapes=False,
            dtype=torch.get_default_dtype(),
        )
        self.model.distance = GivenEdges()

    def forward(self, batch: Batch) -> Tensor:
        self.model.distance.graphs = batch
        return self.model(batch.z, batch.pos, batch.batch)[0]  # [nodes, width]
