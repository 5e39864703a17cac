"""Whether two structures differ in energy, for a potential that is only nearly invariant.

Two structures never lie alike in space, so an error of rotation alone gives them two energies. A
difference counts only if it remains in the mean over random orientations.
"""

import numpy as np

from app.audit.potential.audit_setup import AuditSetup
from app.audit.potential.structures import rotated
from app.geometry.graph import Array
from app.geometry.motion import random_rotation

ORIENTATIONS = 12
CLEAR = 100  # a difference this many times the change under one rotation needs no mean
ROUNDING = 3  # a change under rotation of up to this many times the noise is only noise
STANDARD_ERRORS = 5  # by which two means must differ; chance does that once in 20,000


def nth_rotation(number: int) -> Array:
    """A random rotation matrix `[3, 3]`, the same for the same number."""
    return random_rotation(np.random.default_rng([1, number]))


def differ_on_average(setup: AuditSetup, first: str, second: str) -> bool | None:
    """Whether two probes with different energies still differ in the mean over orientations.

    None if no rotated copies can be asked, as of a file.
    """
    energies = setup.potential.energies([first, second])
    rotated_once = _rotated_energies(setup, first, second, count=1)[:, 0]
    rotation_error = np.abs(rotated_once - energies).max()
    if np.isnan(rotation_error):
        return None
    if rotation_error <= ROUNDING * setup.energy_noise([first, second]):
        return True
    if np.ptp(energies) > CLEAR * rotation_error:
        return True

    samples = _rotated_energies(setup, first, second, ORIENTATIONS)
    standard_error = np.sqrt(samples.var(axis=1, ddof=1).sum() / ORIENTATIONS)
    if np.isnan(standard_error):
        return None
    difference_of_means = np.ptp(samples.mean(axis=1))
    return bool(difference_of_means > STANDARD_ERRORS * standard_error)


def is_real_difference(setup: AuditSetup, first: str, second: str, rotation_error: float) -> bool:
    """Like `differ_on_average`, with an answer for a file too.

    There the difference an atom must exceed `rotation_error`, that of a small molecule in eV.
    """
    differ = differ_on_average(setup, first, second)
    if differ is not None:
        return differ
    atom_count = len(setup.potential.probes[first])
    difference = np.ptp(setup.potential.energies([first, second]))
    return bool(difference > atom_count * rotation_error)


def _rotated_energies(setup: AuditSetup, first: str, second: str, count: int) -> Array:
    """`[2, count]`, each structure in orientations of its own. NaN where there is no answer."""
    energies = np.full((2, count), np.nan)
    for side, name in enumerate((first, second)):
        for sample in range(count):
            number = 2 * sample + side
            atoms = rotated(setup.potential.probes[name], nth_rotation(number))
            label = setup.potential.ask(f"{name}_turned_{number}", atoms)
            if label is not None:
                energies[side, sample] = label.energy
    return energies
