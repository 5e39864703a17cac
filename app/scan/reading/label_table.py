"""The few numbers that the survey keeps of each frame's energy, forces and stress."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np

from app.files.labels import Labels
from app.geometry.graph import Array, lengths
from app.scan.reading.frames import Frames
from app.scan.reading.work import misfits

LABELS = ("energy", "forces", "stress")


class Has(IntEnum):
    NOTHING = 0
    VALUE = 1
    NAN = 2


@dataclass(frozen=True)
class Readings:
    """NaN stands for what a frame does not have."""

    has: Array  # [frames, LABELS]
    is_unconverged: Array
    energy: Array  # of the whole frame
    largest_force: Array
    rms_force: Array
    net_force: Array  # 0 if some atoms are held
    net_torque: Array  # of a molecule, over its radius
    stress: Array  # [frames, 2]: the mean of the diagonal, and the norm
    extent: Array  # the cube root of a crystal's volume an atom, or else the radius of gyration
    misfit: Array  # [frames, LABELS], as `misfits` gives it

    @classmethod
    def of(cls, read: Sequence[Labels], frames: Frames, states: Array) -> Self:
        has, size = np.zeros((len(read), len(LABELS)), np.int8), frames.size
        energy, stress = np.full(len(read), np.nan), np.full((len(read), 3, 3), np.nan)
        forces = np.full(frames.pos.shape, np.nan)
        for row, labels in enumerate(read):
            has[row] = [(name in labels.origins) + (name in labels.broken) for name in LABELS]
            if labels.energy is not None:
                energy[row] = labels.energy
            if labels.forces is not None:
                forces[frames.start[row] :][: size[row]] = labels.forces
            if labels.stress is not None:
                stress[row] = labels.stress

        def summed(values: Array) -> Array:
            return np.add.reduceat(values, frames.start)

        centred = frames.pos - np.repeat(summed(frames.pos) / size[:, None], size, axis=0)
        radius, sizes = np.sqrt(summed(lengths(centred) ** 2) / size), lengths(forces)
        is_free = (summed(sizes == 0) == 0) & [not labels.held_atoms.any() for labels in read]
        torque = lengths(summed(np.cross(centred, forces))) / np.maximum(radius, 0.1)
        volume = np.abs(np.linalg.det(frames.lattice))
        return cls(
            has=has,
            is_unconverged=np.array([not labels.is_converged for labels in read]),
            energy=energy,
            largest_force=np.maximum.reduceat(sizes, frames.start).astype(np.float32),
            rms_force=np.sqrt(summed(sizes**2) / size, dtype=np.float32),
            net_force=(is_free * lengths(summed(forces))).astype(np.float32),
            net_torque=(is_free * (frames.dims == 0) * torque).astype(np.float32),
            stress=np.column_stack(
                [np.trace(stress, axis1=1, axis2=2) / 3, lengths(stress.reshape(-1, 9))]
            ).astype(np.float32),
            extent=np.where(frames.dims == 3, np.cbrt(volume / size), radius).astype(np.float32),
            misfit=misfits(frames, states, energy, forces, stress * volume[:, None, None]),
        )
