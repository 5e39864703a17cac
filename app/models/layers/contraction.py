"""MACE's symmetric contraction: every equivariant polynomial of a node's features, per channel."""

from functools import cache
from itertools import combinations_with_replacement, product

import torch
from torch import Tensor, nn

from app.models.layers.irreps import Features, block, clebsch_gordan, keeps_parity

MAX_PRODUCT_ELL = 3  # higher orders pass linearly: the basis grows as (l + 1)^(2ν)


class SymmetricContraction(nn.Module):
    """m_(c L M) = Σ_ν Σ_η W_(z c L η) Σ_lm C^(LM)_(η, lm) Π_(ξ = 1…ν) A_(c l_ξ m_ξ).

    The product is symmetric in its factors, so C acts on the distinct monomials of A alone.
    """

    def __init__(
        self, max_ell: int, ell_out: int, correlation: int, width: int, species: int, group: str
    ) -> None:
        super().__init__()
        self.ell_in, self.correlation, self.group = (
            min(max_ell, MAX_PRODUCT_ELL),
            correlation,
            group,
        )
        self.ell_out = min(ell_out, MAX_PRODUCT_ELL)
        orders = range(self.ell_out + 1)
        counts = [couplings(self.ell_in, correlation, ell, group).shape[1] for ell in orders]
        self.counts = counts + [1] * (ell_out - self.ell_out)
        self.weights = nn.Parameter(
            torch.cat(
                [torch.randn(species, n, width) / (species * n) ** 0.5 for n in self.counts], 1
            )
        )

    def forward(self, a: Features, species: Tensor) -> Features:
        """`species` is an embedding of the node types, `[nodes, species]`."""
        x = torch.cat(a[: self.ell_in + 1], dim=1).transpose(0, 1)  # [lm, nodes, channels]
        basis = _all_couplings(
            self.ell_in, self.correlation, self.ell_out, self.group, x.dtype, x.device
        )
        sizes = [n * (2 * ell + 1) for ell, n in enumerate(self.counts[: self.ell_out + 1])]
        b = (
            (basis @ monomials(x.flatten(1), self.correlation))
            .unflatten(1, x.shape[1:])
            .split(sizes)
        )
        weights = torch.einsum("ns,spc->pnc", species, self.weights).split(self.counts)
        products = [
            (paths.unflatten(0, (len(w), -1)) * w[:, None]).sum(dim=0).transpose(0, 1)
            for paths, w in zip(b, weights, strict=False)
        ]
        higher = zip(a[len(b) :], weights[len(b) :], strict=False)
        return products + [x * w.transpose(0, 1) for x, w in higher]


def monomials(x: Tensor, degree: int) -> Tensor:
    """All products of 1 to `degree` rows of `x`, in the order of `_factors`."""
    terms = [x]
    for n in range(2, degree + 1):
        head, last = _recursion(len(x), n, x.device)
        terms.append(terms[-1].index_select(0, head) * x.index_select(0, last))
    return torch.cat(terms)


@cache
def couplings(max_ell: int, correlation: int, ell_out: int, group: str) -> Tensor:
    """The generalised Clebsch-Gordan coefficients: `[monomials, paths η, 2L + 1]`, in float64."""
    size = (max_ell + 1) ** 2
    every = [factors for n in range(1, correlation + 1) for factors in _factors(size, n)]
    row_of = {factors: row for row, factors in enumerate(every)}
    found = []
    for n in range(1, correlation + 1):
        for ells in combinations_with_replacement(range(max_ell + 1), n):
            trees = _coupling_trees(ells, ell_out)
            if not trees or not keeps_parity(group, *ells, ell_out):
                continue
            indices = product(*(range(size)[block(ell)] for ell in ells))
            rows = torch.tensor([row_of[tuple(sorted(factors))] for factors in indices])
            paths = torch.zeros(len(trees), len(every), 2 * ell_out + 1, dtype=torch.float64)
            paths.index_add_(1, rows, torch.stack(trees))
            found += _independent(paths)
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
def _recursion(size: int, degree: int, device: torch.device) -> Tensor:
    """Each monomial as one of the degree below, times a row."""
    below = {factors: row for row, factors in enumerate(_factors(size, degree - 1))}
    steps = [(below[factors[:-1]], factors[-1]) for factors in _factors(size, degree)]
    return torch.tensor(steps, device=device).T.contiguous()


@cache
@torch.inference_mode(False)
def _all_couplings(
    max_ell: int,
    correlation: int,
    ell_out: int,
    group: str,
    dtype: torch.dtype,
    device: torch.device,
) -> Tensor:
    parts = [couplings(max_ell, correlation, ell, group).flatten(1) for ell in range(ell_out + 1)]
    return torch.cat(parts, dim=1).T.contiguous().to(device, dtype)
