"""What makes two frames of one geometry different systems: charge, spin, moments and head."""

import math
from functools import lru_cache
from zlib import crc32

import numpy as np

from app.files.frame import Frame
from app.files.labels import find, number
from app.geometry.graph import Array

SPIN_WORDS = {"singlet": 1.0, "doublet": 2.0, "triplet": 3.0, "quartet": 4.0, "quintet": 5.0}
# Which output of a multi-head model a frame is for, as MACE, SevenNet, MatGL and UMA call it.
HEADS = ("head", "modal", "data_modality", "fidelity", "task_name")
MOMENTS = "initial_magmoms"
UNSTATED = math.nan, math.nan, math.nan, 0.0


def state(frame: Frame) -> tuple[float, float, float, float]:
    """The charge, `spin` as written and the multiplicity 2S + 1, or NaN; and a hash of the head."""
    if not _mentions_state((*frame.properties, *frame.arrays)):
        return UNSTATED
    charge, spin, multiplicity = (_stated(frame, key) for key in ("charge", "spin", "multiplicity"))
    if math.isnan(charge) and (key := find(frame.arrays, "initial_charges")):
        charge = round(float(np.sum(frame.arrays[key])), 2)
    moments = _moments(frame)
    if np.isnan([spin, multiplicity]).all() and moments is not None and not frame.graph.periodic:
        multiplicity = 1 + round(float(np.linalg.norm(moments.sum(axis=0))), 2)
    heads = [str(frame.properties[key]) for name in HEADS if (key := find(frame.properties, name))]
    return charge, spin, multiplicity, crc32(ascii(heads).encode()) if heads else 0.0


def numbered_states(stated: Array) -> Array:
    """A number for each row of `state`, equal for frames of the same charge, spin and head.

    A frame that states none is neutral and has the lowest spin. `spin` is the multiplicity, unless
    some frame has spin 0; then it counts unpaired electrons.

    >>> nan = np.nan
    >>> numbered_states(np.array([[0, 1, nan, 0], [nan, nan, nan, 0], [0, nan, 3, 0]])).tolist()
    [0, 0, 1]
    """
    charge, spin, multiplicity, head = stated.T
    from_spin = spin + 1 if (spin == 0).any() else spin
    multiplicity = np.where(np.isnan(multiplicity), from_spin, multiplicity)
    pairs = np.nan_to_num(charge, nan=0).round(2) + 1j * np.nan_to_num(multiplicity, nan=1).round(2)
    return np.unique(np.unique(pairs, return_inverse=True)[1] + 1j * head, return_inverse=True)[1]


def magnetic_order(frame: Frame) -> Array | None:
    """Each atom's initial moment `[atoms, 3]` in hundredths, where it matters which atom has it.

    In a molecule whose like atoms have like moments, all parallel, the multiplicity says it all.
    Reversing every moment changes nothing, so the excess is made to point up.
    """
    if not _mentions_state(tuple(frame.arrays)) or (moments := _moments(frame)) is None:
        return None
    order, z = np.rint(100 * moments).astype(int), frame.graph.z
    if not order.any():
        return None
    for excess in (order.sum(axis=0), z @ order, (order**3).sum(axis=0)):
        if excess.any():
            order *= np.sign(excess[np.abs(excess).argmax()])
            break
    is_uniform = len(np.unique(np.column_stack([z, order]), axis=0)) == len(np.unique(z))
    return None if is_uniform and (order >= 0).all() and not frame.graph.periodic else order


def _moments(frame: Frame) -> Array | None:
    if (key := find(frame.arrays, MOMENTS)) is None:
        return None
    values = np.nan_to_num(np.reshape(frame.arrays[key], (len(frame.graph), -1)))
    return np.pad(values, ((0, 0), (3 - values.shape[1], 0))) if values.shape[1] <= 3 else None


@lru_cache(maxsize=256)
def _mentions_state(keys: tuple[str, ...]) -> bool:
    words = "charge", "spin", "mult", "magmom", *HEADS
    return any(word in str(key).lower() for key in keys for word in words)


def _stated(frame: Frame, name: str) -> float:
    if (key := find(frame.properties, name)) is None:
        return math.nan
    value, word = number(frame, key), str(frame.properties[key]).lower()
    return SPIN_WORDS.get(word, math.nan) if math.isnan(value) else value
