"""A frame's labels, under the names that programs give them."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache

import numpy as np

from app.files.frame import Frame
from app.geometry.graph import Array

ENERGY, FORCES, STRESS = "energy", "forces", "stress"
ALIASES = {
    ENERGY: ("e",),
    FORCES: ("force", "f"),
    "charge": ("total_charge", "net_charge"),
    "spin": ("total_spin",),
    "multiplicity": ("spin_multiplicity", "mult"),
}
OTHER_ENERGIES = re.compile(
    "(?i)homo|lumo|gap|fermi|kin|excit|bind|solv|zero|disp|hull|ads|ion[iz]"
)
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


def is_energy(name: str) -> bool:
    return bool(energy_keys([name])) or name in ("E", "e")


def is_potential_energy(name: str) -> bool:
    return is_energy(name) and not OTHER_ENERGIES.search(name)


def energy_key(frame: Frame) -> str:
    """`energy`, or else the only label with that word in its name."""
    others = energy_keys(key for key in usable_labels(frame) if key in frame.properties)
    return others[0] if find(frame.properties, ENERGY) is None and len(others) == 1 else ENERGY


def forces_key(frame: Frame) -> str | None:
    """That name, or the only one like it, such as `REF_forces`."""
    return find(frame.arrays, FORCES) or _only_one_with("force", frame.arrays)


def forces(frame: Frame) -> Array | None:
    return None if (key := forces_key(frame)) is None else vectors(frame, key)


def stress_key(frame: Frame) -> str | None:
    values = frame.properties
    usual = (find(values, one) or _only_one_with(one, values) for one in (STRESS, "virial"))
    return next(filter(None, usual), None)


def stress(frame: Frame, name: str | None = None) -> Array | None:
    """`[3, 3]`, of a crystal. A key with "virial" in its name holds −stress times the volume."""
    values = frame.properties
    key = stress_key(frame) if name is None else find(values, name)
    given = np.asarray(() if key is None else values[key])
    if given.size not in (6, 9) or given.dtype.kind not in "iuf" or len(frame.graph.lattice) < 3:
        return None
    tensor = given.ravel()[VOIGT] if given.size == 6 else given.reshape(3, 3)
    if "virial" in str(key).lower():
        tensor = -tensor / abs(np.linalg.det(frame.graph.lattice))
    return tensor if np.isfinite(tensor).all() else None


def virial(frame: Frame) -> Array | None:
    """The stress times the volume, `[3, 3]`, up to a sign on which programs disagree."""
    if frame.box is None or np.linalg.matrix_rank(cell := frame.box[0]) < 3:
        return None
    tensor = stress(replace(frame, graph=replace(frame.graph, lattice=cell)))
    return None if tensor is None else tensor * abs(np.linalg.det(cell))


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
