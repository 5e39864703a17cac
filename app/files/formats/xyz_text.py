"""A frame as extended XYZ, such that reading it gives all its values again.

ASE's writer would round the arrays, drop a `move_mask` that has no constraint, and let a label
named `Lattice` take the place of the cell.
"""

import json
import re
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from app.errors import InputError
from app.files import keys
from app.files.formats.typed import SpelledNumber
from app.files.frame import Frame
from app.files.values import JSON_MARK, as_tensor
from app.geometry.graph import Array, Graph

VACUUM = 20.0  # Å
COLUMN_TYPES = {"f": "R", "i": "I", "u": "I", "b": "L"}  # by NumPy's kind; the rest is text
# The format's own keys and columns, in any letter case. A label of such a name gets the suffix.
RESERVED_KEYS = ("lattice", "properties", "pbc")
RESERVED_COLUMNS = ("species", "z", "pos")
SUFFIX = "_label"
NEEDS_QUOTES = re.compile(r"""[\s"'{}\[\]=,;\\]|^$""")


def as_text(frame: Frame) -> str:
    """A frame as the lines of extended XYZ, with all its properties and per-atom arrays."""
    arrays = _columns(frame)
    words_by_column = []
    for values in arrays.values():
        for column in values.T:
            words_by_column.append([_word(value) for value in column.tolist()])
    atom_lines = [" ".join(words) for words in zip(*words_by_column, strict=True)]
    lines = [str(len(frame.graph)), _comment(frame, arrays), *atom_lines]
    return "\n".join(lines) + "\n"


def _comment(frame: Frame, arrays: dict[str, Array]) -> str:
    cell, pbc = frame.box or _box(frame.graph)
    layout = []
    for name, values in arrays.items():
        kind = COLUMN_TYPES.get(values.dtype.kind, "S")
        layout.append(f"{name}:{kind}:{values.shape[1]}")

    pairs: dict[str, Any] = {}
    if np.any(cell):
        pairs["Lattice"] = np.ravel(cell)
    pairs["Properties"] = ":".join(layout)
    pairs |= _labels(frame.properties)
    pairs["pbc"] = np.asarray(pbc, bool)
    return " ".join(f"{_quoted(key)}={_quoted(_text(key, value))}" for key, value in pairs.items())


def _columns(frame: Frame) -> dict[str, Array]:
    """The elements, the positions and the further arrays by name, each `[atoms, width]`."""
    from ase.data import chemical_symbols

    graph = frame.graph
    arrays = {"species": np.take(chemical_symbols, graph.z), "pos": graph.pos}
    for key, values in frame.arrays.items():
        name = re.sub(r"""[\s:"']+""", "_", key)
        arrays[_unused(name, RESERVED_COLUMNS, arrays)] = values
    if graph.vectors is not None:
        arrays["vectors"] = graph.vectors
    return {name: np.reshape(values, (len(graph), -1)) for name, values in arrays.items()}


def _labels(properties: Mapping[str, object]) -> dict[str, object]:
    """The properties, under keys that the format does not reserve."""
    labels: dict[str, object] = {}
    energy = keys.find(properties, keys.ENERGY)  # the format knows one, in any letter case
    for key, value in properties.items():
        reserved = list(RESERVED_KEYS)
        if key != energy:
            reserved.append(keys.ENERGY)
        if key == "virial_stress" and keys.STRESS not in properties:
            key = keys.STRESS  # its numbers no longer have mlearn's unit, sign and order
        if value is not None:
            labels[_unused(_one_line(str(key)), reserved, labels)] = value
    return labels


def _unused(name: str, reserved: Collection[str], taken: Collection[str]) -> str:
    while name.lower() in reserved or name in taken:
        name += SUFFIX
    return name


def _text(key: str, value: Any) -> str:
    """A value of the comment line, before it is quoted."""
    if isinstance(value, str):
        return _one_line(value)
    if isinstance(value, SpelledNumber):
        return value.spelling
    if hasattr(value, "symbol"):  # ASE's space group
        return str(value.symbol)
    if keys.keys_of(keys.STRESS, [key]):
        tensor = as_tensor(value)
        if tensor is not None:
            value = tensor.ravel()  # the format wants all nine numbers, in a row
    if isinstance(value, np.ndarray | np.generic | int | float):
        array = np.asarray(value)
        if array.dtype.kind in "biuf" and array.ndim <= 1:
            return " ".join(map(_number, array.ravel().tolist()))
    try:
        return JSON_MARK + json.dumps(value, default=_as_list)
    except (TypeError, ValueError) as error:
        raise InputError(f"The label {key} cannot be written as extended XYZ: {error}.") from error


def _as_list(value: Any) -> Any:
    if not isinstance(value, np.ndarray | np.generic):
        raise TypeError(f"it holds a {type(value).__name__}")
    return value.tolist()


def _one_line(text: str) -> str:
    return " ".join(text.splitlines())


def _quoted(text: str) -> str:
    if not NEEDS_QUOTES.search(text):
        return text
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    return f'"{escaped}"'


def _number(value: float) -> str:
    if isinstance(value, bool):
        return "T" if value else "F"
    return repr(value)


def _word(value: object) -> str:
    """A value of an atom's line. A float is exact, with enough decimals to be read as precise."""
    if isinstance(value, float):
        if round(value, 8) == value:
            return f"{value:15.8f}"
        return f"{value!r:>15}"
    if isinstance(value, bool):
        return _number(value)
    word = "_".join(str(value).split()) or "-"
    return word.ljust(2)


def _box(graph: Graph) -> tuple[Array, Array]:
    """Other programs want three cell vectors, so a wire or a sheet gets vacuum around it."""
    from ase.geometry import complete_cell

    cell = np.zeros((3, 3))
    pbc = np.arange(3) < len(graph.lattice)
    cell[pbc] = graph.lattice
    if graph.periodic:
        length = VACUUM + np.ptp(graph.pos, axis=0).max()
        cell[~pbc] = length * complete_cell(cell)[~pbc]
    return cell, pbc
