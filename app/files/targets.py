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
    """The label that a model is to learn.

    Attributes:
        name: Its key, as the user or the file spells it.
        quantity: `ENERGY` for the potential energy, `FORCES` for its forces, and else `OTHER`.
        is_on_atoms: Whether it is a vector on each atom, and not one number a frame.
    """

    name: str
    quantity: str
    is_on_atoms: bool = False

    @classmethod
    def of(cls, frame: Frame | None, name: str | None) -> "Target":
        """Find out what kind of label a name stands for.

        Args:
            frame: The set's first frame, or None if that cannot be read.
            name: The user's `--label`. By default the target is the potential energy, or else the
                only number with "energy" in its name.
        """
        if frame is None:
            return cls(name or ENERGY, ENERGY)
        if name is None:
            return cls._default(frame)

        key = keys.find(frame.properties, name)
        if key is not None:
            if key in keys.potential_energies(frame.properties, frame.arrays):
                return cls(name, ENERGY)
            return cls(name, OTHER)
        key = keys.find(frame.arrays, name)
        if name == FORCES or key in keys.keys_of(FORCES, frame.arrays):
            return cls(name, FORCES, is_on_atoms=True)
        quantity = ENERGY if name == ENERGY else OTHER
        return cls(name, quantity, is_on_atoms=key is not None)

    @classmethod
    def _default(cls, frame: Frame) -> "Target":
        key = keys.choose_keys(frame.properties, frame.arrays, frame.wanted).energy
        if key is not None:
            if key == keys.find(frame.properties, ENERGY):
                return cls(ENERGY, ENERGY)
            return cls(key, ENERGY)
        key = only_energy(frame)
        if key is not None:
            return cls(key, OTHER)
        return cls(ENERGY, ENERGY)

    @property
    def unit(self) -> str | None:
        """The unit of its values, or None where that is not known."""
        if self.quantity == FORCES:
            return "eV/Å"
        if self.quantity != ENERGY:
            return None
        if keys.is_per_atom(self.name):
            return "eV an atom"
        return "eV"

    @property
    def wanted(self) -> Wanted:
        """The keys to read the labels with, when the user has named this one."""
        if self.quantity == ENERGY:
            return Wanted(energy=self.name)
        if self.quantity == FORCES:
            return Wanted(forces=self.name)
        return Wanted()

    def number(self, frame: Frame) -> float:
        """Its value for a frame, in `unit`. NaN if the frame lacks it."""
        if self.quantity != ENERGY:
            return number_under(self.name, frame.properties)
        energy = frame.labels.energy
        if energy is None:
            return math.nan
        if keys.is_per_atom(self.name):
            return energy / len(frame.graph)
        return energy

    def vectors(self, frame: Frame) -> Array | None:
        """Its values `[atoms, 3]`, or None if the frame lacks it. A held atom may have NaN."""
        if self.quantity == FORCES:
            return frame.labels.known_forces
        return _finite_vectors(frame, self.name)


def usable_labels(frame: Frame) -> list[str]:
    """The keys that hold one finite number, or a finite vector on each atom."""
    usable = []
    for key, value in frame.properties.items():
        if not math.isnan(as_number(value)):
            usable.append(key)
    for key in frame.arrays:
        if _finite_vectors(frame, key) is not None:
            usable.append(key)
    return usable


def likely_labels(frame: Frame) -> list[str]:
    """The keys to suggest to a user who has named none: the energies, or else all usable ones."""
    state_keys = [keys.find(frame.properties, name) for name in ("charge", "spin", "multiplicity")]
    usable = [key for key in usable_labels(frame) if not is_id(key) and key not in state_keys]
    return list(keys.keys_of(ENERGY, usable)) or usable


def kind_of(frame: Frame) -> str | None:
    """What the file calls this kind of frame, such as "surface" or "liquid"."""
    key = keys.find(frame.properties, "config_type") or keys.find(frame.properties, "group")
    if key is None:
        return None
    return str(frame.properties[key])


def passed_over(frame: Frame, quantity: str) -> tuple[str, ...]:
    """The keys that were not read, because none of them clearly belongs to the energy.

    Args:
        frame: Any frame of the set.
        quantity: `FORCES` or `STRESS`.
    """
    chosen = keys.choose_keys(frame.properties, frame.arrays, frame.wanted)
    if getattr(chosen, quantity) or getattr(frame.wanted, quantity):
        return ()
    if quantity == FORCES:
        return keys.keys_of(FORCES, frame.arrays)
    return keys.keys_of(quantity, frame.properties)


def require_named(frames: Sequence[Frame], file: str) -> None:
    """Refuse a label under an unusual key that the user has not named. An audit must not guess.

    Args:
        frames: Some frames of the file, each with the keys that the user has named.
        file: Its name, for the message.
    """
    usable: dict[str, None] = {}  # a set that keeps its order
    for frame in frames:
        usable |= dict.fromkeys(usable_labels(frame))
    usable.pop("format_version", None)

    wanted = frames[0].wanted
    names = {ENERGY: wanted.energy or keys.find(usable, keys.FREE_ENERGY) or ENERGY}
    if wanted.forces or keys.keys_of(FORCES, usable):
        names[FORCES] = wanted.forces or FORCES
    for quantity, name in names.items():
        if keys.find(usable, name) is None:
            listed = ", ".join(usable) or "no labels"
            raise InputError(f"{file} has no {name!r}, but {listed}. Set {quantity}_key=.")


def why_no_label(frame: Frame, name: str) -> str:
    """Say in a clause why a frame has no usable label of this name, and which ones it has."""
    if name in frame.labels.origins:
        key: str | None = frame.labels.origins[name].key
    else:
        key = keys.find(frame.properties, name)

    if key is not None and key in frame.properties:
        fault = f"not one finite number ({frame.properties[key]!r:.40})"
    elif key is not None or keys.find(frame.arrays, name):
        fault = "not a finite vector on each atom"
    else:
        fault = "missing"
    usable = ", ".join(usable_labels(frame)) or "no labels"
    return f"the label {name!r} is {fault}; the frame has {usable}"


def only_energy(frame: Frame) -> str | None:
    """The key of the one number that is an energy of any kind, such as `binding_energy`."""
    energies = keys.keys_of(ENERGY, usable_labels(frame))
    if len(energies) == 1 and energies[0] in frame.properties:
        return energies[0]
    return None


def _finite_vectors(frame: Frame, name: str) -> Array | None:
    key = keys.find(frame.arrays, name)
    if key is None:
        return None
    try:
        vectors = as_vectors(frame.arrays[key], len(frame.graph))
    except InputError:  # a column that holds no numbers
        return None
    if vectors is None or not np.isfinite(vectors).all():
        return None
    return vectors
