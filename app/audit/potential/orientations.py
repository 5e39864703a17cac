"""Whether two structures differ in energy, for a potential that keeps rotation only nearly.

Two structures never lie alike in space, so an error of rotation alone gives them two energies. A
difference counts only if it remains in the mean over random orientations.
"""

import numpy as np
from ase import Atoms

from app.audit.potential.bench import Bench
from app.audit.potential.species import boxed, rounded
from app.geometry.graph import Array
from app.geometry.motion import random_rotation

ORIENTATIONS = 12
CLEAR = 100  # a difference this many times the change under one rotation needs no mean
ROUNDING = 3  # a change under rotation of up to this many times the noise is only noise
STANDARD_ERRORS = 5  # by which two means must differ; chance does that once in 20,000


def rotation(number: int) -> Array:
    return random_rotation(np.random.default_rng([1, number]))


def turned(atoms: Atoms, matrix: Array) -> Atoms:
    """A crystal turns with its cell, and a molecule gets a new box."""
    pos = atoms.positions @ matrix.T
    if not atoms.pbc.any():
        return boxed(atoms.numbers, pos)
    return rounded(Atoms(atoms.numbers, pos, cell=atoms.cell.array @ matrix.T, pbc=atoms.pbc))


def differ_in_any_orientation(bench: Bench, first: str, second: str) -> bool | None:
    """Of two probes whose energies differ. None if no turned copies can be asked, as of a file."""
    energies = bench.potential.energies([first, second])
    error = np.abs(_turned_energies(bench, first, second, 1)[:, 0] - energies).max()
    if np.isnan(error):
        return None
    if error <= ROUNDING * bench.noise_of([first, second]) or np.ptp(energies) > CLEAR * error:
        return True
    samples = _turned_energies(bench, first, second, ORIENTATIONS)
    standard_error = np.sqrt(samples.var(axis=1, ddof=1).sum() / ORIENTATIONS)
    if np.isnan(standard_error):
        return None
    return bool(np.ptp(samples.mean(axis=1)) > STANDARD_ERRORS * standard_error)


def is_real_difference(bench: Bench, first: str, second: str, rotation_error: float) -> bool:
    """`rotation_error` is that on a small molecule, in eV, which must do where nothing is asked."""
    differ = differ_in_any_orientation(bench, first, second)
    if differ is not None:
        return differ
    atoms = len(bench.potential.probes[first])
    return bool(np.ptp(bench.potential.energies([first, second])) > atoms * rotation_error)


def _turned_energies(bench: Bench, first: str, second: str, count: int) -> Array:
    """`[2, count]`, each structure in orientations of its own. NaN where there is no answer."""
    energies = np.full((2, count), np.nan)
    for side, name in enumerate((first, second)):
        for number in range(count):
            atoms = turned(bench.potential.probes[name], rotation(2 * number + side))
            label = bench.potential.ask(f"{name}_turned_{2 * number + side}", atoms)
            if label is not None:
                energies[side, number] = label.energy
    return energies
