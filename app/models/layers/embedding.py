"""The first features of an atom: from its element, and from the inputs of its whole frame."""

from collections.abc import Iterable

from torch import Tensor, nn
from torch_geometric.data import Batch

from app.errors import InputError
from app.models.layers.graph import gather
from app.models.tracing import has_values

NODE_TYPES = 119  # up to oganesson
LARGEST_INPUT = 32  # in size, of a charge or a multiplicity


class TypeEmbedding(nn.Embedding):
    """h_i = W[z_i] + Σ W_name[input of i's frame], over the inputs that it has been told of."""

    def __init__(self, width: int) -> None:
        super().__init__(NODE_TYPES, width)
        self.inputs = nn.ModuleDict()

    def learn_from(self, names: Iterable[str]) -> None:
        """Add a table for each of these fields of a batch. A new table changes no output."""
        for name in names:
            self.inputs[name] = InputTable(self.weight)

    def forward(self, batch: Batch) -> Tensor:
        """`[nodes, width]`"""
        z = batch.z
        if has_values(z) and (z.min() < 0 or z.max() >= NODE_TYPES):
            raise InputError(f"The built-in models take node types from 0 to {NODE_TYPES - 1}.")
        features = super().forward(z)
        for name, table in self.inputs.items():
            features = features + gather(table(batch[name]), batch.batch)
        return features


class InputTable(nn.Embedding):
    """A row for each whole number, with a straight line between two rows.

    Args:
        like: Weights `[rows, width]`, whose width and dtype it takes.
    """

    def __init__(self, like: Tensor) -> None:
        zeros = like.new_zeros(2 * LARGEST_INPUT + 2, like.shape[1])
        super().__init__(len(zeros), zeros.shape[1], _weight=zeros)

    def forward(self, values: Tensor) -> Tensor:
        """From `[frames]` to `[frames, width]`."""
        place = values.clamp(-LARGEST_INPUT, LARGEST_INPUT) + LARGEST_INPUT
        below = place.floor().long()
        share = (place - below)[:, None]
        return (1 - share) * super().forward(below) + share * super().forward(below + 1)


def type_embeddings(network: nn.Module) -> list[TypeEmbedding]:
    return [module for module in network.modules() if isinstance(module, TypeEmbedding)]
