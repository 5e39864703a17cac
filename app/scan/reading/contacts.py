"""Which atoms touch, and how tightly. Distances count in sums of the two covalent radii."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from ase.data import covalent_radii

from app.geometry.bond_lengths import BONDED, BROKEN, radii
from app.geometry.graph import Array
from app.scan.reading.frames import Frames

REACH = 1.6
ELEMENTS = len(covalent_radii)


@dataclass(frozen=True)
class Contacts:
    tightest: Array  # [frames, 2]: the distance in radii, and in Å; infinite beyond `REACH`
    bonds: Array  # [frames, 2]: the number of pairs under `BONDED`, and under `BROKEN`
    pair_count: Array  # of the rows that each frame has below
    pair: Array  # two elements, as low · ELEMENTS + high
    pair_distance: Array  # their least

    @classmethod
    def of(cls, frames: Frames, parts: list[tuple[Array, ...]]) -> Self:
        """From what `touching` found."""
        frame, low, high, distance, in_radii = map(np.concatenate, zip(*parts, strict=True))
        tightest = np.full((len(frames), 2), np.inf)
        np.minimum.at(tightest[:, 0], frame, in_radii)
        is_tightest = in_radii == tightest[frame, 0]
        tightest[frame[is_tightest], 1] = distance[is_tightest]
        bonds = [np.bincount(frame, in_radii < limit, len(frames)) for limit in (BONDED, BROKEN)]
        keys, place = np.unique((frame * ELEMENTS + low) * ELEMENTS + high, return_inverse=True)
        least = np.full(len(keys), np.inf)
        np.minimum.at(least, place, in_radii)
        return cls(
            tightest=tightest.astype(np.float32),
            bonds=np.column_stack(bonds).astype(np.int32),
            pair_count=np.bincount(keys // ELEMENTS**2, minlength=len(frames)).astype(np.int16),
            pair=(keys % ELEMENTS**2).astype(np.int16),
            pair_distance=least.astype(np.float16),
        )


def touching(frame: Array, one: Array, other: Array, distance: Array) -> tuple[Array, ...]:
    """Those within reach, from each pair's frame, two elements and distance, which broadcast."""
    in_radii = distance / (radii(one) + radii(other))
    near = np.nonzero(in_radii < REACH)
    frame, one, other = (np.broadcast_to(x, distance.shape)[near] for x in (frame, one, other))
    low, high = np.sort([one, other], axis=0).clip(max=ELEMENTS - 1)
    return frame, low, high, distance[near], in_radii[near]
