"""The rows against finite differences, sums over triplets, and the symmetries of an energy."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from app.geometry.graph import Graph
from app.geometry.neighbours import connect
from app.linear.angles import angle_rows
from app.linear.basis import Basis
from app.linear.edges import Edges
from app.linear.radial import powers
from app.linear.rows import VOIGT_FIRST, VOIGT_SECOND

BASIS = Basis(np.array([6, 8, 14]), cutoff=4.0, angle_cutoff=3.2, channels=5)
POSITIONS = [[0, 0, 0], [1.5, 0.2, 0.1], [0.3, 1.6, 0.4], [1.9, 1.7, 1.5]]
MOLECULE = Graph.from_arrays([6, 8, 8, 14], POSITIONS)
CRYSTAL = replace(MOLECULE, lattice=np.array([[3.4, 0, 0], [0.5, 3.6, 0], [0.2, -0.4, 3.3]]))
STEP = 2e-3


def rows(*graphs):
    return BASIS.rows([connect(graph, BASIS.cutoff) for graph in graphs])


def deformed(graph, matrix):
    return replace(graph, pos=graph.pos @ matrix, lattice=graph.lattice @ matrix)


@pytest.mark.parametrize("graph", [MOLECULE, CRYSTAL])
def test_forces_are_minus_the_gradient(graph):
    for atom, axis in np.ndindex(4, 3):
        step = np.zeros((4, 3))
        step[atom, axis] = STEP
        ahead, behind = rows(*(replace(graph, pos=graph.pos + s) for s in (step, -step))).energy
        expected = (behind - ahead) / (2 * STEP)
        assert rows(graph).forces[atom, axis] == pytest.approx(expected, abs=5e-3, rel=2e-3)


def test_strain_rows_are_the_derivative_by_strain():
    for component, (first, second) in enumerate(zip(VOIGT_FIRST, VOIGT_SECOND, strict=True)):
        strain = np.zeros((3, 3))
        strain[first, second] = STEP / 2
        ahead, behind = rows(*(deformed(CRYSTAL, np.eye(3) + s) for s in (strain, -strain))).energy
        expected = (ahead - behind) / STEP
        assert rows(CRYSTAL).strain[0, component] == pytest.approx(expected, abs=2e-2, rel=2e-3)


def test_angle_columns_are_sums_over_triplets():
    edges = Edges.of([connect(CRYSTAL, 3.0)], BASIS.elements)
    channels = powers(edges.distance, np.ones_like(edges.distance), (1, 3))
    expected = np.zeros((3, 2, 2, 4))
    for j, k in np.argwhere(edges.centre[:, None] == edges.centre):
        cosines = (edges.direction[j] @ edges.direction[k]) ** np.arange(4)
        radial = np.outer(channels.value[j], channels.value[k])
        expected[edges.species[edges.centre[j]]] += radial[:, :, None] * cosines
    expected = expected[:, [0, 0, 1], [0, 1, 1]].ravel()
    assert angle_rows(edges, channels, 3, 3).energy[0] == pytest.approx(expected, abs=1e-4)


def test_the_energy_ignores_rotation_and_order_and_doubles_with_the_cell():
    turned = deformed(CRYSTAL, Rotation.from_rotvec([0.3, -1, 2]).as_matrix())
    reordered = replace(CRYSTAL, z=CRYSTAL.z[::-1], pos=CRYSTAL.pos[::-1])
    positions = np.vstack([CRYSTAL.pos, CRYSTAL.pos + CRYSTAL.lattice[0]])
    doubled = Graph(np.tile(CRYSTAL.z, 2), positions, lattice=CRYSTAL.lattice * [[2], [1], [1]])
    energy = rows(CRYSTAL, turned, reordered, doubled).energy
    assert energy == pytest.approx(np.outer([1, 1, 1, 2], energy[0]), abs=1e-3)


def test_a_lone_atom_has_only_its_element():
    [energy] = rows(Graph.from_arrays([8], [[0, 0, 0]])).energy
    assert energy == pytest.approx(np.eye(len(BASIS.prior))[1], abs=1e-6)
