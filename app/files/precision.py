"""How far rounding may have moved a frame's atoms, from how its numbers are written."""

import re
from collections.abc import Sequence

import numpy as np

from app.geometry.graph import Array
from app.geometry.lattice import fractional, reduced

DEFAULT_TOLERANCE = 1e-4  # Å; covers five decimals and a trip through float32
# Last digits. Rounding moves two copies of an atom at most √3 apart, and superimposing needs slack.
SLACK = 3
ROUNDED_FROM = 3  # decimals; any fewer mean round numbers typed by hand, not coarse rounding
ROUNDED_UP_TO = 6  # decimals; any more leave the default tolerance
SAMPLE_SIZE = 300  # numbers whose decimals are looked at
FLOAT_NOISE = 1e-11  # by which a float may miss the decimal number that it was read from
NEGLIGIBLE_STEP = 1e-5  # Å; the default tolerance covers a lattice that is rounded more finely
NUMBER = re.compile(r"[+-]?\d*\.?(?P<decimals>\d*)(?:[eE](?P<exponent>[+-]?\d+))?")


def tolerance_for(decimals: int) -> float:
    """The tolerance in Å of coordinates that are written in Å with so many decimals.

    >>> tolerance_for(1), tolerance_for(4), tolerance_for(8)
    (0.003, 0.0003, 0.0001)
    """
    return max(SLACK / 10 ** max(decimals, ROUNDED_FROM), DEFAULT_TOLERANCE)


def tolerance_of_array(pos: Array) -> float:
    """The tolerance in Å of positions `[atoms, 3]` from a format that stores floats in full.

    Such numbers may have been rounded on their way there. Very round ones were made so, and are
    exact.

    >>> tolerance_of_array(np.array([[0, 0.1234, 1]])), tolerance_of_array(np.array([[0, 0.5, 1]]))
    (0.0003, 0.0001)
    """
    decimals = decimals_in(pos.astype(float))
    if decimals < ROUNDED_FROM:
        return DEFAULT_TOLERANCE
    return tolerance_for(decimals)


def decimals_written(numbers: Sequence[str]) -> int:
    """The most decimals in a sample of numbers, as writers may drop trailing zeros.

    If the first number is precise already, no other is looked at.

    >>> decimals_written(["1.5", "0.125"]), decimals_written(["1.25e-2"])
    (3, 4)
    """
    longest = numbers[0]
    has_exponent = not longest[-4:].isdecimal()
    if _length_after_point(longest) <= ROUNDED_UP_TO or has_exponent:
        stride = 1 + len(numbers) // SAMPLE_SIZE
        longest = max(numbers[::stride], key=_length_after_point)
    parts = NUMBER.match(longest)
    if parts is None:
        return 0
    return len(parts["decimals"]) - int(parts["exponent"] or 0)


def decimals_in(values: Array) -> int:
    """The decimals to which floats were rounded, or `ROUNDED_UP_TO + 1` if they have more."""
    stride = 1 + values.size // SAMPLE_SIZE
    sample = values.ravel()[::stride]
    scales = 10.0 ** np.arange(ROUNDED_UP_TO + 1)[:, None]
    rounded = np.rint(sample * scales) / scales  # [decimals, sample]
    is_enough = (np.abs(sample - rounded) < FLOAT_NOISE).all(axis=1)
    if not is_enough.any():
        return ROUNDED_UP_TO + 1
    return int(is_enough.argmax())


def lattice_step(lattice: Array, padded_to: int = 0) -> float:
    """The last digit of a rounded lattice in Å, or 0 for one that was typed and is exact.

    A typed cell has few different numbers, and no zeros that pad them to a fixed width.

    Args:
        lattice: `[vectors, 3]` in Å.
        padded_to: The decimals with which the file writes all its numbers, if they are the same.

    >>> lattice_step(5.431 * np.eye(3)), lattice_step(5.431 * np.eye(3), padded_to=3)
    (0.0, 0.001)
    """
    if padded_to >= ROUNDED_FROM:
        return 10.0**-padded_to
    decimals = decimals_in(lattice)
    if decimals >= ROUNDED_UP_TO:
        return 0.0
    different = len(np.unique(np.abs(lattice[lattice != 0])))
    if decimals >= ROUNDED_FROM and different > 3:  # more than the three sides of a box
        return 10.0**-decimals
    if decimals == 2 and different > 6:  # more than any cell needs in its usual orientation
        return 10.0**-decimals
    return 0.0


def with_lattice(tolerance: float, pos: Array, lattice: Array, step: float) -> float:
    """Widen a tolerance by the rounding of the lattice.

    Each cell by which an atom is wrapped, or a basis vector reduced, adds that rounding once.

    Args:
        tolerance: That of the positions alone, in Å.
        pos: `[atoms, 3]` in Å.
        lattice: The periodic vectors `[0 to 3, 3]` in Å.
        step: The lattice's last digit in Å, as `lattice_step` gives it.
    """
    if not len(lattice) or step < NEGLIGIBLE_STEP:
        return tolerance
    wrapping = np.floor(fractional(pos, lattice))
    reduction = fractional(reduced(lattice), lattice)
    cells = round(np.abs(np.vstack([wrapping, reduction])).sum(axis=1).max())
    tolerance = max(tolerance, SLACK * step)  # which covers the first few cells
    tolerance += step * max(0, cells - SLACK)
    return float(f"{tolerance:.2g}")


def _length_after_point(number: str) -> int:
    return len(number.partition(".")[2])
