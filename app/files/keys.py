"""Which of a frame's keys hold its energy, its forces and its stress.

A key is a quantity and a method: `REF_forces` are the forces by the method "ref". Labels of one
method belong together, and those of two methods are never mixed.
"""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from app.errors import InputError
from app.files.units import Unit, energy_unit, forces_unit, stress_unit

ENERGY = "energy"
FORCES = "forces"
STRESS = "stress"
QUANTITIES = (ENERGY, FORCES, STRESS)
FREE_ENERGY = "free_energy"  # of smeared electrons; the forces are its gradient
LEFT_OUT = "none"  # in place of a key

# The other names that files have for a key, in lower case.
ALIASES = {
    ENERGY: ("e",),
    FORCES: ("force", "f"),
    "charge": ("total_charge", "net_charge"),
    "spin": ("total_spin",),
    "multiplicity": ("spin_multiplicity", "mult"),
}
# Of several energies, the one that a set is meant to be fitted to.
USUAL_ENERGIES = (
    ENERGY,
    "uncorrected_total_energy",  # MPtrj
    "dft_total_energy",  # SPICE
    "wb97x_dz.energy",  # ANI-1x
    "total_energy",
)
# The word by which a key names its quantity. What is left of the key names the method.
QUANTITY_WORDS = {
    ENERGY: re.compile(r"energy|^e$"),
    FORCES: re.compile(r"forces?|gradients?|^f$"),
    STRESS: re.compile(r"stress(es)?|virials?"),
}
PER_ATOM = re.compile(r"per.?atom|per_at$|/atom")
# These change an energy by a constant an atom or not at all, so it keeps its forces.
NO_METHOD = re.compile(
    r"total|potential|free|(un)?corrected|formation|atomi[sz]ation|cohesive|atomic|[\W_]"
)
# These are about a label, as `energy_weight` is, and are none themselves.
ABOUT_A_LABEL = re.compile(
    r"weight|sigma$|std|err|uncert|unit|mask|norm|max|rms|cut|thresh|calculate|(^|_)(var|has|tol)"
)
UNIT_NAMED = {ENERGY: energy_unit, FORCES: forces_unit, STRESS: stress_unit}
# An energy with such a word is not the potential energy.
OTHER_ENERGIES = re.compile(
    r"homo|lumo|gap|fermi|(^|_)e?kin|excit|bind|solv|zero|zp|disp|hull|ads|ioni[sz]|gibbs|orbital"
    r"|repuls|strain|surface|vacancy|interaction|activation|reaction|thermal"
)
# What programs print in place of a number. Fortran prints stars for one that is too wide.
NO_FINITE_NUMBER = re.compile(r"[+-]?(nan|inf|infinity)|\*+")


class Keys(NamedTuple):
    """The keys that a frame's labels come from, or None for a label that it lacks."""

    energy: str | None = None
    forces: str | None = None
    stress: str | None = None


NO_KEYS = Keys()


@dataclass(frozen=True)
class Wanted:
    """The keys that the user has named. None goes by the usual names, and "none" leaves out.

    Attributes:
        energy: The key of the energy.
        forces: That of the forces.
        stress: That of the stress or the virial.
        first: The keys of the file's first frame, whose methods all its frames keep.
    """

    energy: str | None = None
    forces: str | None = None
    stress: str | None = None
    first: Keys = NO_KEYS


def find(values: Mapping[str, object], name: str) -> str | None:
    """The key of `values` that is `name`, in any letter case or under one of its `ALIASES`.

    >>> find({"E": -1.0}, "energy"), find({"E": -1.0}, "forces")
    ('E', None)
    """
    if name in values:
        return name
    return _other_spelling(tuple(values), name)


def keys_of(quantity: str, values: Iterable[str]) -> tuple[str, ...]:
    """The keys among `values` that name a quantity (`ENERGY`, `FORCES` or `STRESS`), by any method.

    >>> keys_of(ENERGY, ["REF_energy", "energy_weight", "E", "gap"])
    ('REF_energy', 'E')
    """
    return _keys_of(quantity, tuple(values))


@lru_cache(maxsize=1024)
def method_of(key: str) -> str:
    """What is left of a key without its quantity and its unit, in lower case.

    >>> [method_of(key) for key in ("REF_energy", "forces_ref", "total_energy_per_atom")]
    ['ref', 'ref', '']
    """
    name, _ = name_and_unit(key)
    rest = PER_ATOM.sub("", name.lower())
    for word in QUANTITY_WORDS.values():
        rest = word.sub("", rest)
    return NO_METHOD.sub("", rest)


@lru_cache(maxsize=1024)
def name_and_unit(key: str) -> tuple[str, Unit | None]:
    """Split a label's key into its name and the unit that it ends in, which may be None.

    >>> [name_and_unit(key)[1].name for key in ("energy_kcal_per_mol", "forces [Ha/bohr]")]
    ['kcal/mol', 'hartree/bohr']
    >>> name_and_unit("energy_Au")
    ('energy_Au', None)
    """
    quantities = [quantity for quantity in QUANTITIES if keys_of(quantity, [key])]
    if not quantities or key.endswith("Au"):  # gold, and not atomic units
        return key, None
    quantity = ENERGY if is_virial(key) else quantities[0]
    unit_named = UNIT_NAMED[quantity]
    for gap in re.finditer(r"[ _(\[]+(in[ _])?", key):
        name = key[: gap.start()]
        rest = key[gap.end() :].rstrip("]")
        with suppress(InputError):  # the rest is no unit
            return name, unit_named(rest)
    return key, None


def is_per_atom(key: str) -> bool:
    """Whether the key says that its number is divided by the number of atoms."""
    return bool(PER_ATOM.search(key.lower()))


def is_gradient(key: str) -> bool:
    """Whether the key holds gradients, which are minus the forces."""
    return "gradient" in key.lower()


def is_virial(key: str) -> bool:
    """Whether the key holds minus the stress times the volume. A "virial stress" is a stress."""
    return "virial" in key.lower() and STRESS not in key.lower()


def potential_energies(properties: Mapping[str, object], arrays: Iterable[str]) -> list[str]:
    """The keys of energies whose gradient would be the forces, unlike that of an orbital.

    `gap_energy` may be a band gap, or what a GAP potential predicts. Its forces tell which.

    Args:
        properties: The values of the whole frame, by key.
        arrays: The keys of the values with a row for each atom.
    """
    methods_with_forces = {method_of(key) for key in keys_of(FORCES, arrays)}
    energies = []
    for key in keys_of(ENERGY, properties):
        if OTHER_ENERGIES.search(key.lower()) and method_of(key) not in methods_with_forces:
            continue
        if key.lower() == ENERGY or _is_meant_as_number(properties[key]):
            energies.append(key)
    return energies


def choose_keys(
    properties: Mapping[str, object], arrays: Mapping[str, object], wanted: Wanted
) -> Keys:
    """Choose the key of the energy, and those of the forces and the stress that belong to it.

    Args:
        properties: The values of the whole frame, by key.
        arrays: The values with a row for each atom, by key.
        wanted: The keys that the user has named.

    >>> properties = {"energy": 1.0, "REF_energy": 2.0}
    >>> arrays = {"forces": None, "REF_forces": None}
    >>> choose_keys(properties, arrays, Wanted(energy="REF_energy"))
    Keys(energy='REF_energy', forces='REF_forces', stress=None)
    """
    energies = potential_energies(properties, arrays)
    energy = _energy_key(properties, energies, wanted)
    method = method_of(energy or wanted.energy or wanted.first.energy or wanted.forces or "")
    other_methods = set()
    for key in energies:
        # A copy of the energy under a second name is no second method.
        if key != energy and (energy is None or np.any(properties[key] != properties[energy])):
            other_methods.add(method_of(key))
    forces = _partner(FORCES, arrays, wanted, method, other_methods)
    stress = _partner(STRESS, properties, wanted, method, other_methods)
    return Keys(energy, forces, stress)


def free_energy_beside(energy: str, properties: Mapping[str, object]) -> str | None:
    """The key of the free energy by the same method, such as `REF_free_energy`."""
    name = QUANTITY_WORDS[ENERGY].sub(FREE_ENERGY, energy.lower())
    return find(properties, name)


def _energy_key(
    properties: Mapping[str, object], energies: list[str], wanted: Wanted
) -> str | None:
    """The user's key, or the file's, or a usual one among `energies`, or else the only one."""
    if wanted.energy not in (None, ENERGY):
        return find(properties, wanted.energy)
    if wanted.first.energy is not None:
        return find(properties, wanted.first.energy)
    if wanted.energy is None and wanted.forces not in (None, LEFT_OUT):
        partners = [key for key in energies if method_of(key) == method_of(wanted.forces)]
        energies = partners or energies
    for name in USUAL_ENERGIES:
        key = find(dict.fromkeys(energies), name)
        if key is not None:
            return key
    free_energies = {free_energy_beside(key, properties) for key in energies}
    energies = [key for key in energies if key not in free_energies]
    return energies[0] if len(energies) == 1 else None


def _partner(
    quantity: str,
    values: Mapping[str, object],
    wanted: Wanted,
    method: str,
    other_methods: set[str],
) -> str | None:
    """The key of that quantity by the energy's `method`, or else by none of `other_methods`."""
    named = getattr(wanted, quantity)
    if named == LEFT_OUT:
        return None
    if named is not None:
        key = find(values, named)
        if key is not None or named != quantity:  # plain "forces" stands for any usual key
            return key

    keys = keys_of(quantity, values)
    first = getattr(wanted.first, quantity)
    if first is not None:
        keys = tuple(key for key in keys if method_of(key) == method_of(first))
    unclaimed = [key for key in keys if method_of(key) not in other_methods]
    of_the_method = [key for key in keys if method_of(key) == method]
    of_no_method = [key for key in unclaimed if not method_of(key)]
    candidates = of_the_method or of_no_method or unclaimed
    methods = {method_of(key) for key in candidates}
    if len(methods) != 1:
        return None
    return min(candidates, key=_preference)


def _preference(key: str) -> tuple[bool, bool, int]:
    """A key for sorting: forces before gradients, a virial before a stress, and then the shortest.

    Programs agree on a virial's sign and unit, where GPUMD's `stress` is a pressure.
    """
    return is_gradient(key), not is_virial(key), len(key)


def _is_meant_as_number(value: object) -> bool:
    return not isinstance(value, str) or bool(NO_FINITE_NUMBER.fullmatch(value.lower()))


@lru_cache(maxsize=1024)
def _keys_of(quantity: str, keys: tuple[str, ...]) -> tuple[str, ...]:
    named = [key for key in keys if QUANTITY_WORDS[quantity].search(str(key).lower())]
    return tuple(key for key in named if not ABOUT_A_LABEL.search(key.lower()))


@lru_cache(maxsize=1024)
def _other_spelling(keys: tuple[str, ...], name: str) -> str | None:
    by_lower_case = {str(key).lower(): key for key in keys}
    for spelling in (name.lower(), *ALIASES.get(name.lower(), ())):
        if spelling in by_lower_case:
            return by_lower_case[spelling]
    return None
