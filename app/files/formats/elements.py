"""Atomic numbers from the ways in which people name atoms."""

import re
from functools import cache

import numpy as np
from ase.data import atomic_masses, chemical_symbols
from numpy.typing import ArrayLike

from app.errors import InputError
from app.files.hints import Hints
from app.geometry.graph import Array

ASK_FOR_ELEMENTS = "name the types' elements in order, as in --elements Ni,Al"
MASSES = atomic_masses[1:95]  # from hydrogen to plutonium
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


def named_types(types: ArrayLike, hints: Hints, first: int = 1) -> Array:
    """The elements of the atom types from `first` on, which `--elements` lists."""
    numbers, types = [atomic_number(symbol) for symbol in hints.elements], np.asarray(types)
    if types.min() < first or types.max() - first >= len(numbers):
        raise InputError(
            f"the file has the atom types {first} to {types.max()}, and does not say which "
            f"elements they are; {ASK_FOR_ELEMENTS}"
        )
    return np.array(numbers)[types - first]


def elements_of_masses(masses: Array) -> Array:
    """Repartitioned masses and united atoms lie close to other elements, so each must fit exactly.

    >>> elements_of_masses(np.array([15.9994, 1.0, 56.0])).tolist()
    [8, 1, 26]
    """
    distinct, places = np.unique(masses.round(5), return_inverse=True)
    numbers = []
    for mass in distinct.tolist():
        last_digit = 10.0 ** -len(f"{mass:.5f}".rstrip("0").partition(".")[2])
        fitting = np.flatnonzero(np.abs(MASSES - mass) <= max(1e-3 * mass, last_digit / 2))
        if len(fitting) != 1 or distinct.tolist() == [1]:  # 1 is the mass in reduced units
            raise InputError(
                f"the mass {mass:g} is not that of one element, as after mass repartitioning; "
                f"{ASK_FOR_ELEMENTS}"
            )
        numbers.append(1 + fitting[0])
    return np.array(numbers)[places]
