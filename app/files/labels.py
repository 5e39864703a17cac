"""A frame's labels, under the names that programs give them."""

import math
from collections.abc import Iterable, Mapping
from functools import lru_cache

import numpy as np

from app.files.frame import Frame
from app.geometry.graph import Array

ENERGY, FORCES = "energy", "forces"
ALIASES = {
    ENERGY: ("e",),
    FORCES: ("force", "f"),
    "charge": ("total_charge", "net_charge"),
    "spin": ("total_spin",),
    "multiplicity": ("spin_multiplicity", "mult"),
}
VOIGT = np.array([[0, 5, 4], [5, 1, 3], [4, 3, 2]])


def find(values: Mapping[str, object], name: str) -> str | None:
    """The key for `name`, in any letter case or under a usual other name."""
    return name if name in values else _other_spelling(tuple(values), name)


@lru_cache(maxsize=256)
def _other_spelling(keys: tuple[str, ...], name: str) -> str | None:
    by_lower = {str(key).lower(): key for key in keys}
    names = name.lower(), *ALIASES.get(name.lower(), ())
    return next((by_lower[one] for one in names if one in by_lower), None)


def number(frame: Frame, name: str) -> float:
    """NaN unless the frame has one finite number under that name."""
    key = find(frame.properties, name)
    value = None if key is None else frame.properties[key]
    if type(value) is not float:
        value = _one_number(value)
    return float(value) if math.isfinite(value) else math.nan


def vectors(frame: Frame, name: str) -> Array | None:
    """`[atoms, 3]`, if the frame has a finite vector on each atom under that name."""
    key = find(frame.arrays, name)
    values = np.asarray(()) if key is None else np.asarray(frame.arrays[key])
    fits = values.shape == frame.graph.pos.shape and values.dtype.kind in "iuf"
    return values if fits and np.isfinite(values).all() else None


def usable_labels(frame: Frame) -> list[str]:
    numbers = [key for key in frame.properties if not math.isnan(number(frame, key))]
    return numbers + [key for key in frame.arrays if vectors(frame, key) is not None]


def why_no_label(frame: Frame, name: str) -> str:
    key = find(frame.properties, name)
    state = "missing" if key is None else f"not one finite number ({frame.properties[key]!r:.40})"
    usable = ", ".join(usable_labels(frame)) or "no labels"
    return f"the label {name!r} is {state}; the frame has {usable}"


def energy_keys(keys: Iterable[str]) -> list[str]:
    return [key for key in keys if ENERGY in str(key).lower()]


def forces(frame: Frame) -> Array | None:
    """Under that name, or under the only one like it, such as `REF_forces`."""
    key = find(frame.arrays, FORCES) or _only_one_with("force", frame.arrays)
    return None if key is None else vectors(frame, key)


def virial(frame: Frame) -> Array | None:
    """The stress times the volume, `[3, 3]`, up to a sign on which programs disagree."""
    for name in ("stress", "virial"):
        key = find(frame.properties, name) or _only_one_with(name, frame.properties)
        values = np.asarray(() if key is None else frame.properties[key])
        if values.size in (6, 9) and values.dtype.kind in "iuf" and frame.box is not None:
            tensor = values.ravel()[VOIGT] if values.size == 6 else values.reshape(3, 3)
            return tensor * (abs(np.linalg.det(frame.box[0])) if name == "stress" else 1)
    return None


def _only_one_with(word: str, values: Mapping[str, object]) -> str | None:
    keys = [key for key in values if word in str(key).lower()]
    return keys[0] if len(keys) == 1 else None


def _one_number(value: object) -> float:
    if isinstance(value, list | tuple) and len(value) == 1:
        return _one_number(value[0])
    if not isinstance(value, int | float | np.generic | np.ndarray):
        return math.nan
    array = np.asarray(value)
    return array.item() if array.size == 1 and array.dtype.kind in "iuf" else math.nan
