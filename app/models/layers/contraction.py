"""MACE's symmetric contraction: every equivariant polynomial of a node's features, per channel.

e3nn gives the Clebsch-Gordan coefficients, but its tensor products are not used. They keep all
orderings of equal factors, up to ν! times too many, and they compile code when they are built,
which takes longer than a whole run here.
"""

from functools import cache
from itertools import combinations_with_replacement, product

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot

from app.errors import InputError
from app.models.layers.graph import gather
from app.models.layers.irreps import Features, block, clebsch_gordan, keeps_parity

MAX_COMPONENTS = 400_000  # (l + 1)^(2ν), the size of one coupling tree


class SymmetricContraction(nn.Module):
    """m_(c L M) = Σ_ν Σ_η W_(z c L η) Σ_lm C^(LM)_(η, lm) Π_(ξ = 1…ν) A_(c l_ξ m_ξ).

    The product is symmetric in its factors, so C acts on the distinct monomials of A alone.
    Orders above `max_product_ell` multiply with scalars only: the basis grows as (l + 1)^(2ν).

    >>> contraction = SymmetricContraction(2, 1, 3, 4, species=1, group="O3", max_product_ell=3)
    >>> a = [torch.ones(5, 2 * ell + 1, 4) for ell in range(3)]
    >>> [list(m.shape) for m in contraction(a, torch.ones(5, 1))]
    [[5, 1, 4], [5, 3, 4]]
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

        rows = [
            (path, lm)
            for path, ell in enumerate(paths[: self.products])
            for lm in range(ell**2, (ell + 1) ** 2)
        ]
        path_of_row, lm_of_row = torch.tensor(rows).T
        self.spread: Tensor  # copies each path's weight to its rows (η, M)
        self.collect: Tensor  # sums the rows of each (L, M)
        dtype = self.weights.dtype
        self.register_buffer("spread", one_hot(path_of_row, len(paths)).to(dtype), persistent=False)
        self.register_buffer("collect", one_hot(lm_of_row).T.to(dtype), persistent=False)

    def forward(self, a: Features, species: Tensor) -> Features:
        """`species` is an embedding of the node types, `[nodes, species]`."""
        x = torch.cat(a[: self.ell_in + 1], dim=1).transpose(0, 1)  # [lm, nodes, channels]
        components = monomials = x.flatten(1)
        settings = self.ell_in, self.correlation, self.ell_out, self.group
        (linear, _, _), *degrees = _degrees(*settings, x.dtype, x.device)
        b = [linear @ components]
        for basis, head, last in degrees:
            monomials = gather(monomials, head) * gather(components, last)
            b.append(basis @ monomials)
        by_row = (self.spread @ self.weights.flatten(1)).view(-1, *self.weights.shape[1:])
        weights = species @ by_row  # [rows, nodes, channels]
        m = (self.collect @ (torch.cat(b) * weights.flatten(1))).unflatten(1, x.shape[1:])
        products = m.transpose(0, 1).split([2 * ell + 1 for ell in range(self.ell_out + 1)], dim=1)
        if self.products == len(self.weights):
            return list(products)
        return [*products, *self._higher_orders(a, species)]

    def _higher_orders(self, a: Features, species: Tensor) -> Features:
        """m_L = A_L Σ_ν W_(z c L ν) A_0^(ν − 1)"""
        powers = torch.stack([a[0][:, 0] ** n for n in range(self.correlation)])
        higher = (species @ self.weights[self.products :]).unflatten(0, (-1, self.correlation))
        scales = zip(a[self.ell_out + 1 :], (higher * powers).sum(dim=1), strict=True)
        return [x * scale[:, None] for x, scale in scales]


def _require_feasible(ell: int, correlation: int) -> None:
    if (ell + 1) ** (2 * correlation) > MAX_COMPONENTS:
        raise InputError(
            f"Products of {correlation} features up to order {ell} have over {MAX_COMPONENTS:,} "
            "components, which is the limit. Lower model.max_product_ell or model.correlation."
        )


@cache
def couplings(max_ell: int, degree: int, ell_out: int, group: str) -> Tensor:
    """The generalised Clebsch-Gordan coefficients: `[monomials, paths η, 2L + 1]`, in float64.

    A scalar s and a vector v have 10 monomials of degree 2, and two invariants, s² and v·v:

    >>> list(couplings(max_ell=1, degree=2, ell_out=0, group="O3").shape)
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
def _factors(size: int, degree: int) -> list[tuple[int, ...]]:
    return list(combinations_with_replacement(range(size), degree))


@cache
@torch.inference_mode(False)  # a cached tensor must also serve training
def _degrees(
    max_ell: int,
    correlation: int,
    ell_out: int,
    group: str,
    dtype: torch.dtype,
    device: torch.device,
) -> list[tuple[Tensor, Tensor, Tensor]]:
    """For each degree ν: its couplings `[(L, η, M), monomials]`, and each monomial as one of the
    degree below (`head`) times a component (`last`). Monomials that nothing needs are left out."""
    size, degrees = (max_ell + 1) ** 2, []
    below: list[tuple[int, ...]] = [()]
    for degree in range(1, correlation + 1):
        parts = [couplings(max_ell, degree, ell, group).flatten(1) for ell in range(ell_out + 1)]
        basis, factors = torch.cat(parts, dim=1), _factors(size, degree)
        if degree == correlation > 1:
            used = (basis.abs().amax(dim=1) > 1e-12).nonzero().flatten().tolist()
            basis, factors = basis[used], [factors[row] for row in used]
        row_of = {monomial: row for row, monomial in enumerate(below)}
        steps = torch.tensor([(row_of[f[:-1]], f[-1]) for f in factors], device=device)
        head, last = steps.T.contiguous()
        degrees.append((basis.T.contiguous().to(device, dtype), head, last))
        below = factors
    return degrees
