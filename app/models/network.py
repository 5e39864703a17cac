"""What the built-in networks share."""

from torch import nn

from app.errors import require_choice, require_integer, require_positive
from app.oracle.bound import Bound

MAX_WIDTH = 4096


class Network(nn.Module):
    """Maps a PyG batch to `[graphs, width]`, and separates nothing beyond its `bound`."""

    bound: Bound

    def __init__(self, width: int, max_radius: float = 1.0, readout: str = "invariant") -> None:
        super().__init__()
        require_integer("model.width", width, 2, MAX_WIDTH)
        require_positive("model.max_radius", max_radius)
        require_choice("model.readout", readout, ("invariant", "equivariant"))
        self.equivariant = readout == "equivariant"
