"""Radial and angular bases, finite at zero distance and on straight chains.

None vanishes at `max_radius`: a model must hear every edge that it is given. A fit of energies
weights the edges by the `envelope`.
"""

from functools import cache
from itertools import pairwise

import numpy as np
import torch
from scipy.optimize import brentq
from scipy.special import eval_legendre, spherical_jn
from torch import Tensor, nn

QUADRATURE_POINTS = 64


def gaussians(length: Tensor, size: int, max_radius: float) -> Tensor:
    """exp(−((d − μ_k) / spacing)²), with centres μ_k from 0 to `max_radius`: `[edges, size]`.

    >>> gaussians(torch.tensor([1.0]), size=3, max_radius=2.0)
    tensor([[0.3679, 1.0000, 0.3679]])
    """
    centres = torch.linspace(0, max_radius, size, dtype=length.dtype, device=length.device)
    return torch.exp(-(((length[:, None] - centres) * (size - 1) / max_radius) ** 2))


def bessel(length: Tensor, size: int, max_radius: float) -> Tensor:
    """sin(nπd/c) / d for n = 1 … size, scaled to a mean square of about 1 at 1 Å.

    The result is `[edges, size]`, and finite at d = 0:

    >>> bessel(torch.tensor([0.0]), size=2, max_radius=torch.pi)
    tensor([[1.4142, 2.8284]])
    """
    n = torch.arange(1, size + 1, dtype=length.dtype, device=length.device)
    frequency = n * torch.pi / max_radius
    return 2**0.5 * frequency * torch.sinc(length[:, None] * n / max_radius)


def envelope(length: Tensor, cutoff: float) -> Tensor:
    """(1 − (d/c)⁶)², which reaches 0 with no slope. It stays high for a bond close to the cutoff.

    >>> envelope(torch.tensor([0.0, 1.5, 1.7, 2.0]), cutoff=1.7)
    tensor([1.0000, 0.2789, 0.0000, 0.0000])
    """
    return (1 - (length / cutoff).clamp(max=1) ** 6).square()


def legendre(cosine: Tensor, size: int) -> Tensor:
    """Y_l0 = √(2l + 1) P_l(cos α) for l < size, by Bonnet's recursion: `[angles, size]`.

    >>> legendre(torch.tensor([-1.0]), size=3)
    tensor([[ 1.0000, -1.7321,  2.2361]])
    """
    p = [torch.ones_like(cosine), cosine]
    for n in range(1, size - 1):
        p.append(((2 * n + 1) * cosine * p[n] - n * p[n - 1]) / (n + 1))
    return torch.stack([(2 * n + 1) ** 0.5 * p[n] for n in range(size)], dim=1)


class SphericalBessel:
    """j_l(z_ln d/c) / |j_(l+1)(z_ln)|, where z_ln is the n-th root of j_l: `[edges, l, n]`.

    It sums j_l(x) = ½ ∫ cos(xt − lπ/2) P_l(t) dt over [−1, 1]. The closed form cancels badly at
    short range.
    """

    def __init__(self, orders: int, size: int, max_radius: float) -> None:
        self.orders, self.size, self.max_radius = orders, size, max_radius

    def __call__(self, length: Tensor) -> Tensor:
        frequency, phase, weight = (
            torch.as_tensor(array).to(length) for array in _quadrature(self.orders, self.size)
        )
        x = length[:, None, None, None] / self.max_radius
        return (torch.cos(x * frequency - phase) * weight).sum(dim=-1)


@cache
def _quadrature(orders: int, size: int) -> tuple[np.ndarray, ...]:
    # The roots of j_l lie between those of j_(l−1).
    roots = [np.pi * np.arange(1, size + orders)]
    for ell in range(1, orders):
        brackets = pairwise(roots[-1])
        roots.append(np.array([brentq(lambda x, n=ell: spherical_jn(n, x), *b) for b in brackets]))
    z = np.array([row[:size] for row in roots])[:, :, None]
    ells = np.arange(orders)[:, None, None]
    t, w = (a[QUADRATURE_POINTS // 2 :] for a in np.polynomial.legendre.leggauss(QUADRATURE_POINTS))
    return z * t, ells * np.pi / 2, w * eval_legendre(ells, t) / np.abs(spherical_jn(ells + 1, z))


def dense(inputs: int, outputs: int, bias: bool = True, gain: float = 1.0) -> nn.Linear:
    """A linear layer that keeps the size of its input; torch's default shrinks it threefold."""
    layer = nn.Linear(inputs, outputs, bias)
    nn.init.normal_(layer.weight, std=gain / inputs**0.5)
    return layer


def mlp(*widths: int, activation: type[nn.Module] = nn.SiLU) -> nn.Sequential:
    """Dense layers with the activation between them."""
    layers: list[nn.Module] = [dense(widths[0], widths[1])]
    for inputs, outputs in pairwise(widths[1:]):
        layers += [activation(), dense(inputs, outputs, gain=2**0.5)]
    return nn.Sequential(*layers)
