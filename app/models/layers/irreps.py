"""Features that carry irreducible representations, with the same channels for each.

Features are `[lm, nodes, channels]`, with the 2l + 1 rows of each order l = 0, 1, … in turn: one
row of scalars, three of vectors, and so on. Under O(3) order l has the natural parity (−1)^l; under
SO(3) parity plays no part.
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
ZERO_COUPLING = 1e-13  # a Clebsch-Gordan coefficient below this is a zero that float64 has rounded

Row = tuple[int, int, int]  # the order l, which copy of that order, and m from 0 to 2l


def check_orders(max_ell: int, group: str) -> None:
    """Raise an `InputError` unless these are valid values of `model.max_ell` and `model.group`."""
    require_integer("model.max_ell", max_ell, 0, MAX_ELL)
    require_choice("model.group", group, GROUPS)


def harmonics(direction: Tensor, max_ell: int) -> Tensor:
    """The real spherical harmonics Y_lm, scaled so that each order has Σ_m Y_lm² = 2l + 1.

    Args:
        direction: `[edges, 3]`, unit vectors.
        max_ell: The highest order l.

    Returns:
        `[edges, (max_ell + 1)²]`.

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
    scale = ((2 * ell + 1) / ell) ** 0.5
    return (coupling * scale).to(device, dtype)


def order_of_row(max_ell: int) -> Tensor:
    """The order l of each row of features that go up to `max_ell`.

    >>> order_of_row(1)
    tensor([0, 1, 1, 1])
    """
    rows_of_order = 2 * torch.arange(max_ell + 1) + 1
    return torch.repeat_interleave(rows_of_order)


def block(ell: int) -> slice:
    """The rows that hold the order `ell`."""
    return slice(ell**2, (ell + 1) ** 2)


def keeps_parity(group: str, *ells: int) -> bool:
    """Whether `group` allows a coupling of these orders, those of the factors and of the result."""
    return group == "SO3" or sum(ells) % 2 == 0


@constant
def clebsch_gordan(l1: int, l2: int, l3: int) -> Tensor:
    """The coefficients that couple orders l1 and l2 to l3, scaled to keep unit variance.

    They are `[2·l1 + 1, 2·l2 + 1, 2·l3 + 1]`, in float64. Two vectors couple to a scalar by their
    dot product, over √3:

    >>> clebsch_gordan(1, 1, 0)[:, :, 0].diagonal().float()
    tensor([0.5774, 0.5774, 0.5774])
    """
    if l1 == 0:  # the identity, which e3nn takes long to derive at high orders
        return torch.eye(2 * l3 + 1, dtype=torch.float64)[None]
    return o3.wigner_3j(l1, l2, l3, dtype=torch.float64) * (2 * l3 + 1) ** 0.5


class Mix(nn.Module):
    """An equivariant linear layer: it mixes the channels of each order, alike for every m.

    Args:
        copies: For each order from 0 on, how often the input holds it. Each copy has a matrix of
            its own, and their results add up.
        width: The number of channels.
        rows: Which (l, copy, m) each row of the input holds. By default there is one copy of each
            order, in turn.
    """

    matrix_of_row: Tensor  # which matrix mixes each row of the input
    lm_of_row: Tensor  # and to which row of the output it adds

    def __init__(
        self, copies: Sequence[int], width: int, rows: Sequence[Row] | None = None
    ) -> None:
        super().__init__()
        self.width = width
        self.output_rows = len(copies) ** 2
        self.weights = nn.ParameterList()  # for each order, its copies' matrices above each other
        for count in copies:
            fan_in = count * width
            self.weights.append(torch.randn(fan_in, width) / fan_in**0.5)

        if rows is None:
            rows = []
            for ell in range(len(copies)):
                rows += [(ell, 0, m) for m in range(2 * ell + 1)]
        matrix_of_row = [sum(copies[:ell]) + copy for ell, copy, _ in rows]
        lm_of_row = [ell**2 + m for ell, _, m in rows]
        self.register_buffer("matrix_of_row", torch.tensor(matrix_of_row), persistent=False)
        self.register_buffer("lm_of_row", torch.tensor(lm_of_row), persistent=False)

    def forward(self, features: Tensor) -> Tensor:
        """From `[rows, nodes, channels]` to `[lm, nodes, channels]`. Further rows are dropped."""
        stacked = torch.cat(list(self.weights.parameters())).view(-1, self.width, self.width)
        matrices = gather(stacked, self.matrix_of_row)
        if len(features) > len(matrices):
            features = features[: len(matrices)]
        mixed = torch.bmm(features, matrices)
        if len(mixed) > self.output_rows:  # some order has several copies
            return sum_into(mixed, self.lm_of_row, self.output_rows)
        return mixed


def added(features: Tensor, addend: Tensor) -> Tensor:
    """Add two sets of features `[lm, nodes, channels]`. `addend` may lack the higher orders."""
    missing_rows = len(features) - len(addend)
    if missing_rows:
        addend = nn.functional.pad(addend, (0, 0, 0, 0, 0, missing_rows))
    return features + addend
