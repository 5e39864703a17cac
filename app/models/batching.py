"""From NumPy graphs to the PyG batch that every network takes."""

from collections.abc import Sequence

import torch
from torch_geometric.data import Batch, Data

from app.geometry.graph import Graph


def to_batch(graphs: Sequence[Graph], dtype: torch.dtype) -> Batch:
    """`z`, `pos`, `edge_index`, `shift` and `batch`, and `vectors` where a graph has them."""
    items = [
        Data(
            z=torch.tensor(graph.z),
            pos=torch.tensor(graph.pos, dtype=dtype),
            edge_index=torch.tensor(graph.edge_index),
            shift=torch.tensor(graph.shift, dtype=dtype),
        )
        for graph in graphs
    ]
    if any(graph.vectors is not None for graph in graphs):
        for item, graph in zip(items, graphs, strict=True):
            item.vectors = torch.tensor(graph.vectors_or_zeros(), dtype=dtype)
    return Batch.from_data_list(items)
