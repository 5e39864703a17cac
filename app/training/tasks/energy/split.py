"""Which frames are trained on, and which are held out."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np
from ase.data import chemical_symbols

from app.errors import InputError
from app.families.labelled import LabelledSet
from app.files.frame import Frame
from app.geometry.graph import Array
from app.scan.result import Scan
from app.scan.run import scan

HELD_OUT = 0.1  # the share of the frames for validation, and again for testing
BLOCKS = 3  # of a trajectory, for validation and again for testing
LONGEST_GAP = 100  # frames on each side of a block


@dataclass(frozen=True)
class Split:
    """Frames are counted from 0, and those of a test file follow the others."""

    training: Array
    validation: Array
    test: Array


def split(data: LabelledSet, scanned: Scan, usable: Array) -> Split:
    """No held-out frame lies within `data.within` of a training frame.

    Groups of near-duplicates are held out whole. A trajectory is one such group, so it is held out
    in blocks. The split is the same for every seed and model. Training keeps every element, and
    lone atoms, which give the reference energies.

    Args:
        data: The frames.
        scanned: Their scan, which has the groups.
        usable: The numbers of the frames that are not left out as bad.
    """
    parts = 1 if data.test_frames else 2
    wanted = max(1, round(HELD_OUT * len(usable)))
    groups = _groups(data, scanned, usable)
    held = _whole_groups(data, groups, parts, wanted)
    training = np.setdiff1d(usable, np.concatenate(held))
    if min(map(len, held)) < wanted / 2:
        held_in_blocks, rest = _blocks(data, usable, parts, wanted)
        if len(rest) >= wanted and min(map(len, held_in_blocks)) > min(map(len, held)):
            held = held_in_blocks
            training = rest
    if not min(map(len, held)):
        raise InputError(
            f"{data.name} has too few different frames to hold any out: its {len(usable):,} lie "
            f"too close together, where data.within={data.within:g} Å is the least distance "
            "between a training frame and a held-out one."
        )
    return _as_split(data, training, held)


def continued_split(data: LabelledSet, scanned: Scan, usable: Array, before: Split) -> Split:
    """For frames of which an earlier fit has used some, as when a set has grown.

    Those keep their parts, so that nothing is scored on a frame that the weights have learnt. The
    new frames are shared out as usual.

    Args:
        data: The frames.
        scanned: Their scan.
        usable: The numbers of the frames that are not left out as bad.
        before: Those of them that the earlier fit had in each part.
    """
    held_before = [before.validation] if data.test_frames else [before.validation, before.test]
    known = np.concatenate([before.training, *held_before])
    new = np.setdiff1d(usable, known)
    is_new = np.isin(np.arange(len(data.frames)), new)
    new_groups = [group for group in _groups(data, scanned, usable) if is_new[group].all()]
    held = [np.setdiff1d(part, before.training) for part in held_before]
    if new_groups:
        added = _whole_groups(data, new_groups, len(held), max(1, round(HELD_OUT * len(new))))
        held = list(map(np.union1d, held, added))
    training = np.setdiff1d(usable, np.concatenate(held))
    held = [_apart_from(training, part, data) for part in held]
    if not min(map(len, held)):
        raise InputError(
            f"The earlier fit was trained on nearly all frames of {data.name}, so none can be held "
            "out. Add frames that it has not seen."
        )
    return _as_split(data, training, held)


def require_known_elements(test_frames: Sequence[Frame], elements: Collection[int]) -> None:
    for number, frame in enumerate(test_frames):
        for z in set(frame.graph.z.tolist()) - set(elements):
            symbol = chemical_symbols[z] if 0 <= z < len(chemical_symbols) else f"type {z}"
            raise InputError(f"Test frame {number} has {symbol}, which training lacks.")


def _as_split(data: LabelledSet, training: Array, held: list[Array]) -> Split:
    if not data.test_frames:
        return Split(training, *held)
    return Split(training, held[0], len(data.frames) + np.arange(len(data.test_frames)))


def _groups(data: LabelledSet, scanned: Scan, usable: Array) -> list[Array]:
    group_of = np.arange(len(data.frames))
    for members in scanned.near_duplicates if data.within else scanned.duplicates:
        group_of[members] = members[0]
    by_group = usable[np.argsort(group_of[usable], kind="stable")]
    return np.split(by_group, np.flatnonzero(np.diff(group_of[by_group])) + 1)


def _whole_groups(data: LabelledSet, groups: list[Array], parts: int, wanted: int) -> list[Array]:
    """For each part about `wanted` frames, as far as there are groups that are small enough."""
    atoms_left = _atoms_by_element(data, np.concatenate(groups))
    held: list[list[int]] = [[] for _ in range(parts)]
    shuffled = (groups[number] for number in np.random.default_rng(0).permutation(len(groups)))
    # A large group would make the score one of few independent frames, so those come last.
    for members in sorted(shuffled, key=lambda members: len(members) > max(1, wanted / 10)):
        part = min(held, key=len)
        if len(part) >= wanted:
            break
        atoms = _atoms_by_element(data, members)
        leaves_every_element = (atoms < atoms_left)[atoms > 0].all()
        is_small_enough = len(part) + len(members) <= 3 * wanted
        if is_small_enough and leaves_every_element and not _is_lone(data.frames[members[0]]):
            part += members.tolist()
            atoms_left -= atoms
    return [np.array(sorted(part), int) for part in held]


def _blocks(data: LabelledSet, usable: Array, parts: int, wanted: int) -> tuple[list[Array], Array]:
    """Runs of consecutive frames, evenly spaced, which the parts take in turn.

    Returns:
        The frames of each part, and the training frames. Those beside a block are in neither, and
        nor are any others that come within `data.within` of one.
    """
    steps = np.array([number for number in usable if not _is_lone(data.frames[number])], int)
    length = ceil(wanted / BLOCKS)
    gap = min(ceil(length / 3), LONGEST_GAP)
    stretches = np.array_split(steps, parts * min(BLOCKS, wanted))
    blocks = [_middle(stretch, length) for stretch in stretches]
    with_gaps = [_middle(stretch, length + 2 * gap) for stretch in stretches]

    held = [np.concatenate(blocks[part::parts]) for part in range(parts)]
    training = np.setdiff1d(usable, np.concatenate(with_gaps))
    training = _apart_from(np.concatenate(held), training, data)
    if parts == 2:
        held[0] = _apart_from(held[1], held[0], data)
    is_trained = _atoms_by_element(data, training) > 0
    for place, part in enumerate(held):
        is_known = [is_trained[data.frames[number].graph.z].all() for number in part]
        held[place] = part[np.array(is_known, bool)]
    return held, training


def _middle(stretch: Array, length: int) -> Array:
    start = max(0, (len(stretch) - length) // 2)
    return stretch[start : start + length]


def _apart_from(held: Array, numbers: Array, data: LabelledSet) -> Array:
    """Those of `numbers` that lie further than `data.within` from every held frame."""
    if not len(held) or not len(numbers):
        return numbers

    def shapes(chosen: Array) -> list[Frame]:
        return [
            Frame(data.frames[number].graph, data.frames[number].tolerance) for number in chosen
        ]

    scanned = scan(
        shapes(held), against=shapes(numbers), cutoff=data.cutoff, within=data.within, jobs=1
    )
    repeats = [*scanned.repeats, *scanned.near_repeats]
    return np.delete(numbers, [repeat["test_frame"] for repeat in repeats])


def _is_lone(frame: Frame) -> bool:
    return len(frame.graph) == 1 and not frame.graph.periodic


def _atoms_by_element(data: LabelledSet, numbers: Sequence[int] | Array) -> Array:
    z = np.concatenate([np.empty(0, int), *(data.frames[number].graph.z for number in numbers)])
    if ((z < 0) | (z >= len(chemical_symbols))).any():
        raise InputError("A fit needs elements, and these frames have other node types.")
    return np.bincount(z, minlength=len(chemical_symbols))
