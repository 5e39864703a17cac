"""Features that carry irreducible representations, with the same channels for each.

Features are `[lm, nodes, channels]`, with the 2l + 1 rows of each order l = 0, 1, … in turn. Under
O(3) order l has the natural parity (−1)^l; under SO(3) parity plays no part.
"""

from collections.abc import Sequence

import torch
from e3nn import o3
from torch import Tensor, nn

from app.errors import require_choice, require_integer
from app.geometry.motion import GROUPS
from app.models.layers.graph import gather, sum_into
from app.models.tracing import constant

MAX_ELL = 12  # where e3nn's spherical harmonics end, against which ours are tested

Row = tuple[int, int, int]


def check_orders(max_ell: int, group: str) -> None:
    require_integer("model.max_ell", max_ell, 0, MAX_ELL)
    require_choice("model.group", group, GROUPS)


def harmonics(direction: Tensor, max_ell: int) -> Tensor:
    """Y_lm for all l up to `max_ell`: `[edges, (max_ell + 1)²]`.

    Each order has Σ_m Y_lm² = 2l + 1:

    >>> harmonics(torch.tensor([[0.0, 0.0, 1.0]]), max_ell=1)
    tensor([[1.0000, 0.0000, 0.0000, 1.7321]])
    """
    orders = [direction.new_ones(len(direction), 1)]
    for ell in range(1, max_ell + 1):
        products = (orders[-1][:, :, None] * direction[:, None]).flatten(1)
        orders.append(products @ _raising(ell, direction.dtype, direction.device))
    return torch.cat(orders, dim=1)


@constant
def _raising(ell: int, dtype: torch.dtype, device: torch.device) -> Tensor:
    """Y_l = √((2l + 1) / l) C · (Y_(l−1) ⊗ r̂). e3nn's own takes 900 operations at l = 10."""
    coupling = clebsch_gordan(ell - 1, 1, ell).flatten(0, 1)
    return (coupling * ((2 * ell + 1) / ell) ** 0.5).to(device, dtype)


def order_of_row(max_ell: int) -> Tensor:
    """
    >>> order_of_row(1)
    tensor([0, 1, 1, 1])
    """
    return torch.repeat_interleave(2 * torch.arange(max_ell + 1) + 1)


def block(ell: int) -> slice:
    """Where order l sits among the concatenated orders."""
    return slice(ell**2, (ell + 1) ** 2)


def keeps_parity(group: str, *ells: int) -> bool:
    return group == "SO3" or sum(ells) % 2 == 0


@constant
def clebsch_gordan(l1: int, l2: int, l3: int) -> Tensor:
    """`[2·l1 + 1, 2·l2 + 1, 2·l3 + 1]` in float64, scaled to keep unit variance.

    Two vectors couple to a scalar by their dot product, over √3:

    >>> clebsch_gordan(1, 1, 0)[:, :, 0].diagonal().float()
    tensor([0.5774, 0.5774, 0.5774])
    """
    if l1 == 0:  # the identity, which e3nn takes long to derive at high orders
        return torch.eye(2 * l3 + 1, dtype=torch.float64)[None]
    return o3.wigner_3j(l1, l2, l3, dtype=torch.float64) * (2 * l3 + 1) ** 0.5


class Mix(nn.Module):
    """An equivariant linear layer: it mixes the channels of each order.

    An order may come in several `copies`, whose results add up. `rows` then says which (l, copy, m)
    each row of the input holds. Rows beyond the last order are dropped.
    """

    def __init__(
        self, copies: Sequence[int], width: int, rows: Sequence[Row] | None = None
    ) -> None:
        super().__init__()
        sizes = [count * width for count in copies]
        self.weights = nn.ParameterList(torch.randn(size, width) / size**0.5 for size in sizes)
        self.size, self.width = len(copies) ** 2, width
        rows = rows or [(ell, 0, m) for ell in range(len(copies)) for m in range(2 * ell + 1)]
        places = [(sum(copies[:ell]) + copy, ell**2 + m) for ell, copy, m in rows]
        self.matrix_of_row: Tensor
        self.lm_of_row: Tensor
        for name, index in zip(("matrix_of_row", "lm_of_row"), torch.tensor(places).T, strict=True):
            self.register_buffer(name, index.contiguous(), persistent=False)

    def forward(self, features: Tensor) -> Tensor:
        stacked = torch.cat(list(self.weights.parameters())).view(-1, self.width, self.width)
        matrices = gather(stacked, self.matrix_of_row)
        if len(features) > len(matrices):
            features = features[: len(matrices)]
        mixed = torch.bmm(features, matrices)
        return sum_into(mixed, self.lm_of_row, self.size) if len(mixed) > self.size else mixed


def added(features: Tensor, others: Tensor) -> Tensor:
    """The sum, where `others` may have fewer orders."""
    missing = len(features) - len(others)
    return features + (nn.functional.pad(others, (0, 0, 0, 0, 0, missing)) if missing else others)
