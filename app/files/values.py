"""Numbers, vectors and tensors from the values that a file has under some key."""

import json
import math
from collections.abc import Mapping

import numpy as np

from app.files.keys import find
from app.geometry.graph import Array

JSON_MARK = "_JSON "  # how ASE begins a matrix in extended XYZ, such as a REF_stress
VOIGT = np.array([[0, 5, 4], [5, 1, 3], [4, 3, 2]])  # places in xx, yy, zz, yz, xz, xy


def as_number(value: object) -> float:
    """The value as a float, if it is one finite number, alone or in a list. Otherwise NaN.

    >>> as_number([2]), as_number("2"), as_number(True)
    (2.0, nan, nan)
    """
    if type(value) is not float:
        array = numeric(value)
        if array is None or array.size != 1:
            return math.nan
        value = float(array.item())
    if not math.isfinite(value):
        return math.nan
    return value


def number_under(name: str, properties: Mapping[str, object]) -> float:
    """The finite number that `properties` has under a name, in any letter case. Otherwise NaN."""
    key = find(properties, name)
    if key is None:
        return math.nan
    return as_number(properties[key])


def as_vectors(value: object, atoms: int) -> Array | None:
    """The value as floats `[atoms, 3]`, or None if it has another shape. It may hold NaN."""
    array = numeric(value)
    if array is None or array.shape != (atoms, 3):
        return None
    return array


def as_tensor(value: object) -> Array | None:
    """Nine numbers, or six in Voigt's order, as `[3, 3]`. None for any other value."""
    array = numeric(value)
    if array is None or array.size not in (6, 9):
        return None
    if array.size == 6:
        return array.ravel()[VOIGT]
    return array.reshape(3, 3)


def numeric(value: object) -> Array | None:
    """The value as an array of floats, if it consists of numbers."""
    try:
        if isinstance(value, str) and value.startswith(JSON_MARK):
            value = json.loads(value.removeprefix(JSON_MARK))
        array = np.asarray(value)
    except ValueError:  # broken JSON, or rows of unequal length
        return None
    if array.dtype.kind not in "iuf":  # whole numbers or floats
        return None
    return array.astype(float, copy=False)
