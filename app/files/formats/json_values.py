"""A frame's labels from nested lists and objects, as JSON and Parquet hold them."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from app.errors import InputError
from app.files import keys
from app.files.frame import Frame
from app.geometry.graph import Array

# For the `weight` of a frame that is not read from lines of text.
BYTES_A_FRAME = 5_000  # of JSON
TEXT_PER_BINARY = 3  # a number takes about three times as many bytes as text
# With three atoms, these have as many rows as there are atoms, and are none of theirs.
OF_THE_FRAME = re.compile(r"(?!.*(mbis|atom)).*(pole|polari|stress|virial|kpoint|kpts)", re.I)


def with_labels(frame: Frame, labels: Mapping[str, Any]) -> Frame:
    """Add values to a frame, each as a property or as a per-atom array by its shape.

    Lists of numbers become arrays. What is nested otherwise is kept as its JSON text.
    """
    properties = dict(frame.properties)
    arrays = dict(frame.arrays)
    atoms = len(frame.graph)
    for key, value in labels.items():
        numbers = as_array(value)
        if numbers is not None and numbers.size == 0:
            continue
        if numbers is not None and is_per_atom(key, numbers.shape, atoms):
            arrays[key] = numbers
        elif key.lower() in ("forces", "force", "atomic_forces") and isinstance(value, list):
            raise InputError(f"its {key} are not {atoms} rows of three numbers")
        elif numbers is not None:
            properties[key] = numbers
        elif isinstance(value, str | int | float):
            properties[key] = value
        elif value:
            properties[key] = as_json_text(value)
    return replace(frame, properties=properties, arrays=arrays)


def is_per_atom(key: str, shape: tuple[int, ...], atoms: int) -> bool:
    """Whether a frame's value of this shape has a row for each of its atoms."""
    if shape[:1] != (atoms,) or OF_THE_FRAME.match(key):
        return False
    is_energy_of_a_lone_atom = shape == (1,) and keys.keys_of(keys.ENERGY, [key])
    return not is_energy_of_a_lone_atom


def as_array(value: Any) -> Array | None:
    """A list of numbers as an array, with NaN for a null. None for any other value.

    The list may be wrapped as monty stores NumPy's arrays.
    """
    if isinstance(value, dict) and value.get("@module") == "numpy":
        value = value.get("data")
    if not isinstance(value, list):
        return None
    try:
        array = np.array(value)
        if array.dtype.kind == "O":  # it has a null
            return array.astype(float)
    except (TypeError, ValueError):  # rows of unequal length, or objects
        return None
    if array.dtype.kind not in "biuf":
        return None
    return array


def as_json_text(value: Any) -> str:
    """A list or an object as JSON, and any other value as its plain text."""
    if isinstance(value, dict | list):
        return json.dumps(value, default=str, ensure_ascii=False)
    return str(value)
