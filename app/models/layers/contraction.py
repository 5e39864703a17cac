"""MACE's symmetric contraction: every equivariant polynomial of a node's features, per channel.

e3nn gives the Clebsch-Gordan coefficients, but its tensor products are not used. They keep all
orderings of equal factors, up to ν! times too many, and they compile code when they are built,
which takes longer than a whole run here.

A *path* η is one independent way to couple ν factors to an output of order L.
"""

from functools import cache
from itertools import combinations_with_replacement, compress, product

import torch
from torch import Tensor, nn

from app.errors import InputError
from app.models.layers.graph import gather
from app.models.layers.irreps import (
    ZERO_COUPLING,
    block,
    clebsch_gordan,
    keeps_parity,
    order_of_row,
)
from app.models.layers.polynomials import Factors, Polynomials
from app.models.tracing import constant

MAX_COMPONENTS = 400_000  # (l + 1)^(2ν), the size of one coupling tree
LEAST_NEW_PART = 1e-6  # the norm that a tree must have beyond the earlier ones; less is rounding


class SymmetricContraction(nn.Module):
    """m_(c L M) = Σ_ν Σ_η W_(z c L η) Σ_lm C^(LM)_(η, lm) Π_(ξ = 1…ν) A_(c l_ξ m_ξ).

    The product is symmetric in its factors, so C acts on the distinct monomials of A alone.

    Args:
        max_ell: The highest order of the input A.
        ell_out: The highest order L of the output m.
        correlation: The most factors ν in one product.
        width: The number of channels c.
        species: The width of the embedding of the node types z, on which the weights depend.
        group: "O3" or "SO3".
        max_product_ell: Orders above this multiply with scalars only, since the basis grows as
            (l + 1)^(2ν).

    >>> contraction = SymmetricContraction(2, 1, 3, 4, species=1, group="O3", max_product_ell=3)
    >>> list(contraction(torch.ones(9, 5, 4), torch.ones(5, 1)).shape)
    [4, 5, 4]
    """

    higher_order_of_row: Tensor  # of the output's rows above `max_product_ell`, counted from 0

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
        self.correlation = correlation
        self.group = group
        self.factor_ell = min(max_ell, max_product_ell)  # the highest order in a full product
        self.product_ell = min(ell_out, max_product_ell)  # the highest that comes out of one
        _require_feasible(self.factor_ell, correlation)

        # The order L of every path: the full products, and then the higher orders.
        path_orders = _path_orders(self.factor_ell, correlation, self.product_ell, group)
        self.product_paths = len(path_orders)
        for ell in range(self.product_ell + 1, ell_out + 1):
            path_orders += [ell] * correlation
        fan_in = torch.tensor([species * path_orders.count(ell) for ell in path_orders])
        weights = torch.randn(len(path_orders), species, width)
        self.weights = nn.Parameter(weights / fan_in[:, None, None].sqrt())

        first_higher = self.product_ell + 1
        higher_orders = order_of_row(ell_out)[first_higher**2 :] - first_higher
        self.register_buffer("higher_order_of_row", higher_orders, persistent=False)

    def forward(self, a: Tensor, species: Tensor) -> Tensor:
        """The messages m, `[(ell_out + 1)², nodes, channels]`.

        Args:
            a: The atomic basis A, `[(max_ell + 1)², nodes, channels]`.
            species: An embedding of the node types, `[nodes, species]`.
        """
        polynomials = _polynomials(
            self.factor_ell, self.correlation, self.product_ell, self.group, a.dtype, a.device
        )
        species_by_path = species.expand(len(self.weights), -1, -1)
        weights = torch.bmm(species_by_path, self.weights)  # [paths, nodes, channels]
        factor_rows = (self.factor_ell + 1) ** 2
        if len(a) == factor_rows:
            return polynomials(a, weights)

        lower, higher = a.tensor_split([factor_rows])
        product_weights, higher_weights = weights.tensor_split([self.product_paths])
        products = polynomials(lower, product_weights)
        if len(higher_weights) == 0:
            return products
        scalars = lower[0]
        return torch.cat([products, higher * self._scales(scalars, higher_weights)])

    def _scales(self, scalars: Tensor, weights: Tensor) -> Tensor:
        """For each row of the higher orders, m_L / A_L = Σ_ν W_(z c L ν) A_0^(ν − 1)."""
        powers = torch.stack([scalars**n for n in range(self.correlation)])
        weights = weights.unflatten(0, (-1, self.correlation))  # [L, ν, nodes, channels]
        scales = (weights * powers).sum(dim=1)
        return gather(scales, self.higher_order_of_row)


def _require_feasible(ell: int, correlation: int) -> None:
    if (ell + 1) ** (2 * correlation) > MAX_COMPONENTS:
        raise InputError(
            f"Products of {correlation} features up to order {ell} have over {MAX_COMPONENTS:,} "
            "components, which is the limit. Lower model.max_product_ell or model.correlation."
        )


def _path_orders(max_ell: int, correlation: int, ell_out: int, group: str) -> list[int]:
    """The order L of each path, for each degree ν in turn."""
    orders = []
    for degree in range(1, correlation + 1):
        for ell in range(ell_out + 1):
            path_count = couplings(max_ell, degree, ell, group).shape[1]
            orders += [ell] * path_count
    return orders


@constant
def couplings(max_ell: int, degree: int, ell_out: int, group: str) -> Tensor:
    """The generalised Clebsch-Gordan coefficients: `[monomials, paths η, 2L + 1]`, in float64.

    Args:
        max_ell: The highest order of a factor.
        degree: The number of factors ν.
        ell_out: The order L of the result.
        group: "O3" or "SO3".

    A scalar s and a vector v have 10 monomials of degree 2, and two invariants, s² and v·v:

    >>> list(couplings(1, 2, 0, "O3").shape)
    [10, 2, 1]
    """
    rows = range((max_ell + 1) ** 2)
    monomials = _monomials(len(rows), degree)
    number_of = {factors: number for number, factors in enumerate(monomials)}
    paths = []
    for ells in combinations_with_replacement(range(max_ell + 1), degree):
        if not keeps_parity(group, *ells, ell_out):
            continue
        trees = _coupling_trees(ells, ell_out)
        if not trees:
            continue
        # A tree has a coefficient for each ordering of the factors. Those of a monomial add up.
        orderings = product(*[rows[block(ell)] for ell in ells])
        numbers = torch.tensor([number_of[tuple(sorted(factors))] for factors in orderings])
        symmetric = torch.zeros(len(trees), len(monomials), 2 * ell_out + 1, dtype=torch.float64)
        symmetric.index_add_(1, numbers, torch.stack(trees))
        paths += _independent(symmetric)
    return torch.stack(paths, dim=1)


def _coupling_trees(ells: tuple[int, ...], ell_out: int) -> list[Tensor]:
    """Couple the factors one after another, through every possible order: `[Π(2l + 1), 2L + 1]`."""
    *earlier, last = ells
    if not earlier:
        if last != ell_out:
            return []
        return [torch.eye(2 * last + 1, dtype=torch.float64)]
    trees = []
    for middle in range(abs(last - ell_out), last + ell_out + 1):
        for tree in _coupling_trees(tuple(earlier), middle):
            coupled = torch.einsum("ai,ijk->ajk", tree, clebsch_gordan(middle, last, ell_out))
            trees.append(coupled.flatten(0, 1))
    return trees


def _independent(paths: Tensor) -> list[Tensor]:
    """Gram-Schmidt, as symmetry makes many trees equal. Unlike an SVD it is the same everywhere."""
    kept: list[Tensor] = []
    for path in paths:
        for earlier in kept:
            path = path - earlier * (earlier * path).sum() / earlier.square().sum()
        if path.norm() > LEAST_NEW_PART:
            components = path.shape[1]
            kept.append(path * components**0.5 / path.norm())
    return kept


@cache
def _monomials(variables: int, degree: int) -> list[Factors]:
    return list(combinations_with_replacement(range(variables), degree))


@constant
def _polynomials(
    max_ell: int,
    correlation: int,
    ell_out: int,
    group: str,
    dtype: torch.dtype,
    device: torch.device,
) -> Polynomials:
    """One polynomial for each path and M. It takes its path's weight, and adds to the row LM."""
    monomials: list[Factors] = []
    blocks = []  # for each degree, [its polynomials, its monomials]
    for degree in range(1, correlation + 1):
        by_order = [couplings(max_ell, degree, ell, group) for ell in range(ell_out + 1)]
        basis = torch.cat([paths.flatten(1) for paths in by_order], dim=1)
        basis = basis * (basis.abs() > ZERO_COUPLING)
        is_used = basis.any(dim=1)
        if degree == 1:  # so that every variable occurs
            is_used[:] = True
        monomials += compress(_monomials((max_ell + 1) ** 2, degree), is_used.tolist())
        blocks.append(basis[is_used].T)
    coefficients = torch.block_diag(*blocks).to(device, dtype)

    weight_of_row = []
    output_of_row = []
    for path, ell in enumerate(_path_orders(max_ell, correlation, ell_out, group)):
        for m in range(2 * ell + 1):
            weight_of_row.append(path)
            output_of_row.append(ell**2 + m)
    return Polynomials(monomials, coefficients, weight_of_row, output_of_row)
