import numpy as np
import pytest
from ase import Atoms
from ase.neighborlist import neighbor_list
from hypothesis import given
from hypothesis import strategies as st

from app import InputError
from app.geometry.graph import Graph
from app.geometry.neighbours import connect


@given(st.integers(0, 2**32), st.tuples(*[st.booleans()] * 3))
def test_edges_are_those_of_ase_also_in_small_skewed_cells(seed, pbc):
    rng = np.random.default_rng(seed)
    cell = 2 * np.eye(3) + np.triu(rng.uniform(-3, 3, (3, 3)), 1)
    atoms = Atoms("C4", rng.uniform(-4, 4, (4, 3)), cell=cell, pbc=pbc)
    graph = connect(Graph.from_arrays(atoms.numbers, atoms.positions, lattice=cell[atoms.pbc]), 4.1)

    def listed(start, end, vectors):
        return sorted(np.column_stack([start, end, vectors.round(6) + 0.0]).tolist())

    expected = listed(*neighbor_list("ijD", atoms, 4.1))
    assert listed(*graph.edge_index, graph.edge_vectors()) == expected


def test_there_is_no_cap_on_neighbours():
    pos = np.random.default_rng(0).random((300, 3))
    assert connect(Graph.from_arrays([1] * 300, pos), 2).edge_index.shape == (2, 300 * 299)


@pytest.mark.parametrize(("size", "lattice", "cutoff"), [(5000, (), 2), (1, np.eye(3), 1e4)])
def test_too_many_edges_are_refused(size, lattice, cutoff):
    pos = np.random.default_rng(0).random((size, 3))
    with pytest.raises(InputError, match=r"limit.*--cutoff"):
        connect(Graph.from_arrays([1] * size, pos, lattice=lattice), cutoff)
