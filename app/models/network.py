"""What the built-in networks share."""

from torch import Tensor, nn

from app.errors import require_choice, require_integer, require_positive
from app.models.layers.graph import tamed
from app.oracle.bound import Bound

MAX_WIDTH = 4096
USUAL_RADIUS = 10.0  # Å
DEEP = 5  # layers, from which features can grow without bound


class Network(nn.Module):
    """Maps a PyG batch to `[graphs, width]`, and separates nothing beyond its `bound`.

    `max_radius` and `long_range` follow the data where they are None: see `subjects.suiting`.
    """

    bound: Bound

    def __init__(
        self,
        num_layers: int,
        width: int,
        max_radius: float | None = None,
        readout: str = "invariant",
        normalise: bool | None = False,
    ) -> None:
        super().__init__()
        self.max_radius = USUAL_RADIUS if max_radius is None else max_radius
        require_integer("model.width", width, 2, MAX_WIDTH)
        require_positive("model.max_radius", self.max_radius)
        require_choice("model.readout", readout, ("invariant", "equivariant"))
        self.equivariant = readout == "equivariant"
        self.is_tamed = normalise is None and num_layers >= DEEP

    def tame(self, features: Tensor, dims: int | tuple[int, ...] = -1) -> Tensor:
        """Keep a deep network's features from overflowing, at each node or edge on its own."""
        return tamed(features, dims) if self.is_tamed else features
