"""The error that is left when a model must give one answer for each class of frames."""

import numpy as np

from app.geometry.graph import Array
from app.oracle.colours.hashing import first_members, numbered

# What the last cycle of an SCF leaves open, in the label's unit: a usual threshold of convergence.
SCF_PER_ATOM = 1e-6
LEAST_ATOMS = 10  # that count, since many codes set their threshold for the whole frame
SCF_MOST_SHARE = 1e-4  # of the label, so that a tiny label is not taken for zero
# Relative rounding: a few last bits in single precision, or else ten printed digits.
SINGLE_PRECISION = 3e-7
DOUBLE_PRECISION = 1e-10


def rmse_floor(colours: Array, labels: Array, atoms: Array | None = None) -> float:
    """The least RMSE of a model that gives one answer for each class: √(mean of (y − ȳ_class)²).

    Where a class holds several sizes of cell, the answer may grow with the atoms, as an energy
    does, or stay, as a band gap does. Whichever leaves less error counts.

    Args:
        colours: `[frames]`, which are equal for the frames of one class.
        labels: `[frames]`. The floor is in their unit.
        atoms: `[frames]`, or None if each class holds frames of one size.

    >>> rmse_floor(np.array([0, 0]), np.array([1.0, 3.0]))
    1.0
    >>> rmse_floor(np.array([0, 0]), np.array([1.0, 4.0]), atoms=np.array([1, 4]))
    0.0
    """
    class_of = numbered(colours)
    first = first_members(class_of)
    error = _mean_squared_error(class_of, first, labels, scale=np.ones(len(labels)))
    if atoms is not None:
        error_if_it_grows = _mean_squared_error(class_of, first, labels, atoms / atoms[first])
        error = min(error, error_if_it_grows)
    return float(np.sqrt(error))


def _mean_squared_error(class_of: Array, first: Array, labels: Array, scale: Array) -> float:
    """Of the best prediction that is each frame's `scale` times one number for its class."""
    # Measured from the first label of the class, equal labels leave exactly zero.
    offsets = labels - scale * labels[first]
    best = np.bincount(class_of, scale * offsets) / np.bincount(class_of, scale**2)
    return np.mean((offsets - scale * best[class_of]) ** 2)


def rounding(first: Array | float, second: Array | float, atoms: Array | int) -> Array:
    """How far two labels of one structure can differ by rounding, and by an SCF's last cycle.

    Args:
        first, second: The labels, in any one shape. The result has their shape and unit.
        atoms: The size of the structure.

    >>> [bool(rounding(-9.0, -9.0 + gap, atoms=2) > gap) for gap in (1.4e-6, 1e-3)]
    [True, False]
    """
    size = np.maximum(np.abs(first), np.abs(second))
    by_scf = np.minimum(SCF_PER_ATOM * np.maximum(atoms, LEAST_ATOMS), SCF_MOST_SHARE * size)
    are_single = _is_single_precision(first) & _is_single_precision(second)
    by_digits = size * np.where(are_single, SINGLE_PRECISION, DOUBLE_PRECISION)
    return np.maximum(by_scf, by_digits)


def _is_single_precision(values: Array | float) -> Array:
    return np.float32(values) == np.float64(values)


def label_gaps(first: Array, second: Array, labels: Array, atoms: Array) -> Array:
    """How far the labels of pairs of frames differ.

    A label may grow with the cell, so the two are also compared at the size of the smaller cell,
    and the smaller difference counts.

    Args:
        first, second: `[pairs]`, the numbers of the frames.
        labels, atoms: `[frames]`.

    Returns:
        `[pairs]`, in the labels' unit.
    """
    gap = np.abs(labels[first] - labels[second])
    smaller_cell = np.minimum(atoms[first], atoms[second])
    first_scaled = labels[first] * (smaller_cell / atoms[first])
    second_scaled = labels[second] * (smaller_cell / atoms[second])
    return np.minimum(gap, np.abs(first_scaled - second_scaled))
