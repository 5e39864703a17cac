"""The one place where a frame's numbers become eV and Å, with ASE's signs."""

import re
from collections.abc import Mapping
from contextlib import suppress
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


def in_angstrom(frame: Frame, unit: float) -> Frame:
    """A frame whose lengths were in units of `unit` Å. Its labels follow in `in_electronvolts`."""
    if unit == 1:
        return frame
    graph = replace(frame.graph, pos=unit * frame.graph.pos, lattice=unit * frame.graph.lattice)
    rounding = frame.tolerance if frame.tolerance > DEFAULT_TOLERANCE else 3e-5  # five decimals
    return replace(
        frame,
        graph=graph,
        tolerance=max(DEFAULT_TOLERANCE, float(f"{unit * rounding:.2g}")),
        box=frame.box and (unit * frame.box[0], frame.box[1]),
        text=None,
        units=replace(frame.units, length=unit),
    )


def in_the_users_unit(frame: Frame, unit: float | None) -> Frame:
    """For a file that states no unit of length, and is in Å unless `--units` says otherwise."""
    if unit is None:
        return frame
    note = f"Its lengths are read in units of {unit:.4g} Å, as --units says."
    notes = [*frame.notes, note] if unit != 1 else frame.notes
    return replace(in_angstrom(frame, unit), notes=notes, hints=(*frame.hints, "units"))


def in_electronvolts(frame: Frame, hints: Hints) -> Frame:
    """Convert the labels from the units that the file states, or else from those of the user."""
    frame = _with_units_from_its_keys(frame)
    if frame.units == UNSTATED and not hints.changes_labels:
        return frame
    chosen = keys.choose_keys(frame.properties, frame.arrays, frame.wanted)
    units = _units_by_key(frame, chosen, hints)
    used = _used_hints(units, chosen, hints)
    for quantity in hints.flip:
        key = getattr(chosen, quantity)
        if key is not None:
            units[key] = units[key].flipped()
            used.append(f"flip {quantity}")
    sizes = {key: unit.size for key, unit in units.items() if unit.size != 1}
    return replace(
        frame,
        properties=_scaled(frame.properties, sizes),
        arrays=_scaled(frame.arrays, sizes),
        hints=(*frame.hints, *used),
        text=None if used else frame.text,  # which would be misread without the user's hints
        units=UNSTATED,
        former_units={**frame.former_units, **units},
    )


def _with_units_from_its_keys(frame: Frame) -> Frame:
    """Such a key is then dropped, as it no longer holds for the converted numbers."""
    unit_keys = _unit_keys(tuple(frame.properties))
    if not unit_keys:
        return frame
    properties = dict(frame.properties)
    stated = {}
    for key, quantity in unit_keys.items():
        stated[quantity] = keys.UNIT_NAMED[quantity](properties.pop(key))
    units = Units(stated.get(ENERGY), stated.get(FORCES), stated.get(STRESS), frame.units.length)
    return replace(frame, properties=properties, units=units)


@lru_cache(maxsize=256)
def _unit_keys(names: tuple[str, ...]) -> dict[str, str]:
    """Each with its quantity."""
    return {
        name: quantity
        for quantity, pattern in UNIT_KEYS.items()
        for name in names
        if pattern.fullmatch(str(name).lower())
    }


def _units_by_key(frame: Frame, chosen: keys.Keys, hints: Hints) -> dict[str, Unit]:
    """Of the chosen labels, and of those by other methods, so that a copy has one unit."""
    stated = frame.units
    energy = _unit(stated, stated.energy, hints.energy_unit) or EV
    forces = _unit(stated, stated.forces, hints.forces_unit) or per_length(energy, stated.length, 1)
    stress = _unit(stated, stated.stress, hints.stress_unit) or per_length(energy, stated.length, 3)
    energies = keys.potential_energies(frame.properties, frame.arrays)
    units = {}
    for key in filter(None, (*energies, chosen.energy)):
        units[key] = energy
    for key in filter(None, (*keys.keys_of(FORCES, frame.arrays), chosen.forces)):
        units[key] = forces
    for key in filter(None, (*keys.keys_of(STRESS, frame.properties), chosen.stress)):
        units[key] = energy if keys.is_virial(key) else stress
    for key in units:
        _, unit_in_key = keys.name_and_unit(key)
        if unit_in_key is not None:  # the key keeps its name, so its numbers must keep that unit
            units[key] = Unit(unit_in_key.name, 1.0)
    return units


def _unit(units: Units, of_the_file: Unit | None, of_the_user: Unit | None) -> Unit | None:
    """What a file states holds. The custom of its layout yields to the user, but keeps its sign."""
    if of_the_file is None or of_the_user is None:
        return of_the_file or of_the_user
    if not units.is_custom:
        return of_the_file
    return of_the_user.flipped() if of_the_file.size < 0 else of_the_user


def _used_hints(units: Mapping[str, Unit], chosen: keys.Keys, hints: Hints) -> list[str]:
    """The names of the user's units that this frame's labels are read in."""
    used = []
    for quantity, key in chosen._asdict().items():
        named: Unit | None = getattr(hints, f"{quantity}_unit")
        if key is not None and named is not None and units[key].name == named.name:
            used.append(f"{quantity}_unit")
    return used


def _scaled(values: Mapping, sizes: Mapping[str, float]) -> Mapping:
    if sizes.keys().isdisjoint(values):
        return values
    scaled = {}
    for key in values:
        with suppress(InputError):  # a column that holds no numbers
            scaled[key] = values[key]
        numbers = numeric(scaled.get(key)) if key in sizes else None
        if numbers is not None:
            scaled[key] = sizes[key] * (numbers if numbers.ndim else float(numbers))
    return scaled
