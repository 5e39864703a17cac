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
    """h_i = W[z_i] + Σ W_name[input of i's frame], over the inputs that it has been told of.

    Args:
        width: The number of channels of h.
    """

    def __init__(self, width: int) -> None:
        super().__init__(NODE_TYPES, width)
        self.inputs = nn.ModuleDict()

    def learn_from(self, names: Iterable[str]) -> None:
        """Add a table for each of these fields of a batch, such as "charge".

        A new table holds zeros, so it changes no output until it is trained.
        """
        for name in names:
            self.inputs[name] = InputTable(self.weight)

    def forward(self, batch: Batch) -> Tensor:
        """The features h of the batch's atoms, `[nodes, width]`."""
        z = batch.z
        if has_values(z) and (z.min() < 0 or z.max() >= NODE_TYPES):
            raise InputError(f"The built-in models take node types from 0 to {NODE_TYPES - 1}.")
        features = super().forward(z)
        for name, table in self.inputs.items():
            of_frames = table(batch[name])
            features = features + gather(of_frames, batch.batch)
        return features


class InputTable(nn.Embedding):
    """Embeds a number: it has a row for each whole one, and a straight line between two rows.

    Args:
        like: Weights `[rows, width]`, whose width and dtype it takes.
    """

    def __init__(self, like: Tensor) -> None:
        rows = 2 * LARGEST_INPUT + 2  # the largest input also reads the row above its own
        width = like.shape[1]
        super().__init__(rows, width, _weight=like.new_zeros(rows, width))

    def forward(self, values: Tensor) -> Tensor:
        """From one number for each frame, `[frames]`, to `[frames, width]`."""
        position = values.clamp(-LARGEST_INPUT, LARGEST_INPUT) + LARGEST_INPUT
        row_below = position.floor().long()
        fraction = (position - row_below)[:, None]
        from_below = (1 - fraction) * super().forward(row_below)
        from_above = fraction * super().forward(row_below + 1)
        return from_below + from_above


def type_embeddings(network: nn.Module) -> list[TypeEmbedding]:
    """Every `TypeEmbedding` inside a network. A user's own network may have none."""
    return [module for module in network.modules() if isinstance(module, TypeEmbedding)]
