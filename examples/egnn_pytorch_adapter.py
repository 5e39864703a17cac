"""The sparse layer of egnn-pytorch (pip install egnn-pytorch). It has no periodic edges.

gwl audit model=custom model.target=examples/egnn_pytorch_adapter.py:EGNNPyTorch
"""

import torch
from egnn_pytorch import EGNN_Sparse
from torch import Tensor, nn
from torch_geometric.data import Batch
from torch_geometric.utils import scatter


class EGNNPyTorch(nn.Module):
    def __init__(self, num_layers: int, width: int = 16) -> None:
        super().__init__()
        self.embedding = nn.Embedding(119, width)
        self.layers = nn.ModuleList(
            EGNN_Sparse(width, norm_coors=True, norm_coors_scale_init=1.0)
            for _ in range(num_layers)
        )

    def forward(self, batch: Batch) -> Tensor:
        if batch.shift.any():
            raise ValueError("egnn-pytorch cannot follow periodic edges")
        x = torch.cat([batch.pos, self.embedding(batch.z)], dim=1)
        for layer in self.layers:
            x = layer(x, batch.edge_index, batch=batch.batch)
        return scatter(x[:, 3:], batch.batch, dim_size=batch.num_graphs)
