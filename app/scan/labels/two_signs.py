"""A set of which about half has gradients for forces, so that a plain fit learns nothing."""

import numpy as np

from app.geometry.graph import Array
from app.scan.labels.factors import Witness
from app.scan.labels.fitting import held_out, normal_equations, one_per_frame

POORLY_FITTED = 0.35  # the miss, as a share of the forces, from which two signs are tried
BETTER = 0.5  # the greatest share of that miss which they may leave
ROUNDS = 8


def frames_of_the_rarer_sign(by_forces: Witness) -> Array:
    """Give each frame the sign that the others predict for it, and fit again, until that settles.

    Returns:
        The frames that disagree with most, or none unless two signs explain the forces far better.
    """
    sample = by_forces.sample
    if by_forces.miss < POORLY_FITTED:
        return sample.frames[:0]
    forces = sample.equations["forces"]
    labels = forces.labels / by_forces.unit
    size = forces.frame_rms(labels)
    predicted = held_out(sample, by_forces.fits, forces)
    sign = np.zeros(len(forces))
    for _ in range(ROUNDS):
        agreement = np.bincount(forces.owner, np.sum(labels * predicted, axis=1))
        new_sign = np.where(agreement < 0, -1.0, 1.0)[forces.owner]
        if np.array_equal(new_sign, sign):
            break
        sign = new_sign
        equations = normal_equations(sample, forces, np.maximum(size, 1), sign[:, None] * labels)
        predicted = held_out(sample, equations.solve(sample.basis.prior), forces)
    shares = forces.frame_rms(sign[:, None] * labels - predicted) / size
    if np.median(one_per_frame(forces, shares)) > BETTER * by_forces.miss:
        return sample.frames[:0]
    sides = [np.unique(forces.owner[sign == side]) for side in (-1, 1)]
    return sample.frames[min(sides, key=len)]
