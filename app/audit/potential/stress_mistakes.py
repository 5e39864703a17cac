"""The common mistakes in a stress, and which of them together explain a wrong one."""

from itertools import permutations, product

import numpy as np
from ase import units

from app.geometry.graph import Array

COMPONENTS = ("xx", "yy", "zz", "yz", "xz", "xy")
ORDERS = np.array(list(permutations(range(6))))  # the first is ASE's
UNITS = {  # 1 eV/Å³ in each
    "GPa": 1 / units.GPa,
    "kbar": 10 / units.GPa,
    "bar": 1 / units.bar,
    "Hartree/bohr³": units.Bohr**3 / units.Hartree,
}
SHEAR_FACTORS = {  # with what each does to the three shear components
    2.0: "are doubled, as if tensor and engineering strain were mixed up",
    0.5: "are halved, as if tensor and engineering strain were mixed up",
    -1.0: "have the opposite sign to the rest",
    0.0: "are left at zero",
}

Mistakes = dict[str, str]  # a sentence on each of "unit", "sign", "voigt_order" and "shear"


def mistakes_behind(stated: Array, slope: Array, allowance: float, volume: float) -> Mistakes:
    """The fewest mistakes that give the stated stress. There are none if no mix of them does.

    Args:
        stated: The potential's stress `[6]`.
        slope: The right one `[6]` in Voigt order, in eV/Å³.
        allowance: By how much a component may differ, in eV/Å³.
        volume: Of the cell, in Å³.
    """
    sizes = {"": 1.0, **UNITS, "eV, as a virial,": volume}
    explanations = []
    for unit, sign, shear in product(sizes, (1, -1), (1.0, *SHEAR_FACTORS)):
        factors = np.array([1, 1, 1, shear, shear, shear])
        allowances = allowance * np.maximum(factors, 1)
        errors = np.abs(sign * stated / sizes[unit] - (factors * slope)[ORDERS])
        fits = (errors <= allowances[ORDERS]).all(axis=1)
        if not fits.any():
            continue
        order = None
        if not fits[0]:
            order = ORDERS[np.where(fits, errors.sum(axis=1), np.inf).argmin()]
        explanations.append(_in_words(unit, sign, order, shear))
    return min(explanations, key=len, default={})


def _in_words(unit: str, sign: int, order: Array | None, shear: float) -> Mistakes:
    mistakes = {}
    if unit:
        mistakes["unit"] = f"Its stress is in {unit} and not in eV/Å³."
    if sign < 0:
        mistakes["sign"] = "Its stress has the wrong sign. ASE's is +dE/dε over the volume."
    if order is not None:
        its_order = ", ".join(COMPONENTS[component] for component in order)
        mistakes["voigt_order"] = (
            f"Its stress comes as {its_order}. ASE's Voigt order is {', '.join(COMPONENTS)}."
        )
    if shear != 1:
        mistakes["shear"] = (
            f"The shear components of its stress, yz, xz and xy, {SHEAR_FACTORS[shear]}."
        )
    return mistakes
