"""Functions of an edge's length, each with its slope."""

from typing import NamedTuple

import numpy as np

from app.geometry.graph import Array


class Radial(NamedTuple):
    """Some functions of each edge's length r, and their derivatives by r: `[edges, functions]`."""

    value: Array
    slope: Array

    def times(self, factor: "Radial") -> "Radial":
        """The product rule. `factor` may be a single function."""
        slope = self.slope * factor.value + self.value * factor.slope
        return Radial(self.value * factor.value, slope)

    def beside(self, more: "Radial") -> "Radial":
        return Radial(np.hstack([self.value, more.value]), np.hstack([self.slope, more.slope]))


def envelope(distance: Array, cutoff: float) -> Radial:
    """(1 − (r / cutoff)⁴)², which ends at the cutoff with no slope."""
    ratio = distance[:, None] / cutoff
    cube = ratio * ratio * ratio
    rest = 1 - cube * ratio
    return Radial(rest * rest, -8 / cutoff * rest * cube)


def powers(distance: Array, bond: Array, exponents: tuple[int, ...]) -> Radial:
    """(bond / r)ⁿ for each exponent n, where `bond` is each edge's usual bond length."""
    exponent = np.array(exponents, distance.dtype)
    value = np.exp(np.log(bond / distance)[:, None] * exponent)
    return Radial(value, -value * exponent / distance[:, None])


def bells(distance: Array, shortest: Array, cutoff: float, count: int) -> Radial:
    """Gaussians in log r, evenly spaced from each edge's `shortest` length towards the cutoff.

    They are narrow where bonds are stiff and wide far out. Being local, they leave a fit unsure at
    lengths that it has not seen.
    """
    spacing = np.log(cutoff / shortest) / count
    place = np.log(distance / shortest) / spacing
    offset = place[:, None] - np.arange(count, dtype=distance.dtype)
    # The floor keeps single precision from underflowing, which is slow.
    value = np.exp(np.maximum(-0.5 * offset * offset, -16))
    return Radial(value, value * offset / -(spacing * distance)[:, None])
