"""From NumPy graphs to the PyG batch that every network takes.

A batch lays the nodes and the edges of its graphs end to end. Its fields are:

    z             [nodes]      the atomic number, or any other node type
    pos           [nodes, 3]   the positions, in Å
    edge_index    [2, edges]   each edge's sender and receiver, counted through the whole batch
    shift         [edges, 3]   the lattice vector that an edge crosses, in Å; zero in a molecule
    vectors       [nodes, 3]   a vector on each node, only if one of the graphs has them
    charge        [graphs]     of each frame, in e
    multiplicity  [graphs]     of each frame, 2S + 1
    batch         [nodes]      the graph that each node belongs to
    ptr           [graphs + 1] where each graph's nodes start, and where the last one's end
"""

from collections.abc import Sequence
from copy import copy

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Batch, Data

from app.errors import InputError
from app.geometry.graph import USUAL_INPUTS, Array, Graph

EDGE_FIELDS = ("edge_index", "shift")


def to_batch(graphs: Sequence[Graph], dtype: torch.dtype) -> Batch:
    """Join graphs into one batch on the CPU, with the fields that this module lists.

    Args:
        graphs: At least one, each with its edges.
        dtype: Of every field that is no index or node type.
    """
    node_counts = [len(graph) for graph in graphs]
    edge_counts = [len(graph.shift) for graph in graphs]
    node_starts = np.cumsum([0, *node_counts])
    edge_starts = np.cumsum([0, *edge_counts])

    edges = []
    for graph, first_node in zip(graphs, node_starts[:-1], strict=True):
        edges.append(graph.edge_index.T + first_node)
    fields = {
        "z": _joined([graph.z for graph in graphs]),
        "pos": _joined([graph.pos for graph in graphs]).to(dtype),
        "edge_index": _joined(edges).T.contiguous(),
        "shift": _joined([graph.shift for graph in graphs]).to(dtype),
    }
    if any(graph.vectors is not None for graph in graphs):
        fields["vectors"] = _joined([graph.vectors_or_zeros() for graph in graphs]).to(dtype)
    for name, default in USUAL_INPUTS.items():
        values = np.array([graph.inputs.get(name, default) for graph in graphs])
        fields[name] = torch.from_numpy(values).to(dtype)

    graph_of_node = torch.from_numpy(np.repeat(np.arange(len(graphs)), node_counts))
    batch = Batch(**fields, batch=graph_of_node, ptr=torch.from_numpy(node_starts))
    _note_how_to_split(batch, list(fields), torch.from_numpy(edge_starts))
    return batch


def completed(graphs: Batch | Data, dtype: torch.dtype) -> Batch:
    """Make a user's own PyG graphs into a batch that a network takes. Theirs are not changed.

    Args:
        graphs: One graph or a batch, with at least `z`, `pos` and `edge_index`. A missing `shift`
            becomes zero, and a missing charge or multiplicity gets its usual value.
        dtype: To which `pos`, `shift` and `vectors` are cast.
    """
    if not isinstance(graphs, Batch):
        graphs = Batch.from_data_list([graphs])
    batch = copy(graphs)
    for name in ("z", "pos", "edge_index"):
        if name not in batch:
            raise InputError(f"The graphs have no {name}. They need z, pos and edge_index.")
    if "shift" not in batch:
        batch.shift = batch.pos.new_zeros(batch.edge_index.shape[1], 3)
    for name, default in USUAL_INPUTS.items():
        if name not in batch:
            batch[name] = batch.pos.new_full([batch.num_graphs], default)
    for name in ("pos", "shift", "vectors"):
        if name in batch:
            batch[name] = batch[name].to(dtype)
    return batch


def _joined(arrays: Sequence[Array]) -> Tensor:
    return torch.from_numpy(np.concatenate(arrays))


def _note_how_to_split(batch: Batch, names: Sequence[str], edge_starts: Tensor) -> None:
    """Set what `Batch.from_data_list` would, so that `batch.to_data_list()` works.

    That function itself takes as long as a small network.
    """
    node_starts = batch.ptr
    graph_starts = torch.arange(len(node_starts))
    starts = {}
    for name in names:
        if name in EDGE_FIELDS:
            starts[name] = edge_starts
        elif name in USUAL_INPUTS:
            starts[name] = graph_starts
        else:
            starts[name] = node_starts

    # What was added to each graph's values as they were joined.
    offsets = dict.fromkeys(names, torch.zeros_like(node_starts[1:]))
    offsets["edge_index"] = node_starts[:-1]

    batch._num_graphs = len(node_starts) - 1
    batch._slice_dict = starts
    batch._inc_dict = offsets
