"""The one place where a frame's numbers become eV and Å, with ASE's signs."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

from app.errors import InputError
from app.files import keys
from app.files.frame import Frame
from app.files.hints import Hints
from app.files.keys import ENERGY, FORCES, STRESS
from app.files.precision import DEFAULT_TOLERANCE
from app.files.units import EV, UNSTATED, Unit, Units, per_length
from app.files.values import numeric

# The keys under which a frame may state the units of its labels.
UNIT_KEYS = {
    ENERGY: re.compile(r"(energy|energies|e)[_ -]?units?"),
    FORCES: re.compile(r"(forces?|f)[_ -]?units?"),
    STRESS: re.compile(r"stress[_ -]?units?"),
}
# In the file's unit of length. A precise file is taken to have five decimals.
FINE_ROUNDING = 3e-5


def in_angstrom(frame: Frame, unit: float) -> Frame:
    """Convert a frame's positions, cell and tolerance. Its labels follow in `in_electronvolts`.

    Args:
        frame: With its lengths as the file has them.
        unit: The file's unit of length, in Å.
    """
    if unit == 1:
        return frame
    graph = replace(frame.graph, pos=unit * frame.graph.pos, lattice=unit * frame.graph.lattice)
    box = None
    if frame.box is not None:
        cell, pbc = frame.box
        box = (unit * cell, pbc)
    rounding = FINE_ROUNDING
    if frame.tolerance > DEFAULT_TOLERANCE:
        rounding = frame.tolerance
    tolerance = max(DEFAULT_TOLERANCE, float(f"{unit * rounding:.2g}"))
    units = replace(frame.units, length=unit)
    return replace(frame, graph=graph, tolerance=tolerance, box=box, text=None, units=units)


def in_the_users_unit(frame: Frame, unit: float | None) -> Frame:
    """Convert the lengths of a file that states no unit. It is in Å unless the user names one.

    Args:
        frame: With its lengths as the file has them.
        unit: The value of `--units` in Å, or None if it is not given.
    """
    if unit is None:
        return frame
    notes = list(frame.notes)
    if unit != 1:
        notes.append(f"Its lengths are read in units of {unit:.4g} Å, as --units says.")
    return replace(in_angstrom(frame, unit), notes=notes, hints=(*frame.hints, "units"))


def in_electronvolts(frame: Frame, hints: Hints) -> Frame:
    """Convert the labels from the units that the file states, or else from those of the user."""
    frame = _with_units_from_its_keys(frame)
    if frame.units == UNSTATED and not hints.changes_labels:
        return frame
    chosen = keys.choose_keys(frame.properties, frame.arrays, frame.wanted)
    units = _units_by_key(frame, chosen, hints)
    used_hints = _used_hints(units, chosen, hints)
    for quantity in hints.flip:
        key = getattr(chosen, quantity)
        if key is not None:
            units[key] = units[key].flipped()
            used_hints.append(f"flip {quantity}")

    text = frame.text
    if used_hints:
        text = None  # a copy of it would be misread without the user's hints
    factors = {key: unit.size for key, unit in units.items() if unit.size != 1}
    return replace(
        frame,
        properties=_scaled(frame.properties, factors),
        arrays=_scaled(frame.arrays, factors),
        hints=(*frame.hints, *used_hints),
        text=text,
        units=UNSTATED,
        former_units={**frame.former_units, **units},
    )


def _with_units_from_its_keys(frame: Frame) -> Frame:
    """Read keys such as `energy_unit`. They are dropped, as the conversion makes them untrue."""
    unit_keys = _unit_keys(tuple(frame.properties))
    if not unit_keys:
        return frame
    properties = dict(frame.properties)
    stated = {}
    for key, quantity in unit_keys.items():
        unit_named = keys.UNIT_NAMED[quantity]
        stated[quantity] = unit_named(properties.pop(key))
    units = Units(stated.get(ENERGY), stated.get(FORCES), stated.get(STRESS), frame.units.length)
    return replace(frame, properties=properties, units=units)


@lru_cache(maxsize=256)
def _unit_keys(names: tuple[str, ...]) -> dict[str, str]:
    """The quantity of each key that states a unit."""
    quantities = {}
    for quantity, pattern in UNIT_KEYS.items():
        for name in names:
            if pattern.fullmatch(str(name).lower()):
                quantities[name] = quantity
    return quantities


def _units_by_key(frame: Frame, chosen: keys.Keys, hints: Hints) -> dict[str, Unit]:
    """The units of the labels by all methods, so that a copy of the frame has one unit."""
    stated = frame.units
    energy = _unit_that_holds(stated.energy, hints.energy_unit, stated.is_custom) or EV
    forces = _unit_that_holds(stated.forces, hints.forces_unit, stated.is_custom)
    if forces is None:
        forces = per_length(energy, stated.length, power=1)
    stress = _unit_that_holds(stated.stress, hints.stress_unit, stated.is_custom)
    if stress is None:
        stress = per_length(energy, stated.length, power=3)

    units = {}
    for key in (*keys.potential_energies(frame.properties, frame.arrays), chosen.energy):
        if key:
            units[key] = energy
    for key in (*keys.keys_of(FORCES, frame.arrays), chosen.forces):
        if key:
            units[key] = forces
    for key in (*keys.keys_of(STRESS, frame.properties), chosen.stress):
        if key:
            units[key] = energy if keys.is_virial(key) else stress
    for name in units:
        _, unit_in_key = keys.name_and_unit(name)
        if unit_in_key is not None:  # the key keeps its name, so its numbers must keep that unit
            units[name] = Unit(unit_in_key.name, 1.0)
    return units


def _unit_that_holds(files: Unit | None, users: Unit | None, is_custom: bool) -> Unit | None:
    """What a file states holds. The custom of its layout yields to the user, but keeps its sign."""
    if files is None:
        return users
    if users is None or not is_custom:
        return files
    if files.size < 0:
        return users.flipped()
    return users


def _used_hints(units: Mapping[str, Unit], chosen: keys.Keys, hints: Hints) -> list[str]:
    """The names of the user's units that this frame's labels are read in."""
    used = []
    for quantity, key in chosen._asdict().items():
        hint = f"{quantity}_unit"
        users_unit: Unit | None = getattr(hints, hint)
        if key is not None and users_unit is not None and units[key].name == users_unit.name:
            used.append(hint)
    return used


def _scaled(values: Mapping, factors: Mapping[str, float]) -> Mapping:
    """The values by key, each times its factor if it has one and consists of numbers."""
    if factors.keys().isdisjoint(values):
        return values
    scaled = {}
    for key in values:
        try:
            scaled[key] = values[key]
        except InputError:  # a column of an XYZ file that holds no numbers
            continue
        if key not in factors:
            continue
        numbers = numeric(scaled[key])
        if numbers is None:
            continue
        if numbers.ndim == 0:
            scaled[key] = factors[key] * float(numbers)
        else:
            scaled[key] = factors[key] * numbers
    return scaled
