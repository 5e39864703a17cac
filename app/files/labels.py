"""A frame's labels and its electronic state, under the names that programs give them."""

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
SPIN_WORDS = {"singlet": 1.0, "doublet": 2.0, "triplet": 3.0, "quartet": 4.0, "quintet": 5.0}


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


def state(frame: Frame) -> tuple[float, float, float]:
    """The charge, `spin` as it is written, and the multiplicity 2S + 1. NaN where not given."""
    if not _mentions_state((*frame.properties, *frame.arrays)):
        return math.nan, math.nan, math.nan
    charge, spin, multiplicity = (_stated(frame, key) for key in ("charge", "spin", "multiplicity"))
    if math.isnan(charge) and "initial_charges" in frame.arrays:
        charge = round(float(np.sum(frame.arrays["initial_charges"])), 2)
    if math.isnan(spin) and math.isnan(multiplicity) and "initial_magmoms" in frame.arrays:
        moment = np.linalg.norm(np.sum(frame.arrays["initial_magmoms"], axis=0))
        multiplicity = 1 + round(float(moment), 2)
    return charge, spin, multiplicity


def electronic_states(stated: Array) -> Array:
    """A number for each row of `state`, equal for frames of the same charge and spin.

    A frame that states neither is neutral and has the lowest spin. `spin` is the multiplicity,
    unless some frame has spin 0; then it counts unpaired electrons.

    >>> electronic_states(np.array([[0, 1, np.nan], [np.nan] * 3, [0, np.nan, 3]])).tolist()
    [0, 0, 1]
    """
    charge, spin, multiplicity = stated.T
    from_spin = spin + 1 if (spin == 0).any() else spin
    multiplicity = np.where(np.isnan(multiplicity), from_spin, multiplicity)
    pairs = np.nan_to_num(charge, nan=0).round(2) + 1j * np.nan_to_num(multiplicity, nan=1).round(2)
    return np.unique(pairs, return_inverse=True)[1]


@lru_cache(maxsize=256)
def _mentions_state(keys: tuple[str, ...]) -> bool:
    return any(
        word in str(key).lower() for key in keys for word in ("charge", "spin", "mult", "magmom")
    )


def _stated(frame: Frame, name: str) -> float:
    if (key := find(frame.properties, name)) is None:
        return math.nan
    value, word = number(frame, key), str(frame.properties[key]).lower()
    return SPIN_WORDS.get(word, math.nan) if math.isnan(value) else value


def _one_number(value: object) -> float:
    if isinstance(value, list | tuple) and len(value) == 1:
        return _one_number(value[0])
    if not isinstance(value, int | float | np.generic | np.ndarray):
        return math.nan
    array = np.asarray(value)
    return array.item() if array.size == 1 and array.dtype.kind in "iuf" else math.nan
