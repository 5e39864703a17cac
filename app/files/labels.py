"""A frame's labels. Everything above `files/` uses these, and never a key or a file's unit."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from app.errors import InputError
from app.files import keys
from app.files.keys import ENERGY, FORCES, STRESS, Wanted
from app.files.states import SystemState, state_of
from app.files.units import EV, EV_PER_ANGSTROM, EV_PER_CUBIC_ANGSTROM, Unit
from app.files.values import as_number, as_tensor, as_vectors
from app.geometry.graph import Array, Graph

FALSE = ("false", "f", "0", "0.0", "no")  # in lower case
SCF_KEY = re.compile(r"(scf|electronic\w*|dft)_?converged|converged_?(scf|electronic\w*)")
RELAXATION_KEY = re.compile("step|relax|opt")
UNBALANCED = 1e-3  # eV/Å; forces that symmetry makes zero leave a smaller net force than this


class Origin(NamedTuple):
    """Where a label came from.

    Attributes:
        key: Its key in the file.
        unit: The name of the unit that the file had it in.
        is_flipped: Whether the file has the opposite sign.
    """

    key: str
    unit: str
    is_flipped: bool = False


@dataclass(frozen=True, eq=False, slots=True)
class Labels:
    """What was computed for a frame, with ASE's signs. None stands for a missing or broken label.

    Attributes:
        energy: Of the whole frame, in eV.
        forces: `[atoms, 3]` in eV/Å.
        stress: `[3, 3]` in eV/Å³, positive under tension. Only a crystal has one.
        held_atoms: `[atoms, 3]`, true along the axes where an atom was held in place.
        state: Its charge, spin, head and moments.
        is_converged: False if the file says that the SCF failed.
        origins: By quantity, the key and the unit of each label, also of a broken one.
        broken: The quantities that hold NaN, infinity or no number.
    """

    energy: float | None
    forces: Array | None
    stress: Array | None
    held_atoms: Array
    state: SystemState
    is_converged: bool
    origins: Mapping[str, Origin]
    broken: tuple[str, ...]

    @property
    def known_forces(self) -> Array | None:
        """The forces, with NaN for the zeros that a program puts on the atoms that it holds."""
        if self.forces is None or not self.held_atoms.any():
            return self.forces
        return np.where(self.held_atoms & (self.forces == 0), np.nan, self.forces)


class _RawLabel(NamedTuple):
    """A label's key, its value or None if it has the wrong shape, and the unit that we use."""

    key: str
    value: Any
    our_unit: Unit


def labels_of(
    graph: Graph,
    properties: Mapping[str, object],
    arrays: Mapping[str, Array],
    wanted: Wanted,
    former_units: Mapping[str, Unit],
) -> Labels:
    """Pick a frame's labels from all its values.

    Args:
        graph: The frame's atoms and cell, in Å.
        properties: Its values by key, with the labels among them in eV and Å.
        arrays: Its values with a row for each atom, in the same units.
        wanted: The keys that the user has named.
        former_units: By key, the unit that a value had in the file, if that was another.
    """
    origins = {}
    finite = {}
    broken = []
    for quantity, (key, value, our_unit) in _raw_labels(graph, properties, arrays, wanted).items():
        if value is None:
            continue
        _, unit_in_key = keys.name_and_unit(key)
        if unit_in_key is not None:  # the numbers under `energy_hartree` are still in hartree
            value = unit_in_key.size * value
        unit = former_units.get(key) or unit_in_key or our_unit
        origins[quantity] = Origin(key, unit.name, is_flipped=unit.size < 0)
        if np.isfinite(value).all():
            finite[quantity] = value
        else:
            broken.append(quantity)
    return Labels(
        energy=finite.get(ENERGY),
        forces=finite.get(FORCES),
        stress=finite.get(STRESS),
        held_atoms=_held_atoms(arrays, finite.get(FORCES), graph),
        state=state_of(graph, properties, arrays),
        is_converged=_is_converged(properties),
        origins=origins,
        broken=tuple(broken),
    )


def _raw_labels(
    graph: Graph, properties: Mapping[str, object], arrays: Mapping[str, Array], wanted: Wanted
) -> dict[str, _RawLabel]:
    """By quantity, the values under the chosen keys."""
    chosen = keys.choose_keys(properties, arrays, wanted)
    labels = {}
    if chosen.energy is not None:
        key = chosen.energy
        if wanted.energy is None and keys.keys_of(FORCES, arrays):
            key = _consistent_with_forces(key, properties)
        energy = as_number(properties[key])
        if keys.is_per_atom(key):
            energy *= len(graph)
        labels[ENERGY] = _RawLabel(key, energy, EV)
    if chosen.forces is not None:
        forces = _forces(chosen.forces, arrays, len(graph))
        labels[FORCES] = _RawLabel(chosen.forces, forces, EV_PER_ANGSTROM)
    if chosen.stress is not None and len(graph.lattice) == 3:
        stress = _stress(chosen.stress, properties, graph.lattice)
        unit = EV if keys.is_virial(chosen.stress) else EV_PER_CUBIC_ANGSTROM
        labels[STRESS] = _RawLabel(chosen.stress, stress, unit)
    return labels


def _consistent_with_forces(key: str, properties: Mapping[str, object]) -> str:
    """With smeared occupations, the forces are the gradient of the free energy. Prefer its key."""
    free_key = keys.free_energy_beside(key, properties)
    if free_key is None:
        return key
    free_energy = as_number(properties[free_key])
    if math.isnan(free_energy) or free_energy == as_number(properties[key]):
        return key
    return free_key


def _forces(key: str, arrays: Mapping[str, Array], atoms: int) -> Array | None:
    try:
        vectors = as_vectors(arrays[key], atoms)
    except InputError:  # as when Fortran prints stars for a number that is too wide
        return np.full((atoms, 3), np.nan)
    if vectors is not None and keys.is_gradient(key):
        return -vectors
    return vectors


def _stress(key: str, properties: Mapping[str, object], lattice: Array) -> Array | None:
    value = properties[key]
    if isinstance(value, str) and keys.NO_FINITE_NUMBER.search(value.lower()):
        return np.full((3, 3), np.nan)
    tensor = as_tensor(value)
    if tensor is not None and keys.is_virial(key):
        volume = abs(np.linalg.det(lattice))
        return -tensor / volume
    return tensor


def _held_atoms(arrays: Mapping[str, Array], forces: Array | None, graph: Graph) -> Array:
    """`[atoms, 3]`, by the file's mask, or else by zeros among the forces."""
    atoms = len(graph)
    held = np.zeros((atoms, 3), bool)
    is_free = _flags("move_mask", arrays, atoms)
    if is_free is not None:
        return held | ~is_free
    is_fixed = _flags("fixed", arrays, atoms)
    if is_fixed is not None:
        return held | is_fixed

    # A slab that has lost its mask has zeros among forces that do not add up to zero.
    if forces is None or forces.all() or not graph.periodic:
        return held
    net_force = np.abs(forces.sum(axis=0)).max()
    if net_force > UNBALANCED:
        held[~forces.any(axis=1)] = True
    return held


def _flags(name: str, arrays: Mapping[str, Array], atoms: int) -> Array | None:
    """The array of that name as booleans `[atoms, 1]` or `[atoms, 3]`, if there is one."""
    key = keys.find(arrays, name)
    if key is None or np.size(arrays[key]) not in (atoms, 3 * atoms):
        return None
    words = np.char.lower(np.asarray(arrays[key]).astype(str))
    return ~np.isin(words, FALSE).reshape(atoms, -1)


def _is_converged(properties: Mapping[str, object]) -> bool:
    scf_keys = _scf_keys(tuple(properties))
    return not any(str(properties[key]).lower() in FALSE for key in scf_keys)


@lru_cache(maxsize=256)
def _scf_keys(names: tuple[str, ...]) -> list[str]:
    """A bare `converged` is about the SCF too, unless the frame is a step of a relaxation."""
    is_relaxation = any(RELAXATION_KEY.search(str(name).lower()) for name in names)
    scf_keys = []
    for name in names:
        lower_case = str(name).lower()
        if SCF_KEY.fullmatch(lower_case) or (lower_case == "converged" and not is_relaxation):
            scf_keys.append(name)
    return scf_keys
