"""The floor on a force error, from atoms with the same surroundings."""

import numpy as np
import pytest
from ase import Atoms
from ase.build import bulk

from app import scan
from tests.compare.test_comparison import moved


def with_forces(atoms, forces):
    atoms = atoms.copy()
    atoms.arrays["forces"] = np.array(forces, float)
    return atoms


def chain(last_bond, force):
    """Eight atoms in a line. Only the force on the first differs, and the bond farthest from it."""
    x = np.cumsum([0, 1.0, 1.05, 1.1, 1.15, 1.2, 1.25, last_bond])
    forces = np.zeros((8, 3))
    forces[0, 0] = force
    return with_forces(Atoms("C8", np.outer(x, [1, 0, 0])), forces)


@pytest.mark.parametrize(("layers", "floor"), [(1, 8**-0.5), (3, 8**-0.5), (4, 0), (None, 0)])
def test_a_force_sees_twice_the_layers(layers, floor):
    result = scan([chain(1.3, 1), chain(1.4, -3)], cutoff=1.5, layers=layers, label="forces")
    assert result.forces["rmse_floor"] == result.tests["gwl"]["rmse_floor"] == pytest.approx(floor)
    assert result.forces["classes"] == ([[[0, 0], [1, 0]]] if floor else [])


def test_a_rotated_copy_has_forces_of_the_same_size():
    result = scan([chain(1.3, 1), moved(chain(1.3, -1))], cutoff=1.5, label="forces")
    assert (result.duplicates, result.duplicates_rmse_floor) == ([[0, 1]], 0)


def test_equal_distances_are_not_enough():
    """Two bonds at another angle sum to another force, also in a model of distances."""
    bent = Atoms("OHH", [(0, 0, 0), (1, 0, 0), (0, 1, 0)])
    straight = Atoms("OHH", [(0, 0, 0), (1, 0, 0), (-1, 0, 0)])
    frames = [with_forces(bent, np.ones((3, 3))), with_forces(straight, np.zeros((3, 3)))]
    assert scan(frames, cutoff=1.2, layers=1, label="forces").forces["rmse_floor"] == 0


def test_the_atoms_of_a_crystal_in_two_cells():
    frames = [
        with_forces(bulk("Al"), [[2, 0, 0]]),
        with_forces(bulk("Al").repeat((3, 1, 1)), np.zeros((3, 3))),
    ]
    assert scan(frames, cutoff=3.2, label="forces").forces["rmse_floor"] == pytest.approx(0.75**0.5)
