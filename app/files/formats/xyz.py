"""XYZ and extended XYZ.

ASE parses the comment line. The atom lines are split here, because ASE's reader stops without a
word at a blank line and rejects atomic numbers and labels.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from typing import Any

import numpy as np
from ase.io.extxyz import key_val_str_to_dict, parse_properties

from app.errors import InputError
from app.files.formats.elements import atomic_number
from app.files.frame import Frame, tolerance_for
from app.geometry.graph import MAX_NODES, Array, Graph

RESERVED_KEY = re.compile(r"(?<!\S)(lattice|properties)(?=\s*=)", re.IGNORECASE)
NUMBER = re.compile(r"[+-]?\d*\.?(\d*)(?:[eE]([+-]?\d+))?")


def read(text: Iterable[str]) -> Iterator[Frame]:
    lines = iter(text)
    filled = filter(None, map(str.split, lines))
    for words in filled:
        if len(words) > 1 or not words[0].isdecimal():
            raise InputError(f"expected the number of atoms, found {' '.join(words)[:60]!r}")
        size = int(words[0])
        if not 0 < size <= MAX_NODES:
            raise InputError(f"there are {size:,} atoms; the range is 1 to {MAX_NODES:,}")
        comment = next(lines, "")
        rows = list(islice(filled, size))
        if len(rows) < size:
            raise InputError(
                f"the file ends after {len(rows)} of {size} atoms; it is truncated or lacks "
                "the comment line after the count"
            )
        yield _frame(_properties(comment), rows)


def _properties(comment: str) -> dict[str, Any]:
    if "=" not in comment:
        return {}
    comment, reserved = RESERVED_KEY.subn(lambda key: key[0].title(), comment.strip())
    try:
        return key_val_str_to_dict(comment)
    except (ValueError, IndexError) as error:
        if reserved:
            raise InputError(f"cannot read the comment line ({error})") from error
        return {}  # free text


def _frame(properties: dict[str, Any], rows: list[list[str]]) -> Frame:
    element, x, width = _columns(str(properties.pop("Properties", "species:S:1:pos:R:3")))
    for row in rows:
        if len(row) < width:
            raise InputError(f"expected {width} columns in the atom line {' '.join(row)[:60]!r}")
    if len(rows[0]) == width + 1 and all(row[0].isdecimal() and row[1].isdecimal() for row in rows):
        raise InputError("two columns of whole numbers come first; either may be the element")
    numbers = [word for row in rows for word in row[x : x + 3]]
    try:
        pos = np.array(numbers, dtype=float).reshape(-1, 3)
    except ValueError as error:
        raise InputError(f"a coordinate is not a number ({error})") from error
    z = [atomic_number(row[element]) for row in rows]
    graph = Graph.from_arrays(z, pos, lattice=_lattice(properties))
    # The longest of a sample: writers may drop trailing zeros.
    decimals = _decimals(max(numbers[:: 1 + len(numbers) // 300], key=_length_after_point))
    return Frame(graph, tolerance_for(decimals), properties)


@cache
def _columns(layout: str) -> tuple[int, int, int]:
    """The columns of the element and of x, and how many there are in all."""
    try:
        fields = parse_properties(layout)[0]
    except (ValueError, KeyError) as error:
        raise InputError(f"cannot read Properties={layout}") from error
    starts, width = {}, 0
    for name, (_, size) in fields.items():
        starts[name.lower()] = width
        width += size
    if "pos" not in starts or not starts.keys() & {"species", "z"}:
        raise InputError(f"Properties={layout} needs pos, and species or Z")
    return starts["species" if "species" in starts else "z"], starts["pos"], width


def _lattice(properties: dict[str, Any]) -> Array:
    cell = properties.pop("Lattice", None)
    flags = next((properties[key] for key in properties if key.lower() == "pbc"), cell is not None)
    words = " ".join(map(str, np.ravel(flags))).upper().split()
    if len(words) not in (1, 3) or not set(words) <= {"T", "TRUE", "1", "F", "FALSE", "0"}:
        raise InputError(f'pbc must look like "T T F", not {flags!r}')
    periodic = [word[0] in "T1" for word in words] * (3 // len(words))
    if not any(periodic):
        return np.empty((0, 3))
    if cell is None:
        raise InputError("pbc is set, but there is no Lattice")
    return cell.T[periodic]


def _length_after_point(number: str) -> int:
    return len(number.partition(".")[2])


def _decimals(number: str) -> int:
    parts = NUMBER.match(number)
    return len(parts[1]) - int(parts[2] or 0) if parts else 0
