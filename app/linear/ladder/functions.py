"""The functions of an edge's length that the ladder uses. Each ends at one of its cutoffs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.geometry.graph import Array
from app.linear.edges import Edges
from app.linear.radial import Radial, powers

# Å. The same for every cutoff, so that a longer one cannot look worse for want of resolution.
KNOT_SPACING = 0.25
FINE_UP_TO = 4  # elements; with more, each pair has few data, and the knots are twice as far apart
# The four cubic B-splines that overlap between two knots, as coefficients of 1, t, t² and t³.
CUBIC_SPLINES = np.array([[0, 0, 0, 1], [1, 3, 3, -3], [4, 0, -6, 3], [1, -3, 3, -1]]).T / 6
WALL_EXPONENTS = (6, 12)  # of the repulsion, which goes on below the shortest length in the data
# The channels of the moments that each cutoff adds, from the shortest on; the last number repeats.
CHANNELS_OF_ONE_ELEMENT = (5, 3, 2, 2, 1)
CHANNELS_OF_SEVERAL = (9, 3, 2, 2, 1)
HIGHEST_FREQUENCY = 3.0  # 1/Å, of a channel's wave
SHELL_BEGINS = 0.5  # of its cutoff


@dataclass(frozen=True)
class RadialFunctions:
    """For one data set.

    Attributes:
        elements: Its sorted atomic numbers.
        cutoffs: In Å, rising.
        shortest: The shortest distance between any two of its atoms, in Å.
    """

    elements: Array
    cutoffs: Sequence[float]
    shortest: float

    def pairs(self, distance: Array) -> Radial:
        """Splines, a wall, and for each cutoff an envelope, which reaches closer to its rim."""
        rims = envelopes(distance, self.cutoffs, power=6)
        wall = powers(distance, np.full_like(distance, self.shortest), WALL_EXPONENTS)
        wall = wall.times(Radial(rims.value[:, :1], rims.slope[:, :1]))
        return self._splines(distance).beside(wall).beside(rims)

    @cached_property
    def pair_cutoffs(self) -> Array:
        """Where each function of `pairs` ends."""
        walls = [self.cutoffs[0]] * len(WALL_EXPONENTS)
        return np.array([*self._knots[4:], *walls, *self.cutoffs])

    def channels(self, edges: Edges) -> Radial:
        """In its shell, each is a wave with a frequency and a phase for each pair of elements."""
        centre = edges.species[edges.centre]
        neighbour = edges.species[edges.neighbour]
        frequency, phase = self._waves[:, centre, neighbour]
        angle = frequency * edges.distance[:, None] + phase
        waves = Radial(np.cos(angle), -frequency * np.sin(angle))
        shells = self.shells(edges.distance)
        of_channel = np.searchsorted(self.cutoffs, self.channel_cutoffs)
        return waves.times(Radial(shells.value[:, of_channel], shells.slope[:, of_channel]))

    @cached_property
    def channel_cutoffs(self) -> Array:
        counts = CHANNELS_OF_SEVERAL if len(self.elements) > 1 else CHANNELS_OF_ONE_ELEMENT
        return np.repeat(self.cutoffs, np.take(counts, range(len(self.cutoffs)), mode="clip"))

    def shells(self, distance: Array) -> Radial:
        """One function a cutoff. The shortest takes all neighbours, and the others the outer ones.

        As in a trained network, neighbours at the very rim have little weight.
        """
        inner = SHELL_BEGINS * np.array(self.cutoffs, distance.dtype)
        depth = np.maximum(distance[:, None] - inner, 0)
        rise = Radial(depth**2, 2 * depth)
        rise.value[:, 0] = 1
        rise.slope[:, 0] = 0
        return rise.times(envelopes(distance, self.cutoffs, power=2))

    def _splines(self, distance: Array) -> Radial:
        count = len(self._knots) - 4
        interval, t = np.divmod((distance - np.float32(self._knots[0])) / self._spacing, 1)
        monomials = np.vander(t, 4, increasing=True)
        values = monomials @ CUBIC_SPLINES
        slopes = (monomials[:, :3] * [1, 2, 3]) @ CUBIC_SPLINES[1:] / self._spacing
        spline = interval.astype(int)[:, None] - np.arange(4)
        column = np.where((spline >= 0) & (spline < count), spline, count)  # the last is dropped
        tables = np.zeros((2, len(distance), count + 1), distance.dtype)
        np.put_along_axis(tables[0], column, values, axis=1)
        np.put_along_axis(tables[1], column, slopes, axis=1)
        return Radial(tables[0, :, :count], tables[1, :, :count])

    @property
    def _spacing(self) -> float:
        return KNOT_SPACING if len(self.elements) <= FINE_UP_TO else 2 * KNOT_SPACING

    @cached_property
    def _knots(self) -> Array:
        first = np.floor(self.shortest / self._spacing) - 3
        last = np.floor(self.cutoffs[-1] / self._spacing)
        return self._spacing * np.arange(first, last + 1)

    @cached_property
    def _waves(self) -> Array:
        """Frequencies and phases, `[2, elements, elements, channels]`, fixed at random."""
        shape = 2, len(self.elements), len(self.elements), len(self.channel_cutoffs)
        ranges = np.array([HIGHEST_FREQUENCY, 2 * np.pi])[:, None, None, None]
        return (ranges * np.random.default_rng(0).random(shape)).astype(np.float32)


def envelopes(distance: Array, cutoffs: Sequence[float], power: int) -> Radial:
    """(1 − (r / cutoff)^power)² within each cutoff, and 0 beyond it."""
    ratio = (distance[:, None] / np.array(cutoffs, distance.dtype)) ** power
    rest = np.maximum(1 - ratio, 0)
    return Radial(rest**2, -2 * power * rest * ratio / distance[:, None])
