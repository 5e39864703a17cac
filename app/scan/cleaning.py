"""Writing a data set without the frames that leak, and those that add nothing."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from app.files import keys
from app.files.frame import Frame
from app.files.values import VOIGT
from app.files.writing import copy_frames, is_xyz, write_frames
from app.geometry.graph import Array, lengths
from app.scan.duplicates.repeats import Nearness
from app.scan.floors import rounding
from app.scan.reading.loading import Intake
from app.scan.result import Written

# Numbers that say where a frame comes from, and nothing about the structure.
BOOKKEEPING = re.compile(
    r"(.*_)?([cm]?time|timestamp|(time)?step|i|id|index|frame|weight|temp|temperature)"
    r"|masses|momenta|velo?(cit(y|ies))?|occupancy|bfactor|bonds|initial_\w+",
    re.IGNORECASE,
)
PRINTED = 2e-4  # the rounding of a vector's or tensor's entries, and relative to large ones
COMPARED = 32  # kept copies that a frame is held against; past them it is merely kept

Labels = dict[str, Array]


def write_cleaned(
    path: Path, intake: Intake, near: Nearness, thin: bool, bad: list[int]
) -> Written:
    """`thin` also leaves out frames that merely lie near a kept one, whatever their labels."""
    leaking = near.leaking()
    candidates = np.setdiff1d(near.training, [*leaking, *bad])
    is_candidate = np.isin(near.training, near.thinned(candidates) if thin else candidates)
    has_copy = np.bincount(near.duplicate_of)[near.duplicate_of] > 1
    kept: list[int] = []
    copies: dict[int, list[tuple[int, Labels]]] = defaultdict(list)  # the kept ones, by class

    def new_frames() -> Iterator[Frame]:
        entries = islice(intake.inputs.numbered_entries(), intake.data.size)
        for number, (_, entry) in enumerate(entries):
            if not is_candidate[number]:
                continue
            frame = entry.frame()
            if has_copy[number]:
                own, earlier = _labels(frame), copies[near.duplicate_of[number]]
                if intake.labels is not None:
                    own[""] = intake.labels[number : number + 1]
                if any(_repeats(near, (number, own), one, thin) for one in earlier[-COMPARED:]):
                    continue
                earlier.append((number, own))
            kept.append(number)
            yield frame

    if is_xyz(path):
        write_frames(path, new_frames())
    else:
        deque(new_frames(), maxlen=0)
        copy_frames(
            path, intake.inputs.files(np.unique(intake.data.facts.source[near.training])), set(kept)
        )
    return Written(
        path=str(path),
        frames=len(kept),
        near_duplicates=np.setdiff1d(candidates, kept).tolist(),
        leaking=leaking.tolist(),
        bad=sorted(bad),
        kept_copies=[number for some in copies.values() for number, _ in some[1:]],
    )


def _repeats(near: Nearness, new: tuple[int, Labels], old: tuple[int, Labels], thin: bool) -> bool:
    """Whether the new frame has the old one's place, and no label that the old one lacks."""
    frames = [new[0], old[0]]
    atoms, limit = near.data.frames.size[frames], near.data.facts.tolerance[frames].max()
    for key, values in new[1].items():
        if not thin and (key not in old[1] or not _agree(values, old[1][key], *atoms)):
            return False
    # A chain of copies, each within the tolerance of the last, can lead far.
    return near.search.distance(new[0], old[0], limit, enough=limit) <= limit


def _agree(values: Array, others: Array, atoms: int, other_atoms: int) -> bool:
    """As they are, or for each atom, since a supercell has the larger energy."""
    if values.shape != others.shape:
        return False
    for scaled in (others, others * atoms / other_atoms):
        room = rounding(values, scaled, atoms) if values.size == 1 else PRINTED * (1 + abs(values))
        if (np.abs(values - scaled) <= room).all():
            return True
    return False


def _labels(frame: Frame) -> Labels:
    """All that may be a label, as numbers that no rotation or renumbering changes."""
    found = {}
    for key, value in frame.properties.items():
        values = np.asarray(value if isinstance(value, float | np.floating | np.ndarray) else ())
        if isinstance(value, int) and keys.keys_of(keys.ENERGY, [key]):
            values = np.array(float(value))
        if values.dtype.kind == "f" and values.size and not BOOKKEEPING.fullmatch(str(key)):
            found[_name(key)] = _invariants(values.ravel())
    for key in frame.arrays:
        if not BOOKKEEPING.fullmatch(key) and (values := frame.arrays[key]).dtype.kind == "f":
            sizes = values if values.ndim == 1 else lengths(values.reshape(len(values), -1))
            moments = sizes.min(), sizes.max(), sizes.mean(), sizes.std()
            found[f"{_name(key)} of the atoms"] = np.array(moments)
    return {key: values for key, values in found.items() if np.isfinite(values).all()}


def _name(key: str) -> str:
    """One name for the spellings of a label."""
    usual = (name for name in keys.ALIASES if keys.find({key: None}, name))
    return next(usual, str(key).lower())


def _invariants(values: Array) -> Array:
    if values.size == 3:
        return np.array([lengths(values), 0])
    if values.size in (6, 9):
        tensor = values[VOIGT] if values.size == 6 else values.reshape(3, 3)
        return np.linalg.eigvalsh(np.nan_to_num(tensor + tensor.T) / 2)
    return values
