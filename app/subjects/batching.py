"""From NumPy graphs to the PyG batch that every network takes."""

from collections.abc import Sequence
from copy import copy

import torch
from torch_geometric.data import Batch, Data

from app.errors import InputError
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


def completed(graphs: Batch | Data, dtype: torch.dtype) -> Batch:
    """A user's own graphs as a network takes them: a batch, in `dtype`, and with `shift`."""
    batch = copy(graphs) if isinstance(graphs, Batch) else Batch.from_data_list([graphs])
    if missing := [key for key in ("z", "pos", "edge_index") if key not in batch]:
        raise InputError(f"The graphs have no {missing[0]}. They need z, pos and edge_index.")
    if "shift" not in batch:
        batch.shift = batch.pos.new_zeros(batch.edge_index.shape[1], 3)
    for key in ("pos", "shift", "vectors"):
        if key in batch:
            batch[key] = batch[key].to(dtype)
    return batch
