"""The energies, forces and stresses of many frames, in a few long arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from app.files.frame import Frame
from app.files.keys import QUANTITIES, find
from app.geometry.graph import Array
from app.linear.rows import VOIGT_FIRST, VOIGT_SECOND
from app.scan.reading.frames import Frames

MASKS = ("move_mask", "fixed")


@dataclass(frozen=True)
class LabelTable:
    """NaN stands for a label that a frame does not have, or that is broken.

    Attributes:
        energy: `[frames]`, in eV.
        forces: `[atoms, 3]`, in eV/Å. Atoms that the file marks as held have none.
        stress: `[frames, 6]`, in eV/Å³ with ASE's sign and order.
        is_given: `[frames, 3]`: whether the frame has an energy, forces and a stress.
        is_broken: Likewise, whether they hold NaN, infinity or no number.
        is_converged: False where the file says that the SCF failed.
    """

    energy: Array
    forces: Array
    stress: Array
    is_given: Array
    is_broken: Array
    is_converged: Array

    @classmethod
    def of(cls, read: Sequence[Frame], frames: Frames) -> Self:
        energy = np.full(len(read), np.nan)
        forces = np.full(frames.pos.shape, np.nan, np.float32)
        stress = np.full((len(read), 6), np.nan, np.float32)
        all_labels = [frame.labels for frame in read]
        for row, labels in enumerate(all_labels):
            if labels.energy is not None:
                energy[row] = labels.energy
            if labels.forces is not None:
                forces[frames.start[row] :][: frames.size[row]] = _forces(read[row])
            if labels.stress is not None:
                stress[row] = _bounded(labels.stress[VOIGT_FIRST, VOIGT_SECOND])
        return cls(
            energy=_bounded(energy),
            forces=forces,
            stress=stress,
            is_given=np.array([[name in one.origins for name in QUANTITIES] for one in all_labels]),
            is_broken=np.array([[name in one.broken for name in QUANTITIES] for one in all_labels]),
            is_converged=np.array([labels.is_converged for labels in all_labels]),
        )


def _forces(frame: Frame) -> Array:
    """Zeros that no mask explains stay, since they may be a fault."""
    labels = frame.labels
    assert labels.forces is not None
    if labels.held_atoms.any() and any(find(frame.arrays, name) for name in MASKS):
        return _bounded(np.where(labels.held_atoms, np.nan, labels.forces))
    return _bounded(labels.forces)


def _bounded(values: Array) -> Array:
    """So that a placeholder such as 1e99 can be squared in single precision."""
    return values.clip(-1e15, 1e15)
