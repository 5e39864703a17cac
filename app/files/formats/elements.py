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
FULLY_OCCUPIED = 0.99  # a site with less holds a mixture, which is no structure
MASSES = atomic_masses[1:95]  # from hydrogen to plutonium
MASS_TOLERANCE = 1e-3  # relative; tables of masses differ by less
# Atomic numbers, by the symbol in capitals.
NUMBERS = {symbol.upper(): z for z, symbol in enumerate(chemical_symbols) if z} | {"D": 1}
# With a number after them, these are also the usual names of C, H, N, O and S in biomolecules.
AMBIGUOUS = {"CA", "CD", "CE", "HE", "HG", "HO", "ND", "NE", "NH", "OG", "SG"}
# A letter after these names a kind of site, as in Ow, HA or CB.
COMMON = set("HCNOSP")
LABEL = re.compile(r"([A-Za-z]+)([\d_+\-('*].*)?")  # letters, and maybe a number or a charge


@cache
def atomic_number(label: str, among: frozenset[int] = frozenset()) -> int:
    """The element of an atom's name. A name that may mean two elements is refused.

    Args:
        label: A symbol, an atomic number, or the name of a site.
        among: The elements of the formula, which settle a label that has two readings.

    >>> [atomic_number(label) for label in ("Cl", "cl", "CL2", "17", "Ow1", "Fe3+")]
    [17, 17, 17, 17, 8, 26]
    """
    if label.isdecimal() and 0 < int(label[:9]) < len(chemical_symbols):
        return int(label)
    parts = LABEL.fullmatch(label)
    if parts is None:
        raise InputError(f"unknown element {label!r}")
    letters = parts[1]
    by_all_letters = NUMBERS.get(letters.upper())
    by_first_letter = None
    if len(letters) == 2 and letters[0] in COMMON:
        by_first_letter = NUMBERS[letters[0]]

    if by_all_letters and by_first_letter:
        in_the_formula = among & {by_all_letters, by_first_letter}
        if len(in_the_formula) == 1:
            return min(in_the_formula)
    if letters in AMBIGUOUS and letters != label:
        raise InputError(
            f"the label {label!r} may mean {letters[0]} or {letters.title()}; "
            "write the element's symbol"
        )
    number = by_all_letters or by_first_letter
    if number is None:
        raise InputError(f"unknown element {label!r}")
    return number


def named_types(types: ArrayLike, hints: Hints, first: int = 1) -> Array:
    """The atomic numbers `[atoms]` of numbered atom types, by the list in `--elements`.

    Args:
        types: `[atoms]`, as the file has them.
        hints: With the user's `elements`.
        first: The number of the file's first type.
    """
    numbers = [atomic_number(symbol) for symbol in hints.elements]
    types = np.asarray(types)
    if types.min() < first or types.max() - first >= len(numbers):
        raise InputError(
            f"the file has the atom types {first} to {types.max()}, and does not say which "
            f"elements they are; {ASK_FOR_ELEMENTS}"
        )
    return np.array(numbers)[types - first]


def elements_of_masses(masses: Array) -> Array:
    """The atomic numbers `[atoms]` of masses `[atoms]` in dalton.

    Repartitioned masses and united atoms lie close to other elements, so each mass must be that of
    exactly one element, to the digits that it is written with.

    >>> elements_of_masses(np.array([15.9994, 1.0, 56.0])).tolist()
    [8, 1, 26]
    """
    distinct, place_of_atom = np.unique(masses.round(5), return_inverse=True)
    is_in_reduced_units = distinct.tolist() == [1]
    numbers = []
    for mass in distinct.tolist():
        decimals = f"{mass:.5f}".rstrip("0").partition(".")[2]
        rounding = 10.0 ** -len(decimals) / 2
        fitting = np.flatnonzero(np.abs(MASSES - mass) <= max(MASS_TOLERANCE * mass, rounding))
        if len(fitting) != 1 or is_in_reduced_units:
            raise InputError(
                f"the mass {mass:g} is not that of one element, as after mass repartitioning; "
                f"{ASK_FOR_ELEMENTS}"
            )
        numbers.append(1 + fitting[0])
    return np.array(numbers)[place_of_atom]
