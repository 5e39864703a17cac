"""Atomic numbers from the ways in which people name atoms."""

import re
from functools import cache

from ase.data import chemical_symbols

from app.errors import InputError

NUMBERS = {symbol.upper(): z for z, symbol in enumerate(chemical_symbols) if z} | {"D": 1}
# With a number after them, these are also the usual names of C, H, N, O and S in biomolecules.
AMBIGUOUS = {"CA", "CD", "CE", "HE", "HG", "HO", "ND", "NE", "NH", "OG", "SG"}
# A letter after these names a kind of site, as in Ow, HA or CB.
COMMON = set("HCNOSP")


@cache
def atomic_number(label: str, among: frozenset[int] = frozenset()) -> int:
    """`among` are the elements of the formula, which settle a label that has two readings.

    >>> [atomic_number(label) for label in ("Cl", "cl", "CL2", "17", "Ow1", "Fe3+")]
    [17, 17, 17, 17, 8, 26]
    """
    if label.isdecimal() and 0 < int(label[:9]) < len(chemical_symbols):
        return int(label)
    parts = re.fullmatch(r"([A-Za-z]+)([\d_+\-('*].*)?", label)
    letters = "" if parts is None else parts[1]
    whole = NUMBERS.get(letters.upper())
    first = NUMBERS[letters[0]] if len(letters) == 2 and letters[0] in COMMON else None
    if whole and first and (whole in among) != (first in among):
        return whole if whole in among else first
    if letters in AMBIGUOUS and letters != label:
        raise InputError(
            f"the label {label!r} may mean {letters[0]} or {letters.title()}; "
            "write the element's symbol"
        )
    if (number := whole or first) is None:
        raise InputError(f"unknown element {label!r}")
    return number
