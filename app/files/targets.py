"""The label that a scan puts its floors on: the energy, the forces, or any other that is named."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.errors import InputError
from app.files import keys
from app.files.formats.typed import is_id
from app.files.frame import Frame
from app.files.keys import ENERGY, FORCES, Wanted
from app.files.values import as_number, as_vectors, number_under
from app.geometry.graph import Array

OTHER = "other"


@dataclass(frozen=True)
class Target:
    name: str
    quantity: str  # ENERGY for the potential energy, FORCES for its forces, and else OTHER
    is_on_atoms: bool = False  # it is a vector on each atom

    @classmethod
    def of(cls, frame: Frame | None, name: str | None) -> "Target":
        """What `name` is in a set's first frame.

        By default it is the potential energy, or else the only number with "energy" in its name.
        """
        if frame is None:
            return cls(name or ENERGY, ENERGY)
        if name is None:
            return cls._default(frame)
        key = keys.find(frame.properties, name)
        if key is not None:
            is_energy = key in keys.potential_energies(frame.properties, frame.arrays)
            return cls(name, ENERGY if is_energy else OTHER)
        key = keys.find(frame.arrays, name)
        if name == FORCES or key in keys.keys_of(FORCES, frame.arrays):
            return cls(name, FORCES, is_on_atoms=True)
        return cls(name, ENERGY if name == ENERGY else OTHER, is_on_atoms=key is not None)

    @classmethod
    def _default(cls, frame: Frame) -> "Target":
        key = keys.choose_keys(frame.properties, frame.arrays, frame.wanted).energy
        if key is not None:
            return cls(ENERGY if key == keys.find(frame.properties, ENERGY) else key, ENERGY)
        key = only_energy(frame)
        return cls(ENERGY, ENERGY) if key is None else cls(key, OTHER)

    @property
    def unit(self) -> str | None:
        """Of its values, where that is known."""
        if self.quantity == ENERGY:
            return "eV an atom" if keys.is_per_atom(self.name) else "eV"
        return "eV/Å" if self.quantity == FORCES else None

    @property
    def wanted(self) -> Wanted:
        """The keys to read the labels with, when the user has named this one."""
        if self.quantity == ENERGY:
            return Wanted(energy=self.name)
        return Wanted(forces=self.name) if self.quantity == FORCES else Wanted()

    def number(self, frame: Frame) -> float:
        """In `unit`, or NaN if the frame lacks it."""
        if self.quantity != ENERGY:
            return number_under(self.name, frame.properties)
        if frame.labels.energy is None:
            return math.nan
        return frame.labels.energy / (len(frame.graph) if keys.is_per_atom(self.name) else 1)

    def vectors(self, frame: Frame) -> Array | None:
        """`[atoms, 3]`, or None if the frame lacks it. Held atoms may have NaN for a force."""
        if self.quantity == FORCES:
            return frame.labels.known_forces
        return _finite_vectors(frame, self.name)


def usable_labels(frame: Frame) -> list[str]:
    """The keys that hold one finite number, or a finite vector on each atom."""
    values = frame.properties
    numbers = [key for key in values if not math.isnan(as_number(values[key]))]
    return numbers + [key for key in frame.arrays if _finite_vectors(frame, key) is not None]


def likely_labels(frame: Frame) -> list[str]:
    """Those to suggest to a user who has named none: the energies, or else all."""
    state = [keys.find(frame.properties, name) for name in ("charge", "spin", "multiplicity")]
    usable = [key for key in usable_labels(frame) if not is_id(key) and key not in state]
    return list(keys.keys_of(ENERGY, usable)) or usable


def only_energy(frame: Frame) -> str | None:
    """The one number that is an energy of any kind, such as `binding_energy`."""
    energies = keys.keys_of(ENERGY, usable_labels(frame))
    return energies[0] if len(energies) == 1 and energies[0] in frame.properties else None


def kind_of(frame: Frame) -> str | None:
    """What the file calls this kind of frame, such as "surface" or "liquid"."""
    key = keys.find(frame.properties, "config_type") or keys.find(frame.properties, "group")
    return None if key is None else str(frame.properties[key])


def passed_over(frame: Frame, quantity: str) -> tuple[str, ...]:
    """The keys of forces or stress that were not read, as none clearly belongs to the energy."""
    chosen = keys.choose_keys(frame.properties, frame.arrays, frame.wanted)
    if getattr(chosen, quantity) or getattr(frame.wanted, quantity):
        return ()
    return keys.keys_of(quantity, frame.arrays if quantity == FORCES else frame.properties)


def require_named(frames: Sequence[Frame], file: str) -> None:
    """For an audit, which must not guess: a label under an unusual key has to be named.

    Args:
        frames: Some frames of the file, each with the keys that the user has named.
        file: Its name, for the message.
    """
    usable = {key: None for frame in frames for key in usable_labels(frame)}
    usable.pop("format_version", None)
    wanted = frames[0].wanted
    names = {ENERGY: wanted.energy or keys.find(usable, keys.FREE_ENERGY) or ENERGY}
    if wanted.forces or keys.keys_of(FORCES, usable):
        names[FORCES] = wanted.forces or FORCES
    for quantity, name in names.items():
        if keys.find(usable, name) is None:
            has = ", ".join(usable) or "no labels"
            raise InputError(f"{file} has no {name!r}, but {has}. Set {quantity}_key=.")


def why_no_label(frame: Frame, name: str) -> str:
    origin = frame.labels.origins.get(name)
    key = keys.find(frame.properties, name) if origin is None else origin.key
    fault = "missing"
    if key is not None and key in frame.properties:
        fault = f"not one finite number ({frame.properties[key]!r:.40})"
    elif key is not None or keys.find(frame.arrays, name):
        fault = "not a finite vector on each atom"
    usable = ", ".join(usable_labels(frame)) or "no labels"
    return f"the label {name!r} is {fault}; the frame has {usable}"


def _finite_vectors(frame: Frame, name: str) -> Array | None:
    key = keys.find(frame.arrays, name)
    try:
        vectors = None if key is None else as_vectors(frame.arrays[key], len(frame.graph))
    except InputError:  # a column that holds no numbers
        return None
    return vectors if vectors is not None and np.isfinite(vectors).all() else None
