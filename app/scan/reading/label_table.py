"""The energies, forces and stresses of many frames, in a few long arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from app.files.frame import Frame
from app.files.keys import QUANTITIES, find
from app.geometry.graph import Array
from app.linear.rows import VOIGT_FIRST, VOIGT_SECOND
from app.scan.reading.frames import FrameTable

MASKS = ("move_mask", "fixed")  # the columns in which a file marks its held atoms
LARGEST_VALUE = 1e15  # so that a placeholder such as 1e99 can be squared in single precision


@dataclass(frozen=True)
class LabelTable:
    """The labels of many frames. NaN stands for one that is missing or broken.

    Attributes:
        energy: `[frames]`, in eV.
        forces: `[atoms, 3]`, in eV/Å. Atoms that the file marks as held have none.
        stress: `[frames, 6]`, in eV/Å³ with ASE's sign and order.
        is_given: `[frames, 3]`, whether the frame has an energy, forces and a stress.
        is_broken: `[frames, 3]`, whether each of those holds NaN, infinity or no number.
        is_converged: `[frames]`, False where the file says that the SCF failed.
    """

    energy: Array
    forces: Array
    stress: Array
    is_given: Array
    is_broken: Array
    is_converged: Array

    @classmethod
    def of(cls, frames: Sequence[Frame], table: FrameTable) -> Self:
        """Collect the labels of `frames`, whose geometries are in `table`."""
        energy = np.full(len(frames), np.nan)
        forces = np.full(table.pos.shape, np.nan, np.float32)
        stress = np.full((len(frames), 6), np.nan, np.float32)
        is_given = []
        is_broken = []
        is_converged = []
        for row, frame in enumerate(frames):
            labels = frame.labels
            if labels.energy is not None:
                energy[row] = labels.energy
            if labels.forces is not None:
                forces[table.atom_rows(row)] = _clipped(_forces_of_free_atoms(frame))
            if labels.stress is not None:
                stress[row] = _clipped(labels.stress[VOIGT_FIRST, VOIGT_SECOND])
            is_given.append([name in labels.origins for name in QUANTITIES])
            is_broken.append([name in labels.broken for name in QUANTITIES])
            is_converged.append(labels.is_converged)
        return cls(
            energy=_clipped(energy),
            forces=forces,
            stress=stress,
            is_given=np.array(is_given),
            is_broken=np.array(is_broken),
            is_converged=np.array(is_converged),
        )


def _forces_of_free_atoms(frame: Frame) -> Array:
    """NaN on held atoms. Zeros that no mask in the file explains stay, as they may be a fault."""
    labels = frame.labels
    assert labels.forces is not None
    if labels.held_atoms.any() and any(find(frame.arrays, name) for name in MASKS):
        return np.where(labels.held_atoms, np.nan, labels.forces)
    return labels.forces


def _clipped(values: Array) -> Array:
    return values.clip(-LARGEST_VALUE, LARGEST_VALUE)
