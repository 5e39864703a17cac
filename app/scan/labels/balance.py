"""Forces that break Newton's third law: they push a whole frame, or turn a molecule.

In a field, or with restraints, most frames do. So a frame must also stand out from its set.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.geometry.graph import Array, lengths
from app.report.wording import counted
from app.scan.labels.labelled import FramesToJudge
from app.scan.labels.verdicts import Fault, FaultKind

LEAST_IMBALANCE = 0.2  # eV/Å, beside
NOISE = 0.03  # of the forces, by which a DFT code's grid may leave them unbalanced
STANDS_OUT = 30.0  # times the usual imbalance
LEAST_FRAMES = 3
MANY_FRAMES = 8
RANDOM_TORQUE = 0.2  # of the forces. Those of another structure turn a molecule about this much
# Beside zeros or a lost cell, a smaller imbalance is proof enough.
LEAST_WITH_A_CAUSE = 0.03  # eV/Å


@dataclass(frozen=True)
class Balance:
    """NaN stands for a frame that lacks some forces, as when its file marks atoms as held."""

    data: FramesToJudge

    def faults(self) -> Iterator[Fault]:
        yield from self._zeroed_atoms()
        yield from self._net_forces()
        yield from self._torques()

    def notes(self) -> list[str]:
        has_forces = self.data.force_rms > 0
        if np.count_nonzero(self.data.force_rms == 0) >= MANY_FRAMES and not has_forces.any():
            return [
                "All forces are exactly zero. Unless symmetry makes them so, they are no labels."
            ]
        is_telling = self.data.force_rms > LEAST_WITH_A_CAUSE  # a relaxed frame has only noise
        is_turned = is_telling & (self._torque > RANDOM_TORQUE * self._total_force)
        if 2 * np.count_nonzero(is_turned) <= np.count_nonzero(is_telling):
            return []
        return [
            "In most frames the forces turn the whole structure, which those of a free molecule "
            "cannot. Unless a field acts, a cell was lost or the forces belong to other positions."
        ]

    @cached_property
    def _total_force(self) -> Array:
        """What the forces would sum to if they pointed anywhere."""
        return self.data.force_rms * np.sqrt(self.data.frames.size)

    @cached_property
    def _net_force(self) -> Array:
        return lengths(self.data.sums(self.data.forces))

    @cached_property
    def _zeros(self) -> Array:
        """How many atoms of each frame have a force of exactly zero."""
        return self.data.sums(lengths(self.data.forces) == 0)

    @cached_property
    def _torque(self) -> Array:
        """Over the radius of gyration, so in eV/Å. NaN also for a frame with a cell or zeros."""
        frames = self.data.frames
        is_free = (frames.dims == 0) & (self._zeros == 0) & (self.data.force_rms > 0)
        if not is_free.any():
            return np.full(len(frames), np.nan)
        centres = self.data.sums(frames.pos) / frames.size[:, None]
        arms = (frames.pos - np.repeat(centres, frames.size, axis=0)).astype(np.float32)
        radius = np.sqrt(self.data.sums(lengths(arms) ** 2) / frames.size)
        torque = lengths(self.data.sums(np.cross(arms, self.data.forces)))
        return np.where(is_free, torque / np.maximum(radius, 0.1), np.nan)

    def _stands_out(self, values: Array, least: float) -> Array:
        """Compared with the frames whose forces do not vanish."""
        known = np.flatnonzero(np.isfinite(values) & (self.data.force_rms > LEAST_WITH_A_CAUSE))
        if len(known) < LEAST_FRAMES:
            return np.zeros(len(values), bool)
        limit = np.maximum(least + NOISE * self._total_force, STANDS_OUT * np.median(values[known]))
        return values > limit

    def _is_rare_in_its_formula(self, is_odd: Array) -> Array:
        """If most frames of a formula are alike in something, that is how they were computed."""
        formula = self.data.formula
        frames = np.bincount(formula)[formula]
        return is_odd & (2 * np.bincount(formula, is_odd)[formula] < frames)

    def _zeroed_atoms(self) -> Iterator[Fault]:
        """Forces that vanish by symmetry leave the rest balanced."""
        is_zeroed = (self._zeros > 0) & (self._net_force > LEAST_WITH_A_CAUSE)
        is_zeroed = self._is_rare_in_its_formula(is_zeroed)
        usual = self._net_force[(self._zeros == 0) & (self.data.force_rms > 0)]
        if len(usual) < LEAST_FRAMES:
            return
        is_zeroed &= self._net_force > STANDS_OUT / 3 * np.median(usual)
        for frame in np.flatnonzero(is_zeroed).tolist():
            atoms = np.flatnonzero(~self._forces(frame).any(axis=1)).tolist()
            net_force = float(self._net_force[frame])
            reason = (
                f"the force on {counted(len(atoms), 'atom')} is exactly zero, and the rest sum to "
                f"{net_force:.2g} eV/Å, as if a constraint had been applied"
            )
            yield Fault(frame, FaultKind.ZERO_FORCES, reason, tuple(atoms), net_force)

    def _net_forces(self) -> Iterator[Fault]:
        net_force = np.where(self._zeros == 0, self._net_force, np.nan)
        for frame in np.flatnonzero(self._stands_out(net_force, LEAST_IMBALANCE)).tolist():
            sizes = lengths(self._forces(frame))
            atom = int(sizes.argmax())
            if len(sizes) > 1 and sizes[atom] > 10 * np.delete(sizes, atom).max():
                reason = f"a force of {sizes[atom]:.3g} eV/Å on atom {atom}, which nothing balances"
                yield Fault(frame, FaultKind.HUGE_FORCE, reason, (atom,), float(sizes[atom]))
            else:
                reason = f"its forces sum to {net_force[frame]:.3g} eV/Å, and not to zero"
                yield Fault(frame, FaultKind.NET_FORCE, reason, (), float(net_force[frame]))

    def _torques(self) -> Iterator[Fault]:
        torque = self._torque
        has_cell = self.data.frames.dims > 0
        is_lost = self._is_rare_in_its_formula(~has_cell) & (self._net_force < torque / 3)
        if has_cell.mean() > 0.5:
            is_lost |= ~has_cell & (torque > LEAST_IMBALANCE) & (self._net_force < torque / 10)
        is_lost &= torque > LEAST_WITH_A_CAUSE + NOISE * self._total_force
        for frame in np.flatnonzero(is_lost).tolist():
            reason = (
                "it has no cell, unlike the frames like it, and its forces are no free cluster's"
            )
            yield Fault(frame, FaultKind.LOST_CELL, reason, (), float(torque[frame]))
        for frame in np.flatnonzero(self._stands_out(torque, LEAST_IMBALANCE)).tolist():
            reason = (
                f"its forces turn it, with a torque over its radius of {torque[frame]:.3g} eV/Å"
            )
            yield Fault(frame, FaultKind.NET_TORQUE, reason, (), float(torque[frame]))

    def _forces(self, frame: int) -> Array:
        return self.data.forces[self.data.atoms_of(np.array([frame]))]
