"""From NumPy graphs to the PyG batch that every network takes."""

from collections.abc import Sequence
from copy import copy

import numpy as np
import torch
from torch_geometric.data import Batch, Data

from app.errors import InputError
from app.geometry.graph import USUAL_INPUTS, Graph


def to_batch(graphs: Sequence[Graph], dtype: torch.dtype) -> Batch:
    """`z`, `pos`, `edge_index`, `shift`, `batch`, each frame's inputs, and any `vectors`."""
    ptr, edge_ptr = (
        np.cumsum([0, *sizes])
        for sizes in zip(*((len(g), len(g.shift)) for g in graphs), strict=True)
    )
    fields = {
        "z": [graph.z for graph in graphs],
        "pos": [graph.pos for graph in graphs],
        "edge_index": [
            graph.edge_index.T + first for graph, first in zip(graphs, ptr, strict=False)
        ],
        "shift": [graph.shift for graph in graphs],
    }
    if any(graph.vectors is not None for graph in graphs):
        fields["vectors"] = [graph.vectors_or_zeros() for graph in graphs]
    for name, usual in USUAL_INPUTS.items():
        fields[name] = [np.array([graph.inputs.get(name, usual) for graph in graphs])]
    joined = {key: torch.from_numpy(np.concatenate(parts)) for key, parts in fields.items()}
    joined |= {key: joined[key].to(dtype) for key in joined.keys() - {"z", "edge_index"}}
    joined["edge_index"] = joined["edge_index"].T.contiguous()
    nodes, edges = torch.from_numpy(ptr), torch.from_numpy(edge_ptr)
    batch = Batch(
        **joined, batch=torch.from_numpy(np.repeat(np.arange(len(graphs)), np.diff(ptr))), ptr=nodes
    )
    # What Batch.from_data_list would note for to_data_list. It takes as long as a small network.
    batch._num_graphs = len(graphs)
    batch._slice_dict = {key: edges if key in ("edge_index", "shift") else nodes for key in fields}
    batch._slice_dict |= dict.fromkeys(USUAL_INPUTS, torch.arange(len(graphs) + 1))
    batch._inc_dict = dict.fromkeys(fields, torch.zeros_like(nodes[1:])) | {
        "edge_index": nodes[:-1]
    }
    return batch


def completed(graphs: Batch | Data, dtype: torch.dtype) -> Batch:
    """A user's own graphs as a network takes them: a batch, in `dtype`, and with `shift`."""
    batch = copy(graphs) if isinstance(graphs, Batch) else Batch.from_data_list([graphs])
    if missing := [key for key in ("z", "pos", "edge_index") if key not in batch]:
        raise InputError(f"The graphs have no {missing[0]}. They need z, pos and edge_index.")
    if "shift" not in batch:
        batch.shift = batch.pos.new_zeros(batch.edge_index.shape[1], 3)
    for name in USUAL_INPUTS.keys() - set(batch.keys()):
        batch[name] = batch.pos.new_full([batch.num_graphs], USUAL_INPUTS[name])
    for key in ("pos", "shift", "vectors"):
        if key in batch:
            batch[key] = batch[key].to(dtype)
    return batch
