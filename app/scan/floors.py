"""The error that is left when a model must give one answer for each class of frames."""

import numpy as np

from app.geometry.graph import Array
from app.oracle.colours.hashing import first_members, numbered


def rmse_floor(colours: Array, labels: Array, atoms: Array | None = None) -> float:
    """√(mean of (y − ȳ_class)²), where a class holds frames of one size.

    Where it holds several sizes of cell, the answer may grow with the atoms, as an energy does, or
    stay, as a band gap does. Whichever leaves less error counts.

    >>> rmse_floor(np.array([0, 0]), np.array([1.0, 3.0]))
    1.0
    >>> rmse_floor(np.array([0, 0]), np.array([1.0, 4.0]), atoms=np.array([1, 4]))
    0.0
    """
    classes = numbered(colours)
    first = first_members(classes)
    errors = []
    for scale in [np.ones(len(labels))] + ([] if atoms is None else [atoms / atoms[first]]):
        offsets = labels - scale * labels[first]  # exact for ties
        means = np.bincount(classes, scale * offsets) / np.bincount(classes, scale**2)
        errors.append(np.mean((offsets - scale * means[classes]) ** 2))
    return float(np.sqrt(min(errors)))


def rounding(one: Array | float, other: Array | float, atoms: Array | int) -> Array:
    """How far two labels of one structure can differ by rounding, and by an SCF's last cycle.

    >>> [bool(rounding(-9.0, -9.0 + gap, atoms=2) > gap) for gap in (1.4e-6, 1e-3)]
    [True, False]
    """
    size = np.maximum(np.abs(one), np.abs(other))
    is_float32 = (np.float32(one) == np.float64(one)) & (np.float32(other) == np.float64(other))
    converged = np.minimum(1e-6 * np.maximum(atoms, 10), 1e-4 * size)  # a tiny label is no zero
    return np.maximum(converged, size * np.where(is_float32, 3e-7, 1e-10))


def label_gaps(one: Array, other: Array, labels: Array, atoms: Array) -> Array:
    """How far the labels of two frames differ, for the smaller cell if the label may grow."""
    smaller = np.minimum(atoms[one], atoms[other])
    first, second = (labels[side] * (smaller / atoms[side]) for side in (one, other))
    return np.minimum(np.abs(labels[one] - labels[other]), np.abs(first - second))
