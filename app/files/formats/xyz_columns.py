"""The columns of an XYZ frame's atom lines, as `Properties=species:S:1:pos:R:3` lays them out."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from app.errors import InputError
from app.files.formats.typed import as_floats
from app.geometry.graph import Array

KINDS = {"S", "I", "R", "L"}  # text, whole numbers, floats and flags
GEOMETRY = ("species", "z", "pos")  # in any letter case


class ColumnSpan(NamedTuple):
    """The columns of one array: their kind, the first of them, and how many there are."""

    kind: str
    start: int
    width: int


class ColumnLayout(NamedTuple):
    """What the columns of an atom's line hold.

    Attributes:
        element: The column of the element.
        x: That of the first coordinate.
        width: The number of columns in all.
        arrays: The columns of the further arrays, by name.
    """

    element: int
    x: int
    width: int
    arrays: dict[str, ColumnSpan]


@dataclass(frozen=True)
class AtomColumns(Mapping):
    """A frame's further per-atom arrays by name, each converted only when it is asked for.

    An array is `[atoms]` or `[atoms, width]`. One that should hold numbers and does not raises an
    `InputError` at that time.
    """

    spans: dict[str, ColumnSpan]
    atom_lines: str

    def __getitem__(self, name: str) -> Array:
        kind, start, width = self.spans[name]
        words = words_in_columns(split_lines(self.atom_lines), start, width)
        if kind in "RI":
            values, _ = as_numbers(words, f"a value of {name}")
        else:
            values = np.array(words)
        if kind == "I":
            values = values.astype(int)
        if width > 1:
            return values.reshape(-1, width)
        return values

    def __contains__(self, name: object) -> bool:
        return name in self.spans

    def __iter__(self) -> Iterator[str]:
        return iter(self.spans)

    def __len__(self) -> int:
        return len(self.spans)


@cache
def layout_of(text: str) -> ColumnLayout:
    """Read the value of `Properties`, which has a name, a kind and a width for each array.

    >>> layout_of("species:S:1:pos:R:3:forces:R:3").arrays
    {'forces': ColumnSpan(kind='R', start=4, width=3)}
    """
    parts = text.strip("\"',;").split(":")
    names = parts[0::3]
    kinds = [kind.upper() for kind in parts[1::3]]
    widths = parts[2::3]
    if len(parts) % 3 or not set(kinds) <= KINDS or not all(map(str.isdecimal, widths)):
        raise InputError(f"cannot read Properties={text}")

    spans = {}
    column = 0
    for name, kind, width in zip(names, kinds, widths, strict=True):
        if name.lower() in GEOMETRY:
            name = name.lower()
        spans[name] = ColumnSpan(kind, column, int(width))
        column += int(width)

    symbols = spans.pop("species", None)
    atomic_numbers = spans.pop("z", None)
    element = symbols or atomic_numbers
    pos = spans.pop("pos", None)
    if element is None or pos is None or pos.width != 3:
        raise InputError(f"Properties={text} needs pos:R:3, and species or Z")
    return ColumnLayout(element.start, pos.start, column, spans)


def split_lines(atom_lines: str) -> list[list[str]]:
    """The words of each line."""
    return [line.split() for line in atom_lines.rstrip("\n").split("\n")]


def words_in_columns(rows: list[list[str]], start: int, width: int) -> list[str]:
    """The words in `width` columns from `start` on, one row after another."""
    end = start + width
    return [word for row in rows for word in row[start:end]]


def as_numbers(words: list[str], what: str) -> tuple[Array, list[str]]:
    """Convert words to floats. A message calls one of them `what`.

    Returns:
        The floats `[words]`, and the words as Python writes numbers, with `e` for Fortran's `D`.
    """
    try:
        return np.array(words, dtype=float), words
    except ValueError as error:
        respelled = as_floats(words)
        try:
            return np.array(respelled, dtype=float), respelled
        except ValueError:
            raise InputError(f"{what} is not a number ({error})") from error
