"""Features that carry irreducible representations, with the same channels for each.

A feature is a list over the orders l = 0, 1, … of tensors `[nodes, 2l + 1, channels]`. Under O(3)
order l has the natural parity (−1)^l; under SO(3) parity plays no part.
"""

from functools import cache

import torch
from e3nn import o3
from torch import Tensor, nn

from app.errors import require_choice, require_integer
from app.geometry.motion import GROUPS

MAX_ELL = 12  # where e3nn's spherical harmonics end

Features = list[Tensor]


def check_orders(max_ell: int, group: str) -> None:
    require_integer("model.max_ell", max_ell, 0, MAX_ELL)
    require_choice("model.group", group, GROUPS)


def harmonics(direction: Tensor, max_ell: int) -> Tensor:
    """Y_lm for all l up to `max_ell`: `[edges, (max_ell + 1)²]`.

    Each order has Σ_m Y_lm² = 2l + 1:

    >>> harmonics(torch.tensor([[0.0, 0.0, 1.0]]), max_ell=1)
    tensor([[1.0000, 0.0000, 0.0000, 1.7321]])
    """
    return o3.spherical_harmonics(
        list(range(max_ell + 1)), direction, normalize=False, normalization="component"
    )


def block(ell: int) -> slice:
    """Where order l sits among the concatenated orders."""
    return slice(ell**2, (ell + 1) ** 2)


def keeps_parity(group: str, *ells: int) -> bool:
    return group == "SO3" or sum(ells) % 2 == 0


@cache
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
    """An equivariant linear layer: it mixes the channels of each order."""

    def __init__(self, inputs: list[int], outputs: int) -> None:
        super().__init__()
        self.weights = nn.ParameterList(torch.randn(size, outputs) / size**0.5 for size in inputs)

    def forward(self, features: Features) -> Features:
        return [x @ weight for x, weight in zip(features, self.weights, strict=False)]


def added(features: Features, others: Features) -> Features:
    """The sum, with the orders of `features`; `others` may have fewer or more."""
    return [x + others[ell] if ell < len(others) else x for ell, x in enumerate(features)]


def flattened(features: Features) -> Tensor:
    return torch.cat([x.flatten(1) for x in features], dim=1)
