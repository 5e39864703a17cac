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
STATE_WORDS = ("charge", "spin", "mult", "magmom", *HEADS)  # one is in every key about a state
PARTS = ("charge", "spin", "head", "moments")  # of a state; a file may give any of them
DECIMALS = 2  # of a charge or a moment that count; any further ones are a file's rounding


@dataclass(frozen=True, eq=False, slots=True)
class SystemState:
    """What a frame states of its system besides the atoms. NaN, 0 and None stand for the rest.

    Attributes:
        charge: In elementary charges.
        spin: As the file has it: the multiplicity, or the number of unpaired electrons.
        multiplicity: 2S + 1.
        head: A hash of the name of the model's output that the frame is for.
        moments: The magnetic moments that the calculation began with, `[atoms, 3]` in μB.
    """

    charge: float = math.nan
    spin: float = math.nan
    multiplicity: float = math.nan
    head: int = 0
    moments: Array | None = None

    def as_row(self) -> tuple[float, float, float, float]:
        """Its charge, spin, multiplicity and head, as `numbered_states` takes them."""
        return self.charge, self.spin, self.multiplicity, self.head

    def given_parts(self) -> tuple[bool, bool, bool, bool]:
        """Whether it states each of the `PARTS`."""
        has_charge = not math.isnan(self.charge)
        has_spin = not (math.isnan(self.spin) and math.isnan(self.multiplicity))
        return has_charge, has_spin, bool(self.head), self.moments is not None


UNSTATED = SystemState()


def state_of(
    graph: Graph, properties: Mapping[str, object], arrays: Mapping[str, Array]
) -> SystemState:
    """Find a frame's state among its values.

    Where no total is stated, ASE's initial charges and a molecule's moments count by their sum.

    Args:
        graph: The frame's atoms.
        properties: The values of the whole frame, by key.
        arrays: The values with a row for each atom, by key.
    """
    if not _mentions_state((*properties, *arrays)):
        return UNSTATED
    charge = _stated(properties, "charge")
    charges_key = find(arrays, "initial_charges")
    if math.isnan(charge) and charges_key is not None:
        charge = round(float(np.sum(arrays[charges_key])), DECIMALS)

    spin = _stated(properties, "spin")
    multiplicity = _stated(properties, "multiplicity")
    moments = _moments(arrays, len(graph))
    if math.isnan(spin) and math.isnan(multiplicity) and moments is not None and not graph.periodic:
        total_moment = float(np.linalg.norm(moments.sum(axis=0)))
        multiplicity = 1 + round(total_moment, DECIMALS)
    return SystemState(charge, spin, multiplicity, _head(properties), moments)


def as_inputs(state: SystemState, spin_counts_unpaired: bool) -> dict[str, float]:
    """The charge and the multiplicity for a network, as far as a frame states them.

    Args:
        state: The frame's.
        spin_counts_unpaired: Whether its file's `spin` is the number of unpaired electrons, and not
            the multiplicity. A `spin` of 0 can only be that.

    >>> as_inputs(SystemState(charge=1.0, spin=1.0), spin_counts_unpaired=True)
    {'charge': 1.0, 'multiplicity': 2.0}
    """
    multiplicity = state.multiplicity
    if math.isnan(multiplicity):
        multiplicity = state.spin
        if spin_counts_unpaired or state.spin == 0:
            multiplicity += 1
    inputs = {"charge": state.charge, "multiplicity": multiplicity}
    return {name: value for name, value in inputs.items() if math.isfinite(value)}


def numbered_states(stated: Array, parts: Array | None = None) -> Array:
    """A number for each frame, equal for frames of the same charge, spin and head.

    A frame that states none is neutral and has the lowest spin. `spin` is the multiplicity, unless
    some frame has spin 0; then it counts unpaired electrons.

    Args:
        stated: `[frames, 4]`, each row as `SystemState.as_row` gives it.
        parts: Whether each of the `PARTS` counts. By default, all do.

    Returns:
        `[frames]`, counted from 0.

    >>> nan = np.nan
    >>> numbered_states(np.array([[0, 1, nan, 0], [nan, nan, nan, 0], [0, nan, 3, 0]])).tolist()
    [0, 0, 1]
    """
    charge, spin, multiplicity, head = stated.T
    if (spin == 0).any():
        spin = spin + 1
    multiplicity = np.where(np.isnan(multiplicity), spin, multiplicity)
    columns = [np.nan_to_num(charge, nan=0), np.nan_to_num(multiplicity, nan=1), head]
    numbers = np.zeros(len(stated), int)
    for part, column in enumerate(columns):
        if parts is None or parts[part]:
            # A complex number holds both the groups so far and this column, and sorts quickly.
            pairs = numbers + 1j * column.round(DECIMALS)
            _, numbers = np.unique(pairs, return_inverse=True)
    return numbers


def magnetic_order(state: SystemState, graph: Graph) -> Array | None:
    """Each atom's initial moment, where it matters which atom has it.

    Returns:
        `[atoms, 3]` in hundredths of μB. None if there are no moments, and for a molecule whose
        like atoms have like moments, all parallel: there the multiplicity says it all.
    """
    if state.moments is None:
        return None
    order = np.rint(10**DECIMALS * state.moments).astype(int)
    if not order.any():
        return None
    # Reversing every moment changes nothing, so the first of these sums that is not zero is made
    # to point up.
    for excess in (order.sum(axis=0), graph.z @ order, (order**3).sum(axis=0)):
        if excess.any():
            order *= np.sign(excess[np.abs(excess).argmax()])
            break
    kinds_of_atom = np.unique(np.column_stack([graph.z, order]), axis=0)
    is_uniform = len(kinds_of_atom) == len(np.unique(graph.z))
    if is_uniform and (order >= 0).all() and not graph.periodic:
        return None
    return order


def _head(properties: Mapping[str, object]) -> int:
    heads = []
    for name in HEADS:
        key = find(properties, name)
        if key is not None:
            heads.append(str(properties[key]))
    if not heads:
        return 0
    return crc32(ascii(heads).encode())


def _moments(arrays: Mapping[str, Array], atoms: int) -> Array | None:
    """`[atoms, 3]` in μB. A collinear moment points along z."""
    for name in MOMENTS:
        key = find(arrays, name)
        if key is None:
            continue
        values = numeric(arrays[key])
        if values is None or values.size not in (atoms, 3 * atoms):
            return None
        values = np.nan_to_num(values.reshape(atoms, -1))
        missing_columns = 3 - values.shape[1]
        return np.pad(values, ((0, 0), (missing_columns, 0)))
    return None


@lru_cache(maxsize=256)
def _mentions_state(keys: tuple[str, ...]) -> bool:
    all_keys = " ".join(str(key).lower() for key in keys)
    return any(word in all_keys for word in STATE_WORDS)


def _stated(properties: Mapping[str, object], name: str) -> float:
    """The number under that name, which may be a word such as "triplet". NaN if there is none."""
    key = find(properties, name)
    if key is None:
        return math.nan
    word = str(properties[key]).lower()
    return SPIN_WORDS.get(word, as_number(properties[key]))
