"""Labels that belong to the frame before or after, as when two files of one run are joined."""

from dataclasses import replace

import numpy as np

from app.geometry.graph import Array
from app.scan.labels.factors import Witness
from app.scan.labels.fitting import normal_equations, one_per_frame
from app.scan.labels.labelled import FramesToJudge
from app.scan.labels.result import SetFault
from app.scan.labels.sample import Equations

SHIFTS = (1, -1)  # from a frame to the one that may hold its labels
BETTER = 0.5  # the greatest share of the miss that may be left after the shift
WELL_FITTED = 0.03  # the miss, as a share of the forces, at which a shift would do no harm
LEAST_FRAMES = 6
LEAST_ATOMS = 50  # with fewer forces, one fit can be twice as good as another by chance


def shifted_forces(by_forces: Witness) -> SetFault | None:
    """Whether the forces fit far better when they are moved by one frame."""
    data = by_forces.data
    sample = by_forces.sample
    forces = sample.equations["forces"]
    is_inner = _is_in_a_run(data)[sample.frames[forces.owner]]
    if by_forces.miss < WELL_FITTED or is_inner.mean() < 0.5:
        return None
    forces = forces.only(is_inner)
    size = data.frames.size[sample.frames[forces.owner]]
    labels = data.forces[forces.item[:, None] + np.outer(size, SHIFTS)].mT
    is_labelled = np.isfinite(labels).all(axis=(1, 2))
    forces = forces.only(is_labelled)
    labels = labels[is_labelled]
    if len(np.unique(forces.owner)) < LEAST_FRAMES or len(forces) < LEAST_ATOMS:
        return None
    best = _most_promising(by_forces, forces, labels)
    if best is None:
        return None
    moved = replace(sample, equations={"forces": replace(forces, labels=labels[..., best])})
    by_moved = Witness.of(data, moved, "forces")
    if by_moved is None or by_moved.miss > BETTER * by_forces.miss:
        return None
    return _fault(SHIFTS[best], ["energy", "forces", "stress"], "forces")


def shifted_energies(by_forces: Witness) -> SetFault | None:
    """For forces that do fit their frames: whether only the neighbours' energies agree."""
    data = by_forces.data
    energies = by_forces.sample.equations.get("energy")
    if energies is None or not by_forces.is_reliable or by_forces.factor(energies) is not None:
        return None
    energies = energies.only(_is_in_a_run(data)[energies.item])
    for shift in SHIFTS:
        moved = replace(energies, labels=data.energy_per_atom[energies.item + shift])
        factor = by_forces.factor(moved.only(np.isfinite(moved.labels[:, 0])))
        if factor is not None and factor.is_sharp:
            return _fault(shift, ["energy"], "energy")
    return None


def _most_promising(by_forces: Witness, forces: Equations, labels: Array) -> int | None:
    """One plain fit to the labels of both shifts, `[atoms, 3, shifts]`, spares most robust ones."""
    sample = by_forces.sample
    labels = labels / by_forces.unit
    size = np.maximum(forces.frame_rms(labels.reshape(len(labels), -1)), 1)
    fits = normal_equations(sample, forces, size / 5, labels).solve(sample.basis.prior)
    misses = labels - fits.predict(forces.rows, sample.fold[forces.owner])[0]
    shares = [
        np.median(one_per_frame(forces, forces.frame_rms(misses[..., column]) / size))
        for column in range(len(SHIFTS))
    ]
    return int(np.argmin(shares)) if min(shares) < 0.8 * by_forces.miss else None


def _is_in_a_run(data: FramesToJudge) -> Array:
    """Which frames lie between two others of their formula and state.

    Another state's labels may fit these positions well, as when each geometry has two charges.
    """
    is_same = (np.diff(data.formula) == 0) & (np.diff(data.state) == 0)
    return np.append(is_same, False) & np.append(False, is_same)


def _fault(shift: int, labels: list[str], evidence: str) -> SetFault:
    side = "before" if shift == 1 else "after"
    reason = (
        f"Each frame has the {evidence} of the frame {side} it: the labels fit the positions only "
        "when they are shifted by one frame."
    )
    return SetFault(kind="shifted_labels", labels=labels, is_test=False, reason=reason, repairs=[])
