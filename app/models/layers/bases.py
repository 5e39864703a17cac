"""Radial and angular bases, finite at zero distance and on straight chains.

None vanishes at `max_radius`: a model must hear every edge that it is given. A fit of energies
weights the edges by the `envelope`. The plain layers that read a basis, `dense` and `mlp`, are here
too.
"""

from functools import cache, partial
from itertools import pairwise

import numpy as np
import torch
from scipy.optimize import brentq
from scipy.special import eval_legendre, spherical_jn
from torch import Tensor, nn

from app.geometry.graph import Array

QUADRATURE_POINTS = 64  # on [−1, 1], for the integral of a spherical Bessel function


def gaussians(length: Tensor, size: int, max_radius: float) -> Tensor:
    """Expand distances in Gaussians: exp(−((d − μ_k) / spacing)²).

    Args:
        length: `[edges]`, the distances d in Å.
        size: The number of centres μ_k, which are evenly spaced.
        max_radius: The last centre, in Å. The first is 0.

    Returns:
        `[edges, size]`.

    >>> gaussians(torch.tensor([1.0]), size=3, max_radius=2.0)
    tensor([[0.3679, 1.0000, 0.3679]])
    """
    centres = torch.linspace(0, max_radius, size, dtype=length.dtype, device=length.device)
    in_spacings = (length[:, None] - centres) * (size - 1) / max_radius
    return torch.exp(-(in_spacings**2))


def bessel(length: Tensor, size: int, max_radius: float) -> Tensor:
    """Expand distances in √2 sin(nπd/c) / d, which has a mean square of about 1 at 1 Å.

    Args:
        length: `[edges]`, the distances d in Å.
        size: The number of functions, n = 1 … size.
        max_radius: c, in Å.

    Returns:
        `[edges, size]`, finite also at d = 0.

    >>> bessel(torch.tensor([0.0]), size=2, max_radius=torch.pi)
    tensor([[1.4142, 2.8284]])
    """
    n = torch.arange(1, size + 1, dtype=length.dtype, device=length.device)
    frequency = n * torch.pi / max_radius
    return 2**0.5 * frequency * torch.sinc(length[:, None] * n / max_radius)


def envelope(length: Tensor, cutoff: float) -> Tensor:
    """Weight edges by (1 − (d/c)⁶)², which reaches 0 with no slope at the cutoff c.

    It stays high for a bond that is close to the cutoff.

    Args:
        length: `[edges]`, the distances d in Å.
        cutoff: c, in Å.

    >>> envelope(torch.tensor([0.0, 1.5, 1.7, 2.0]), cutoff=1.7)
    tensor([1.0000, 0.2789, 0.0000, 0.0000])
    """
    fraction = (length / cutoff).clamp(max=1)
    return (1 - fraction**6).square()


def legendre(cosine: Tensor, size: int) -> Tensor:
    """Expand angles in Y_l0 = √(2l + 1) P_l(cos α), by Bonnet's recursion.

    Args:
        cosine: `[angles]`, cos α.
        size: The number of orders, l = 0 … size − 1.

    Returns:
        `[angles, size]`.

    >>> legendre(torch.tensor([-1.0]), size=3)
    tensor([[ 1.0000, -1.7321,  2.2361]])
    """
    p = [torch.ones_like(cosine), cosine]
    for n in range(1, size - 1):
        p.append(((2 * n + 1) * cosine * p[n] - n * p[n - 1]) / (n + 1))
    return torch.stack([(2 * n + 1) ** 0.5 * p[n] for n in range(size)], dim=1)


class SphericalBessel:
    """Expands distances in j_l(z_ln d/c) / |j_(l+1)(z_ln)|, where z_ln is the n-th root of j_l.

    It sums j_l(x) = ½ ∫ cos(xt − lπ/2) P_l(t) dt over [−1, 1]. The closed form cancels badly at
    short range.

    Args:
        orders: The number of orders, l = 0 … orders − 1.
        size: The number of roots of each order.
        max_radius: c, in Å.
    """

    def __init__(self, orders: int, size: int, max_radius: float) -> None:
        self.orders = orders
        self.size = size
        self.max_radius = max_radius

    def __call__(self, length: Tensor) -> Tensor:
        """From the distances d in Å, `[edges]`, to `[edges, orders, size]`."""
        arrays = _quadrature(self.orders, self.size)
        frequency, phase, weight = [torch.as_tensor(array).to(length) for array in arrays]
        x = length[:, None, None, None] / self.max_radius
        return (torch.cos(x * frequency - phase) * weight).sum(dim=-1)


@cache
def _quadrature(orders: int, size: int) -> tuple[Array, Array, Array]:
    """The frequency, phase and weight of each cosine. They broadcast to `[l, n, points]`."""
    roots = _bessel_roots(orders, size)[:, :, None]
    ells = np.arange(orders)[:, None, None]

    # The integrand is even in t, so the positive half of the points gives ½ ∫.
    points, weights = np.polynomial.legendre.leggauss(QUADRATURE_POINTS)
    points = points[QUADRATURE_POINTS // 2 :]
    weights = weights[QUADRATURE_POINTS // 2 :]

    frequency = roots * points
    phase = ells * np.pi / 2
    norm = np.abs(spherical_jn(ells + 1, roots))
    return frequency, phase, weights * eval_legendre(ells, points) / norm


def _bessel_roots(orders: int, size: int) -> Array:
    """`[orders, size]`. The roots of j_0 are nπ, and those of j_l lie between those of j_(l−1)."""
    roots = list(np.pi * np.arange(1, size + orders))
    table = [roots[:size]]
    for ell in range(1, orders):
        function = partial(spherical_jn, ell)
        roots = [brentq(function, below, above) for below, above in pairwise(roots)]
        table.append(roots[:size])
    return np.array(table)


def dense(inputs: int, outputs: int, bias: bool = True, gain: float = 1.0) -> nn.Linear:
    """A linear layer that keeps the size of its input; torch's default shrinks it threefold.

    Args:
        inputs: The width of its input.
        outputs: The width of its output.
        bias: Whether it adds a constant.
        gain: The factor by which its first weights scale the root mean square of the input.
    """
    layer = nn.Linear(inputs, outputs, bias)
    nn.init.normal_(layer.weight, std=gain / inputs**0.5)
    return layer


def mlp(*widths: int, activation: type[nn.Module] = nn.SiLU) -> nn.Sequential:
    """Dense layers with an activation between each two, and none after the last.

    Args:
        *widths: Of the input, of each hidden layer, and of the output.
        activation: The class of the activation.
    """
    layers: list[nn.Module] = [dense(widths[0], widths[1])]
    for inputs, outputs in pairwise(widths[1:]):
        layers.append(activation())
        layers.append(dense(inputs, outputs, gain=2**0.5))  # the activation halves the variance
    return nn.Sequential(*layers)
