"""Which frames are trained on, and which are held out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from ase.data import chemical_symbols

from app.errors import InputError
from app.families.labelled import LabelledSet
from app.geometry.graph import Array
from app.scan.result import Scan

HELD_OUT = 0.1  # the share of the frames for validation, and again for testing


@dataclass(frozen=True)
class Split:
    """Frames are counted from 0, and those of a test file follow the others."""

    training: Array
    validation: Array
    test: Array


def split(data: LabelledSet, scanned: Scan) -> Split:
    """Near-duplicates stay together, so that no frame is scored on its twin.

    The split is the same for every seed and model. Training keeps every element, and lone atoms,
    which give the reference energies.
    """
    frames, group_of = data.frames, np.arange(len(data.frames))
    for members in scanned.near_duplicates if data.within else scanned.duplicates:
        group_of[members] = members[0]
    rng, wanted = np.random.default_rng(0), max(1, round(HELD_OUT * len(frames)))
    order = np.argsort(group_of, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(group_of[order])) + 1)
    left = _atoms_by_element(data, range(len(frames)))
    held: list[list[int]] = [[] for _ in range(1 if data.test_frames else 2)]
    shuffled = (groups[number] for number in rng.permutation(len(groups)))
    # A large group would make the score one of few independent frames, so those come last.
    for members in sorted(shuffled, key=lambda members: len(members) > max(1, wanted / 10)):
        part = min(held, key=len)
        if len(part) >= wanted:
            break
        own = _atoms_by_element(data, members)
        graph = frames[members[0]].graph
        is_lone = len(graph) == 1 and not graph.periodic
        if len(part) + len(members) <= 3 * wanted and (own < left)[own > 0].all() and not is_lone:
            part += members.tolist()
            left -= own
    if not all(held):
        raise InputError(
            f"{data.name} has too few different frames to hold any out: {len(groups):,}, where "
            f"those within data.within={data.within:g} Å of each other count as one."
        )
    tests = np.arange(len(data.test_frames or ())) + len(frames)
    for number, frame in enumerate(data.test_frames or ()):
        if unknown := [z for z in frame.graph.z.tolist() if not left[z]]:
            raise InputError(
                f"Test frame {number} has {chemical_symbols[unknown[0]]}, which training lacks."
            )
    training = np.setdiff1d(np.arange(len(frames)), np.concatenate(held))
    return Split(training, np.sort(held[0]), tests if data.test_frames else np.sort(held[1]))


def _atoms_by_element(data: LabelledSet, numbers: Sequence[int] | Array) -> Array:
    z = np.concatenate([data.frames[number].graph.z for number in numbers])
    if z.min() < 0 or z.max() >= len(chemical_symbols):
        raise InputError("A fit needs elements, and these frames have other node types.")
    return np.bincount(z, minlength=len(chemical_symbols))
