"""Which atoms touch, and how tightly.

A distance "in radii" is divided by the sum of the two atoms' covalent radii, so a bond is near 1.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from ase.data import covalent_radii

from app.geometry.bond_lengths import BONDED, BROKEN, radii
from app.geometry.graph import Array
from app.scan.reading.frames import FrameTable

REACH = 1.6  # in radii; just past the longest distance that any check of contacts asks about
ELEMENTS = len(covalent_radii)


class ClosePairs(NamedTuple):
    """Pairs of atoms within `REACH`. Each field is `[pairs]`."""

    frame: Array
    lighter_z: Array
    heavier_z: Array
    distance: Array  # Å
    in_radii: Array


@dataclass(frozen=True)
class Contacts:
    """The closest contacts of many frames.

    Attributes:
        tightest: `[frames, 2]`, the distance of the tightest pair in radii, and in Å. Both are
            infinite if no pair is within `REACH`.
        bonds: `[frames, 2]`, the number of pairs under `BONDED`, and under `BROKEN`.
        pair_count: `[frames]`, how many rows each frame has in the next two arrays.
        pair: `[rows]`, two elements that touch in the frame, as lighter · ELEMENTS + heavier.
        pair_distance: `[rows]`, their least distance in that frame, in radii.
    """

    tightest: Array
    bonds: Array
    pair_count: Array
    pair: Array
    pair_distance: Array

    @classmethod
    def of(cls, frames: FrameTable, parts: list[ClosePairs]) -> Self:
        """Sum up the close pairs of these frames, which were found in several parts."""
        columns = [np.concatenate(column) for column in zip(*parts, strict=True)]
        pairs = ClosePairs(*columns)

        tightest = np.full((len(frames), 2), np.inf)
        np.minimum.at(tightest[:, 0], pairs.frame, pairs.in_radii)
        is_tightest = pairs.in_radii == tightest[pairs.frame, 0]
        tightest[pairs.frame[is_tightest], 1] = pairs.distance[is_tightest]

        bonded = np.bincount(pairs.frame, pairs.in_radii < BONDED, len(frames))
        unbroken = np.bincount(pairs.frame, pairs.in_radii < BROKEN, len(frames))

        # One row for each frame and each two elements that touch in it.
        key_of_pair = (pairs.frame * ELEMENTS + pairs.lighter_z) * ELEMENTS + pairs.heavier_z
        keys, row_of_pair = np.unique(key_of_pair, return_inverse=True)
        frame_of_row, elements_of_row = np.divmod(keys, ELEMENTS**2)
        least_distance = np.full(len(keys), np.inf)
        np.minimum.at(least_distance, row_of_pair, pairs.in_radii)
        return cls(
            tightest=tightest.astype(np.float32),
            bonds=np.column_stack([bonded, unbroken]).astype(np.int32),
            pair_count=np.bincount(frame_of_row, minlength=len(frames)).astype(np.int16),
            pair=elements_of_row.astype(np.int16),
            pair_distance=least_distance.astype(np.float16),
        )


def close_pairs(frame: Array, first_z: Array, second_z: Array, distance: Array) -> ClosePairs:
    """Keep the pairs of atoms that are within `REACH`.

    Args:
        frame: The number of each pair's frame, in any shape that broadcasts to that of `distance`.
        first_z, second_z: The atomic numbers of its atoms, in the shape of `distance`.
        distance: In Å.
    """
    in_radii = distance / (radii(first_z) + radii(second_z))
    close = np.nonzero(in_radii < REACH)
    frame_of_pair = np.broadcast_to(frame, distance.shape)[close]
    z = np.sort([first_z[close], second_z[close]], axis=0)
    lighter_z, heavier_z = z.clip(max=ELEMENTS - 1)
    return ClosePairs(frame_of_pair, lighter_z, heavier_z, distance[close], in_radii[close])
