"""A model of your own: gwl audit model=custom model.target=examples/my_net.py:MyNet"""

import torch
from torch import Tensor, nn
from torch_geometric.data import Batch
from torch_geometric.utils import scatter


class MyNet(nn.Module):
    """Passes scalars and vectors along the edges, and lets the scalars see the vectors' lengths."""

    def __init__(self, num_layers: int, width: int = 16) -> None:
        super().__init__()
        self.embedding = nn.Embedding(119, width)
        self.messages = nn.ModuleList(nn.Linear(width + 1, 3 * width) for _ in range(num_layers))
        self.updates = nn.ModuleList(nn.Linear(2 * width, width) for _ in range(num_layers))

    def forward(self, batch: Batch) -> Tensor:
        sender, receiver = batch.edge_index
        edge = batch.pos[receiver] - batch.pos[sender] + batch.shift  # [edges, 3]
        squared = edge.square().sum(dim=1, keepdim=True)
        s = self.embedding(batch.z)  # [nodes, width]
        v = s.new_zeros(len(s), 3, s.shape[1])  # [nodes, 3, width]
        for message, update in zip(self.messages, self.updates, strict=True):
            a, b, c = message(torch.cat([s[sender], squared], dim=1)).tanh().chunk(3, dim=1)
            sent = b[:, None] * edge[:, :, None] + c[:, None] * v[sender]
            v = v + scatter(sent, receiver, dim_size=len(s))
            heard = scatter(a, receiver, dim_size=len(s))
            s = s + update(torch.cat([heard, v.square().sum(dim=1).log1p()], dim=1)).tanh()
        return scatter(s, batch.batch, dim_size=batch.num_graphs)  # [graphs, width]
