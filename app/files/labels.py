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
from app.files.states import State, state_of
from app.files.units import EV, EV_PER_ANGSTROM, EV_PER_CUBIC_ANGSTROM, Unit
from app.files.values import as_number, as_tensor, as_vectors
from app.geometry.graph import Array, Graph

FALSE = ("false", "f", "0", "0.0", "no")
SCF = re.compile(r"(scf|electronic\w*|dft)_?converged|converged_?(scf|electronic\w*)")
RELAXATION = re.compile("step|relax|opt")
UNBALANCED = 1e-3  # eV/Å; forces that symmetry makes zero leave a smaller net force than this


class Origin(NamedTuple):
    """Where a label came from: its key, and the unit that the file had it in."""

    key: str
    unit: str
    is_flipped: bool = False  # the file has the opposite sign


@dataclass(frozen=True, eq=False, slots=True)
class Labels:
    """In eV and Å, with ASE's signs. None stands for a label that is missing or `broken`."""

    energy: float | None  # eV, of the whole frame
    forces: Array | None  # [atoms, 3] in eV/Å
    stress: Array | None  # [3, 3] in eV/Å³, positive under tension; only of a crystal
    held_atoms: Array  # [atoms, 3], true along the axes where an atom was held in place
    state: State
    is_converged: bool  # false if the file says that the SCF failed
    origins: Mapping[str, Origin]  # by quantity, also of the broken ones
    broken: tuple[str, ...]  # the quantities that hold NaN, infinity or no number

    @property
    def known_forces(self) -> Array | None:
        """The forces, with NaN for the zeros that a program puts on the atoms that it holds."""
        if self.forces is None or not self.held_atoms.any():
            return self.forces
        return np.where(self.held_atoms & (self.forces == 0), np.nan, self.forces)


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
        arrays: Its values with a row for each atom, likewise.
        wanted: The keys that the user has named.
        former_units: By key, the unit that a value had in the file, if that was another.
    """
    chosen = keys.choose_keys(properties, arrays, wanted)
    origins: dict[str, Origin] = {}
    values: dict[str, Any] = {}

    def take(quantity: str, key: str, value: float | Array | None, our_unit: Unit) -> None:
        if value is None:
            return
        _, unit_in_key = keys.name_and_unit(key)
        unit = former_units.get(key) or unit_in_key or our_unit
        origins[quantity] = Origin(key, unit.name, unit.size < 0)
        values[quantity] = value if unit_in_key is None else unit_in_key.size * value

    if chosen.energy is not None:
        key = chosen.energy
        if wanted.energy is None and keys.keys_of(FORCES, arrays):
            key = _consistent_with_forces(key, properties)
        atoms_counted = len(graph) if keys.is_per_atom(key) else 1
        take(ENERGY, key, atoms_counted * as_number(properties[key]), EV)
    if chosen.forces is not None:
        take(FORCES, chosen.forces, _forces(chosen.forces, arrays, len(graph)), EV_PER_ANGSTROM)
    if chosen.stress is not None and len(graph.lattice) == 3:
        stress = _stress(chosen.stress, properties, graph.lattice)
        our_unit = EV if keys.is_virial(chosen.stress) else EV_PER_CUBIC_ANGSTROM
        take(STRESS, chosen.stress, stress, our_unit)

    finite = {name: value for name, value in values.items() if np.isfinite(value).all()}
    return Labels(
        energy=finite.get(ENERGY),
        forces=finite.get(FORCES),
        stress=finite.get(STRESS),
        held_atoms=_held_atoms(arrays, finite.get(FORCES), graph),
        state=state_of(graph, properties, arrays),
        is_converged=_is_converged(properties),
        origins=origins,
        broken=tuple(name for name in values if name not in finite),
    )


def _consistent_with_forces(key: str, properties: Mapping[str, object]) -> str:
    """With smeared occupations, the forces are the gradient of the free energy."""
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
        return -tensor / abs(np.linalg.det(lattice))
    return tensor


def _held_atoms(arrays: Mapping[str, Array], forces: Array | None, graph: Graph) -> Array:
    """By the file's mask. A slab that has lost its mask has zeros among unbalanced forces."""
    atoms = len(graph)
    held = np.zeros((atoms, 3), bool)
    for name, marks_the_free in (("move_mask", True), ("fixed", False)):
        key = keys.find(arrays, name)
        if key is not None and np.size(arrays[key]) in (atoms, 3 * atoms):
            words = np.char.lower(np.asarray(arrays[key]).astype(str))
            is_false = np.isin(words, FALSE).reshape(atoms, -1)
            return held | (is_false == marks_the_free)
    if forces is None or forces.all() or not graph.periodic:
        return held
    if np.abs(forces.sum(axis=0)).max() > UNBALANCED:
        held[~forces.any(axis=1)] = True
    return held


def _is_converged(properties: Mapping[str, object]) -> bool:
    flags = _about_the_scf(tuple(properties))
    return not any(str(properties[key]).lower() in FALSE for key in flags)


@lru_cache(maxsize=256)
def _about_the_scf(names: tuple[str, ...]) -> list[str]:
    """A bare `converged` is about the SCF too, unless the frame is a step of a relaxation."""
    lower_case = {name: str(name).lower() for name in names}
    is_step = any(RELAXATION.search(name) for name in lower_case.values())
    bare = () if is_step else ("converged",)
    return [name for name, lower in lower_case.items() if SCF.fullmatch(lower) or lower in bare]
