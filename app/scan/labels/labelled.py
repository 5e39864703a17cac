"""What the judge is given: frames and their labels, in eV and Å."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from app.geometry.graph import Array, lengths, ranges
from app.scan.labels.units import Reading
from app.scan.reading.frames import FrameTable
from app.scan.reading.invariants import formulas


@dataclass(frozen=True)
class FramesToJudge:
    """NaN stands for a label that a frame or an atom does not have.

    Attributes:
        frames: The training frames, followed by the test frames.
        energy: `[frames]`.
        forces: `[atoms, 3]`.
        stress: `[frames, 6]`, with ASE's sign and order.
        state: `[frames]`, a number that is equal for frames of one charge, spin and head.
        training_frames: The number of those.
        reading: The units that the labels were read in.
    """

    frames: FrameTable
    energy: Array
    forces: Array
    stress: Array
    state: Array
    training_frames: int
    reading: Reading = field(default_factory=Reading)

    @cached_property
    def volume_per_atom(self) -> Array:
        return np.abs(np.linalg.det(self.frames.lattice)) / self.frames.size

    @cached_property
    def energy_per_atom(self) -> Array:
        """`[frames, 1]`, as the fit takes it."""
        return (self.energy / self.frames.size)[:, None]

    @cached_property
    def strain_per_atom(self) -> Array:
        """The stress times the volume of an atom, `[frames, 6]`, to which vacuum adds nothing.

        A stress that is exactly zero stands in for none.
        """
        is_placeholder = ~self.stress.any(axis=1, keepdims=True)
        return np.where(is_placeholder, np.nan, self.stress * self.volume_per_atom[:, None])

    @cached_property
    def is_force_label(self) -> Array:
        """For each atom. An exact zero is a held atom's, a placeholder, or says nothing."""
        return lengths(self.forces) > 0

    @cached_property
    def formula(self) -> Array:
        """A number for each frame, equal for frames with the same atoms in any order."""
        return np.unique(formulas(self.frames), return_inverse=True)[1]

    @cached_property
    def force_rms(self) -> Array:
        """Of each frame's force vectors, or NaN if any is missing."""
        return np.sqrt(self.sums(lengths(self.forces) ** 2) / self.frames.size)

    def name(self, frame: int) -> str:
        if frame < self.training_frames:
            return f"frame {frame}"
        return f"test frame {frame - self.training_frames}"

    def sums(self, of_atoms: Array) -> Array:
        """Each frame's sum over its atoms."""
        return np.add.reduceat(of_atoms, self.frames.start)

    def atoms_of(self, frames: Array) -> Array:
        """The atoms of these frames, counted through the whole set."""
        return ranges(self.frames.start[frames], self.frames.size[frames])
