"""Real spherical harmonics with their gradients, as polynomials in an edge's direction."""

from functools import cache
from itertools import product

import numpy as np
from scipy.linalg import block_diag, null_space
from scipy.special import factorial

from app.geometry.graph import Array
from app.linear.ladder.rungs import MAX_ORDER

# The components of each order l, among those of all orders.
COMPONENTS = [slice(order**2, (order + 1) ** 2) for order in range(MAX_ORDER + 1)]
ORDER_OF_COMPONENT = np.repeat(np.arange(MAX_ORDER + 1), 2 * np.arange(MAX_ORDER + 1) + 1)
# The exponents of each monomial xᵃ yᵇ zᶜ, by rising degree.
EXPONENTS = np.array(sorted(product(range(MAX_ORDER + 1), repeat=3), key=sum))
EXPONENTS = EXPONENTS[EXPONENTS.sum(axis=1) <= MAX_ORDER]


def harmonics(direction: Array) -> Array:
    """Y(u) `[edges, components]` for unit vectors `[edges, 3]`, where Y_l(u) · Y_l(v) = P_l(u · v).

    >>> x, diagonal = harmonics(np.array([[1, 0, 0], [0.6, 0.8, 0]]))
    >>> round(float(x[COMPONENTS[2]] @ diagonal[COMPONENTS[2]]), 6)  # (3 · 0.6² − 1) / 2
    0.04
    """
    return _monomials(direction) @ _coefficients().astype(direction.dtype)


def gradients(direction: Array, distance: Array) -> Array:
    """∂Y / ∂(edge vector), `[edges, 3, components]` in 1/Å. Only a step across an edge turns it."""
    derivatives = (_derivatives() @ _coefficients()).astype(direction.dtype)
    of_the_polynomial = (_monomials(direction) @ derivatives).swapaxes(0, 1)
    along_the_edge = ORDER_OF_COMPONENT.astype(direction.dtype) * harmonics(direction)
    across = of_the_polynomial - direction[:, :, None] * along_the_edge[:, None]
    return across / distance[:, None, None]


def _monomials(direction: Array) -> Array:
    powers = np.ones((MAX_ORDER + 1, 3, len(direction)), direction.dtype)
    for exponent in range(1, MAX_ORDER + 1):
        powers[exponent] = powers[exponent - 1] * direction.T
    x, y, z = (powers[EXPONENTS[:, axis], axis] for axis in range(3))
    return (x * y * z).T


@cache
def _derivatives() -> Array:
    """`[3, monomials, monomials]`: takes a polynomial's coefficients to those of its derivative."""
    lowered = EXPONENTS[None, :, :] - np.eye(3, dtype=int)[:, None, :]
    is_result = (EXPONENTS[None, :, None, :] == lowered[:, None, :, :]).all(axis=-1)
    return is_result * EXPONENTS.T[:, None, :]


@cache
def _coefficients() -> Array:
    """`[monomials, components]`. The harmonics of order l are the polynomials with no Laplacian."""
    laplacian = (_derivatives() @ _derivatives()).sum(axis=0)
    blocks = []
    for order in range(MAX_ORDER + 1):
        of_this_degree = EXPONENTS.sum(axis=1) == order
        # With these weights, a rotation mixes the monomials by an orthogonal matrix.
        weights = factorial(EXPONENTS[of_this_degree]).prod(axis=1) ** -0.5
        block = weights[:, None] * null_space(laplacian[:, of_this_degree] * weights)
        on_the_z_axis = block[EXPONENTS[of_this_degree, 2] == order]
        blocks.append(block / np.linalg.norm(on_the_z_axis))
    return block_diag(*blocks)
