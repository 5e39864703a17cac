"""Numbers, vectors and tensors from the values that a file has under some key."""

import json
import math
from collections.abc import Mapping

import numpy as np

from app.files.keys import find
from app.geometry.graph import Array

NESTED = "_JSON "  # how ASE begins a matrix in extended XYZ, such as a REF_stress
VOIGT = np.array([[0, 5, 4], [5, 1, 3], [4, 3, 2]])  # places in xx, yy, zz, yz, xz, xy


def as_number(value: object) -> float:
    """NaN unless the value is one finite number, alone or in a list.

    >>> as_number([2]), as_number("2"), as_number(True)
    (2.0, nan, nan)
    """
    if type(value) is not float:
        array = numeric(value)
        value = float(array.item()) if array is not None and array.size == 1 else math.nan
    return value if math.isfinite(value) else math.nan


def number_under(name: str, properties: Mapping[str, object]) -> float:
    """NaN unless there is one finite number under that name, in any letter case."""
    key = find(properties, name)
    return math.nan if key is None else as_number(properties[key])


def as_vectors(value: object, atoms: int) -> Array | None:
    """`[atoms, 3]`, if the value is a vector on each atom. It may hold NaN."""
    array = numeric(value)
    return array if array is not None and array.shape == (atoms, 3) else None


def as_tensor(value: object) -> Array | None:
    """`[3, 3]`, from nine numbers or from six in Voigt's order. It may hold NaN."""
    array = numeric(value)
    if array is None or array.size not in (6, 9):
        return None
    return array.ravel()[VOIGT] if array.size == 6 else array.reshape(3, 3)


def numeric(value: object) -> Array | None:
    """The value as an array of floats, if it consists of numbers."""
    try:
        if isinstance(value, str) and value.startswith(NESTED):
            value = json.loads(value.removeprefix(NESTED))
        array = np.asarray(value)
    except ValueError:  # broken JSON, or rows of unequal length
        return None
    return array.astype(float, copy=False) if array.dtype.kind in "iuf" else None
