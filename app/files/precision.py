"""How far rounding may have moved a frame's atoms, from how its numbers are written."""

import re
from collections.abc import Sequence

import numpy as np

from app.geometry.graph import Array
from app.geometry.lattice import fractional, reduced

DEFAULT_TOLERANCE = 1e-4  # Å; covers five decimals and a trip through float32
NUMBER = re.compile(r"[+-]?\d*\.?(\d*)(?:[eE]([+-]?\d+))?")
ROUNDED_UP_TO = 6  # decimals; any more leave the default tolerance


def tolerance_for(decimals: int) -> float:
    """Rounding moves two copies of an atom at most √3 last digits apart; the fit needs slack.

    Fewer than three decimals mean round numbers typed by hand, not coarse rounding.

    >>> tolerance_for(1), tolerance_for(4), tolerance_for(8)
    (0.003, 0.0003, 0.0001)
    """
    return max(3 / 10 ** max(decimals, 3), DEFAULT_TOLERANCE)


def decimals_written(numbers: Sequence[str]) -> int:
    """The most of a sample, as writers may drop trailing zeros, or else enough to be precise."""
    longest = numbers[0]
    if _length_after_point(longest) <= ROUNDED_UP_TO or not longest[-4:].isdecimal():
        longest = max(numbers[:: 1 + len(numbers) // 300], key=_length_after_point)
    parts = NUMBER.match(longest)
    return len(parts[1]) - int(parts[2] or 0) if parts else 0


def decimals_in(values: Array) -> int:
    """The same where only the values are left. More than `ROUNDED_UP_TO` count as one more."""
    sample = values.ravel()[:: 1 + values.size // 300]
    scales = 10.0 ** np.arange(ROUNDED_UP_TO + 1)[:, None]
    is_round = np.abs(sample - np.rint(sample * scales) / scales) < 1e-11
    return int(np.append(is_round.all(axis=1), True).argmax())


def lattice_step(lattice: Array, padded_to: int = 0) -> float:
    """The last digit of a rounded lattice, or 0 for one that was typed and is exact.

    A typed cell has few different numbers, and no zeros that pad them to a fixed width.

    >>> lattice_step(5.431 * np.eye(3)), lattice_step(5.431 * np.eye(3), padded_to=3)
    (0.0, 0.001)
    """
    if padded_to >= 3:
        return 10.0**-padded_to
    decimals = decimals_in(lattice)
    if decimals >= ROUNDED_UP_TO:
        return 0.0
    different = len(np.unique(np.abs(lattice[lattice != 0])))
    is_rounded = (decimals >= 3 and different > 3) or (decimals == 2 and different > 6)
    return 10.0**-decimals if is_rounded else 0.0


def with_lattice(tolerance: float, pos: Array, lattice: Array, step: float) -> float:
    """Each cell by which an atom is wrapped, or a basis reduced, adds the lattice's rounding."""
    if not len(lattice) or step < 1e-5:
        return tolerance
    steps = np.vstack([np.floor(fractional(pos, lattice)), fractional(reduced(lattice), lattice)])
    cells = round(np.abs(steps).sum(axis=1).max())
    covered = 3  # by the slack that any tolerance has
    return float(f"{max(tolerance, 3 * step) + step * max(0, cells - covered):.2g}")


def _length_after_point(number: str) -> int:
    return len(number.partition(".")[2])
