"""Atomic numbers from the ways in which people name atoms."""

import re
from functools import cache

from ase.data import chemical_symbols

from app.errors import InputError

NUMBERS = {symbol.upper(): z for z, symbol in enumerate(chemical_symbols) if z} | {"D": 1}
# With a number after them, these are also the usual names of C, H, N, O and S in biomolecules.
AMBIGUOUS = {"CA", "CD", "CE", "HE", "HG", "HO", "ND", "NE", "NH", "OG", "SG"}


@cache
def atomic_number(label: str) -> int:
    """Read `Cl`, `cl`, `CL`, `17` or `Cl2` as chlorine."""
    if label.isdecimal() and 0 < int(label) < len(chemical_symbols):
        return int(label)
    parts = re.fullmatch(r"([A-Za-z]{1,2})([\d_+\-(].*)?", label)
    if parts is None or parts[1].upper() not in NUMBERS:
        raise InputError(f"unknown element {label!r}")
    if parts[2] and parts[1] in AMBIGUOUS:
        raise InputError(
            f"the label {label!r} may mean {parts[1][0]} or {parts[1].title()}; "
            "write the element's symbol"
        )
    return NUMBERS[parts[1].upper()]
