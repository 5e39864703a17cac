"""What makes two frames of one geometry different systems: charge, spin, moments and head."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from zlib import crc32

import numpy as np

from app.files.keys import find
from app.files.values import as_number, numeric
from app.geometry.graph import Array, Graph

SPIN_WORDS = {"singlet": 1.0, "doublet": 2.0, "triplet": 3.0, "quartet": 4.0, "quintet": 5.0}
# Which output of a multi-head model a frame is for, as MACE, SevenNet, MatGL and UMA call it, and
# DeePMD's further inputs of a frame, such as the temperature of its electrons.
HEADS = ("head", "modal", "data_modality", "fidelity", "task_name", "fparam")
MOMENTS = ("initial_magmoms", "spin")  # on the atoms, as ASE and DeePMD call them
PARTS = ("charge", "spin", "head", "moments")  # of a state; a file may give any of them


@dataclass(frozen=True, eq=False, slots=True)
class State:
    """NaN, 0 and None stand for what the frame does not state."""

    charge: float = math.nan  # in elementary charges
    spin: float = math.nan  # as written: the multiplicity, or the number of unpaired electrons
    multiplicity: float = math.nan  # 2S + 1
    head: int = 0  # a hash of its name
    moments: Array | None = None  # [atoms, 3] in μB, that the calculation began with

    def as_row(self) -> tuple[float, float, float, float]:
        """For `numbered_states`."""
        return self.charge, self.spin, self.multiplicity, self.head

    def given_parts(self) -> tuple[bool, bool, bool, bool]:
        """Whether it states each of the `PARTS`."""
        has_spin = not (math.isnan(self.spin) and math.isnan(self.multiplicity))
        return not math.isnan(self.charge), has_spin, bool(self.head), self.moments is not None


UNSTATED = State()


def state_of(graph: Graph, properties: Mapping[str, object], arrays: Mapping[str, Array]) -> State:
    """ASE's initial charges, and a molecule's moments, count by their sum."""
    if not _mentions_state((*properties, *arrays)):
        return UNSTATED
    charge = _stated(properties, "charge")
    charges_key = find(arrays, "initial_charges")
    if math.isnan(charge) and charges_key is not None:
        charge = round(float(np.sum(arrays[charges_key])), 2)

    spin = _stated(properties, "spin")
    multiplicity = _stated(properties, "multiplicity")
    moments = _moments(arrays, len(graph))
    if math.isnan(spin) and math.isnan(multiplicity) and moments is not None and not graph.periodic:
        multiplicity = 1 + round(float(np.linalg.norm(moments.sum(axis=0))), 2)

    head_keys = filter(None, (find(properties, name) for name in HEADS))
    heads = [str(properties[key]) for key in head_keys]
    head = crc32(ascii(heads).encode()) if heads else 0
    return State(charge, spin, multiplicity, head, moments)


def as_inputs(state: State, spin_counts_unpaired: bool) -> dict[str, float]:
    """What it states of a network's inputs. A `spin` of 0 can only count unpaired electrons.

    >>> as_inputs(State(charge=1.0, spin=1.0), spin_counts_unpaired=True)
    {'charge': 1.0, 'multiplicity': 2.0}
    """
    multiplicity = state.multiplicity
    if math.isnan(multiplicity):
        multiplicity = state.spin + (spin_counts_unpaired or state.spin == 0)
    inputs = {"charge": state.charge, "multiplicity": multiplicity}
    return {name: value for name, value in inputs.items() if math.isfinite(value)}


def numbered_states(stated: Array, parts: Array | None = None) -> Array:
    """A number for each frame, equal for frames of the same charge, spin and head.

    A frame that states none is neutral and has the lowest spin. `spin` is the multiplicity, unless
    some frame has spin 0; then it counts unpaired electrons.

    Args:
        stated: `[frames, 4]`, each row as `State.as_row` gives it.
        parts: Whether each of the `PARTS` counts. By default, all do.

    >>> nan = np.nan
    >>> numbered_states(np.array([[0, 1, nan, 0], [nan, nan, nan, 0], [0, nan, 3, 0]])).tolist()
    [0, 0, 1]
    """
    charge, spin, multiplicity, head = stated.T
    from_spin = spin + 1 if (spin == 0).any() else spin
    multiplicity = np.where(np.isnan(multiplicity), from_spin, multiplicity)
    columns = [np.nan_to_num(charge, nan=0), np.nan_to_num(multiplicity, nan=1), head]
    numbers = np.zeros(len(stated), int)
    for part, column in enumerate(columns):
        if parts is None or parts[part]:
            numbers = np.unique(numbers + 1j * column.round(2), return_inverse=True)[1]
    return numbers


def magnetic_order(state: State, graph: Graph) -> Array | None:
    """Each atom's initial moment `[atoms, 3]` in hundredths, where it matters which atom has it.

    In a molecule whose like atoms have like moments, all parallel, the multiplicity says it all.
    Reversing every moment changes nothing, so the excess is made to point up.
    """
    if state.moments is None:
        return None
    order = np.rint(100 * state.moments).astype(int)
    if not order.any():
        return None
    for excess in (order.sum(axis=0), graph.z @ order, (order**3).sum(axis=0)):
        if excess.any():
            order *= np.sign(excess[np.abs(excess).argmax()])
            break
    kinds_of_atom = np.unique(np.column_stack([graph.z, order]), axis=0)
    is_uniform = len(kinds_of_atom) == len(np.unique(graph.z))
    return None if is_uniform and (order >= 0).all() and not graph.periodic else order


def _moments(arrays: Mapping[str, Array], atoms: int) -> Array | None:
    """A collinear moment points along z."""
    key = next(filter(None, (find(arrays, name) for name in MOMENTS)), None)
    values = None if key is None else numeric(arrays[key])
    if values is None or values.size not in (atoms, 3 * atoms):
        return None
    values = np.nan_to_num(values.reshape(atoms, -1))
    return np.pad(values, ((0, 0), (3 - values.shape[1], 0)))


@lru_cache(maxsize=256)
def _mentions_state(keys: tuple[str, ...]) -> bool:
    words = "charge", "spin", "mult", "magmom", *HEADS
    return any(word in str(key).lower() for key in keys for word in words)


def _stated(properties: Mapping[str, object], name: str) -> float:
    key = find(properties, name)
    if key is None:
        return math.nan
    return SPIN_WORDS.get(str(properties[key]).lower(), as_number(properties[key]))
