"""Labels that contradict those of the nearest frames with the same atoms.

From one frame to another, the energy changes by the mean of the work of their forces and stress.
That is exact where the energy is quadratic, so it holds for rattled frames and along trajectories.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from app.files.units import BOHR
from app.geometry.graph import Array, lengths
from app.geometry.motion import best_rotation
from app.scan.reading.frames import Frames

HARTREE, RYDBERG, KCAL, KJ, GPA = 27.2114, 13.6057, 23.0605, 96.4853, 160.2177
FORCE_UNITS = (HARTREE / BOHR, RYDBERG / BOHR, KJ, 1 / BOHR, 10 * KJ)
FORCE_FACTORS = (-1, KCAL, 1 / KCAL, *FORCE_UNITS, *(1 / unit for unit in FORCE_UNITS))
STRESS_FACTORS = (-1, 1 / GPA, -1 / GPA, 0.1 / GPA, -0.1 / GPA)
NEIGHBOURS, LEAST_FRAMES = 8, 12
MOST_STRAIN = 0.1
LEAST_WORK, LEAST_OFFSET = 0.005, 0.1  # eV; below them, a DFT code's own noise is as large
OUTLIER = 8  # times the usual miss


@dataclass(frozen=True)
class _Steps:
    """From each frame to its neighbours, `[frames, NEIGHBOURS]`."""

    miss: Array  # the change of the energy, less the work
    own: Array  # [2, …]: half the work of the frame's forces, and of its stress
    theirs: Array
    length: Array


def misfits(frames: Frames, states: Array, energy: Array, forces: Array, virial: Array) -> Array:
    """`[frames, 3]`: by how much the energy is off, and the factors that forces and stress lack.

    They are 0, 1 and 1 where nothing is amiss, and NaN where a frame could not be judged.
    """
    found, groups = np.full((len(frames), 3), np.nan, np.float32), defaultdict(list)
    for frame in np.flatnonzero(np.isfinite(energy + forces[frames.start, 0])).tolist():
        z = frames.z[frames.start[frame] :][: frames.size[frame]]
        groups[z.tobytes(), frames.dims[frame], states[frame].tobytes()].append(frame)
    for some in (np.array(some) for some in groups.values() if len(some) >= LEAST_FRAMES):
        atoms = frames.start[some, None] + np.arange(frames.size[some[0]])
        steps = _steps(frames, some, energy[some], forces[atoms], virial[some])
        is_judged = np.isfinite(steps.miss + steps.length).all(axis=1)
        if is_judged.sum() >= LEAST_FRAMES:
            kept = _Steps(*(values[..., is_judged, :] for values in vars(steps).values()))
            found[some[is_judged]] = _diagnosis(kept, atoms.shape[1])
    return found


def _steps(frames: Frames, some: Array, energy: Array, forces: Array, virial: Array) -> _Steps:
    pos, lattice = frames.stacked(some)[0], frames.lattice[some]
    if frames.dims[some[0]]:
        pos = frames.pos[frames.start[some, None] + np.arange(pos.shape[1])]
    else:
        turn = best_rotation(pos, pos[0], 1).mT
        pos, forces = pos @ turn, forces @ turn
    dual = np.linalg.pinv(lattice)

    def move(one: Array, other: Array) -> tuple[Array, Array]:
        """The strain, and the steps that the atoms take beside it."""
        if not lattice.any():
            return np.zeros((len(one), 3, 3)), pos[other] - pos[one]
        strain = dual[one] @ (lattice[other] - lattice[one])
        steps = pos[other] - pos[one] - pos[one] @ strain
        return strain, steps - np.rint(steps @ dual[other]) @ lattice[other]

    own = np.arange(len(some))
    strain, steps = move(0 * own, own)
    points = np.hstack(
        [3 * np.sqrt(pos.shape[1]) * strain.reshape(-1, 9), steps.reshape(len(own), -1)]
    )
    squares = lengths(points) ** 2
    squares = squares[:, None] + squares - 2 * points @ points.T
    squares[squares < 1e-8] = np.inf  # itself, and its copies
    nearest = np.argpartition(squares, NEIGHBOURS, axis=1)[:, :NEIGHBOURS]
    work = np.zeros((2, 2, *nearest.shape))
    for rank, other in enumerate(nearest.T):
        strain, steps = move(own, other)
        stretch = np.abs(strain).max(axis=(1, 2))
        for side, frame in enumerate((own, other)):
            by_stress = np.where(stretch > 1e-6, (virial[frame] * strain).sum(axis=(1, 2)), 0)
            work[side, 0, :, rank] = -(forces[frame] * steps).sum(axis=(1, 2)) / 2
            work[side, 1, :, rank] = np.where(stretch < MOST_STRAIN, by_stress / 2, np.nan)
    miss = energy[nearest] - energy[:, None] - work.sum(axis=(0, 1))
    return _Steps(miss, work[0], work[1], np.sqrt(np.take_along_axis(squares, nearest, axis=1)))


def _diagnosis(steps: _Steps, atoms: int) -> Array:
    """The one change that makes a frame agree with most neighbours, if it clearly needs one."""
    offset, as_it_is = _middle(steps.miss), _middle(np.abs(steps.miss))
    # Even where the energy is only convex, its change lies between the works at the two ends.
    slack = _middle(np.abs(steps.own - steps.theirs).sum(axis=0))
    is_large = np.abs(offset) > slack + LEAST_OFFSET + 0.002 * atoms
    changes = [(0.0, 1.0, 1.0)]
    misses = [np.where(is_large, _most(steps.miss - offset[:, None]), np.inf)]
    for kind, factors in enumerate((FORCE_FACTORS, STRESS_FACTORS)):
        own, theirs = steps.own[kind], steps.theirs[kind]
        for factor in factors if own.any() else ():
            alone = steps.miss - (factor - 1) * own
            together = np.minimum(np.abs(alone), np.abs(alone - (factor - 1) * theirs))
            only_theirs = np.minimum(np.abs(steps.miss), np.abs(steps.miss - (factor - 1) * theirs))
            miss = _most(together)
            is_clear = 4 * miss < _middle(only_theirs)
            is_clear &= _middle(np.abs(factor * own)) > np.maximum(miss, LEAST_WORK)
            misses.append(np.where(is_clear, miss, np.inf))
            changes.append((0.0, 1.0, factor) if kind else (0.0, factor, 1.0))
    best, least = np.argmin(misses, axis=0), np.min(misses, axis=0)
    usual = np.median(np.minimum(least, _most(steps.miss)))
    reach = _middle(steps.length)
    is_wrong = (as_it_is > OUTLIER * usual) & (least < 3 * usual + as_it_is / 10)
    is_wrong &= (4 * least < as_it_is) & (reach < 1.5 * np.quantile(reach, 0.75))  # no hot frame
    found = np.array(changes)[best]
    found[best == 0, 0] = -offset[best == 0]
    return np.where(is_wrong[:, None], found, changes[0])


def _middle(values: Array) -> Array:
    return np.sort(values, axis=1)[:, NEIGHBOURS // 2]


def _most(misses: Array) -> Array:
    """The size that all but two stay under."""
    return np.sort(np.abs(misses), axis=1)[:, -3]
