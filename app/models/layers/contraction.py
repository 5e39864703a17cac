"""MACE's symmetric contraction: every equivariant polynomial of a node's features, per channel.

e3nn gives the Clebsch-Gordan coefficients, but its tensor products are not used. They keep all
orderings of equal factors, up to ν! times too many, and they compile code when they are built,
which takes longer than a whole run here.
"""

from functools import cache
from itertools import combinations_with_replacement, compress, product

import torch
from torch import Tensor, nn

from app.errors import InputError
from app.models.layers.graph import gather
from app.models.layers.irreps import block, clebsch_gordan, keeps_parity, order_of_row
from app.models.layers.polynomials import Factors, Polynomials
from app.models.tracing import constant

MAX_COMPONENTS = 400_000  # (l + 1)^(2ν), the size of one coupling tree


class SymmetricContraction(nn.Module):
    """m_(c L M) = Σ_ν Σ_η W_(z c L η) Σ_lm C^(LM)_(η, lm) Π_(ξ = 1…ν) A_(c l_ξ m_ξ).

    The product is symmetric in its factors, so C acts on the distinct monomials of A alone.
    Orders above `max_product_ell` multiply with scalars only: the basis grows as (l + 1)^(2ν).

    >>> contraction = SymmetricContraction(2, 1, 3, 4, species=1, group="O3", max_product_ell=3)
    >>> list(contraction(torch.ones(9, 5, 4), torch.ones(5, 1)).shape)
    [4, 5, 4]
    """

    def __init__(
        self,
        max_ell: int,
        ell_out: int,
        correlation: int,
        width: int,
        species: int,
        group: str,
        max_product_ell: int,
    ) -> None:
        super().__init__()
        self.correlation, self.group = correlation, group
        self.ell_in, self.ell_out = min(max_ell, max_product_ell), min(ell_out, max_product_ell)
        _require_feasible(self.ell_in, correlation)
        # The order L of every path: each degree ν in turn, then the higher orders.
        paths = [
            ell
            for degree in range(1, correlation + 1)
            for ell in range(self.ell_out + 1)
            for _ in range(couplings(self.ell_in, degree, ell, group).shape[1])
        ]
        self.products = len(paths)
        paths += [ell for ell in range(self.ell_out + 1, ell_out + 1) for _ in range(correlation)]
        fan_in = torch.tensor([species * paths.count(ell) for ell in paths])[:, None, None]
        self.weights = nn.Parameter(torch.randn(len(paths), species, width) / fan_in.sqrt())

        higher = order_of_row(ell_out)[(self.ell_out + 1) ** 2 :] - self.ell_out - 1
        self.higher_order_of_row: Tensor
        self.register_buffer("higher_order_of_row", higher, persistent=False)

    def forward(self, a: Tensor, species: Tensor) -> Tensor:
        """`species` is an embedding of the node types, `[nodes, species]`."""
        settings = self.ell_in, self.correlation, self.ell_out, self.group
        polynomials = _polynomials(*settings, a.dtype, a.device)
        weights = torch.bmm(species.expand(len(self.weights), -1, -1), self.weights)  # by path
        if len(a) == (self.ell_in + 1) ** 2:
            return polynomials(a, weights)
        lower, higher = a.tensor_split([(self.ell_in + 1) ** 2])
        weights, others = weights.tensor_split([self.products])
        products = polynomials(lower, weights)
        if not len(others):
            return products
        return torch.cat([products, higher * self._scales(lower[0], others)])

    def _scales(self, scalars: Tensor, weights: Tensor) -> Tensor:
        """m_L / A_L = Σ_ν W_(z c L ν) A_0^(ν − 1)"""
        powers = torch.stack([scalars**n for n in range(self.correlation)])
        scales = (weights.unflatten(0, (-1, self.correlation)) * powers).sum(dim=1)
        return gather(scales, self.higher_order_of_row)


def _require_feasible(ell: int, correlation: int) -> None:
    if (ell + 1) ** (2 * correlation) > MAX_COMPONENTS:
        raise InputError(
            f"Products of {correlation} features up to order {ell} have over {MAX_COMPONENTS:,} "
            "components, which is the limit. Lower model.max_product_ell or model.correlation."
        )


@constant
def couplings(max_ell: int, degree: int, ell_out: int, group: str) -> Tensor:
    """The generalised Clebsch-Gordan coefficients: `[monomials, paths η, 2L + 1]`, in float64.

    A scalar s and a vector v have 10 monomials of degree 2, and two invariants, s² and v·v:

    >>> list(couplings(1, 2, 0, "O3").shape)
    [10, 2, 1]
    """
    size = (max_ell + 1) ** 2
    row_of = {factors: row for row, factors in enumerate(_factors(size, degree))}
    found = []
    for ells in combinations_with_replacement(range(max_ell + 1), degree):
        if keeps_parity(group, *ells, ell_out) and (trees := _coupling_trees(ells, ell_out)):
            indices = product(*(range(size)[block(ell)] for ell in ells))
            rows = torch.tensor([row_of[tuple(sorted(factors))] for factors in indices])
            paths = torch.zeros(len(trees), len(row_of), 2 * ell_out + 1, dtype=torch.float64)
            found += _independent(paths.index_add_(1, rows, torch.stack(trees)))
    return torch.stack(found, dim=1)


def _coupling_trees(ells: tuple[int, ...], ell_out: int) -> list[Tensor]:
    """Couple the factors one after another, through every possible order: `[Π(2l + 1), 2L + 1]`."""
    *earlier, last = ells
    if not earlier:
        return [torch.eye(2 * last + 1, dtype=torch.float64)] if last == ell_out else []
    return [
        torch.einsum("ai,ijk->ajk", tree, clebsch_gordan(middle, last, ell_out)).flatten(0, 1)
        for middle in range(abs(last - ell_out), last + ell_out + 1)
        for tree in _coupling_trees(tuple(earlier), middle)
    ]


def _independent(paths: Tensor) -> list[Tensor]:
    """Gram-Schmidt, as symmetry makes many trees equal. Unlike an SVD it is the same everywhere."""
    kept: list[Tensor] = []
    for path in paths:
        for other in kept:
            path = path - other * (other * path).sum() / other.square().sum()
        if path.norm() > 1e-6:
            kept.append(path * path.shape[1] ** 0.5 / path.norm())
    return kept


@cache
def _factors(size: int, degree: int) -> list[Factors]:
    return list(combinations_with_replacement(range(size), degree))


@constant
def _polynomials(
    max_ell: int,
    correlation: int,
    ell_out: int,
    group: str,
    dtype: torch.dtype,
    device: torch.device,
) -> Polynomials:
    monomials: list[Factors] = []
    blocks, orders = [], []
    for degree in range(1, correlation + 1):
        parts = [couplings(max_ell, degree, ell, group) for ell in range(ell_out + 1)]
        orders += [ell for ell, part in enumerate(parts) for _ in range(part.shape[1])]
        basis = torch.cat([part.flatten(1) for part in parts], dim=1)
        basis, factors = basis * (basis.abs() > 1e-13), _factors((max_ell + 1) ** 2, degree)
        used = basis.any(dim=1) | (degree == 1)  # all of degree 1, so that every variable occurs
        monomials += compress(factors, used.tolist())
        blocks.append(basis[used].T)
    rows = [(path, ell**2 + m) for path, ell in enumerate(orders) for m in range(2 * ell + 1)]
    paths, lm = zip(*rows, strict=True)
    return Polynomials(monomials, torch.block_diag(*blocks).to(device, dtype), paths, lm)
