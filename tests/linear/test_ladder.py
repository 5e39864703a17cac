"""The ladder's columns: exact forces, symmetry, and no sight beyond the test that bounds a rung."""

import numpy as np
import pytest
from ase.build import bulk
from hypothesis import given, settings
from hypothesis import strategies as st

from app.families.real import ethane
from app.families.suite.catalogue import BY_NAME, suite_pair
from app.geometry.graph import Graph, Pair
from app.geometry.motion import displaced, random_copy
from app.geometry.neighbours import connect
from app.limits.costs import bound_of
from app.linear.ladder.columns import Columns
from app.linear.ladder.functions import RadialFunctions
from app.linear.ladder.rungs import all_rungs
from app.oracle.verdicts import judge

CUTOFFS = [3.0, 4.0]
STEP = 11  # between the pairs of the suite that are tried
NO_ATOMS = np.empty(0, int)


def alloy(seed):
    atoms = bulk("Cu", cubic=True)
    atoms.numbers[:2] = 79
    atoms.rattle(0.15, seed=seed)
    return Graph.from_arrays(atoms.numbers, atoms.positions, lattice=atoms.cell)


@pytest.fixture(scope="module")
def columns():
    graphs = [connect(alloy(seed), CUTOFFS[-1]) for seed in range(8)]
    return Columns(RadialFunctions(np.array([29, 79]), CUTOFFS, 2.0), graphs)


def energies(columns, graph):
    return columns.rows(connect(graph, CUTOFFS[-1]), NO_ATOMS)[0]


def test_the_forces_of_every_column_are_its_gradient(columns):
    graph, chosen = alloy(9), np.array([1, 3])
    step = np.zeros((4, 3))
    step[chosen] = np.random.default_rng(0).normal(0, 2e-3, (2, 3))
    _, forces = columns.rows(connect(graph, CUTOFFS[-1]), chosen)
    after, before = (energies(columns, displaced(graph, sign * step)) for sign in (1, -1))
    assert forces.shape[1] == len(columns.rungs)
    assert np.abs(after - before).max() > 0.01
    assert (after - before) / 2 == pytest.approx(-step[chosen].ravel() @ forces, rel=0.01, abs=2e-4)


@settings(max_examples=5)
@given(st.integers(0, 1000))
def test_no_column_changes_with_a_rotation_or_a_renumbering(columns, seed):
    graph = alloy(seed)
    copy = random_copy(graph, np.random.default_rng(seed))
    assert energies(columns, copy) == pytest.approx(energies(columns, graph), rel=1e-3, abs=1e-3)


def test_no_column_sees_beyond_its_cutoff(columns):
    def with_a_far_atom(distance):
        pos = [(0, 0, 0), (-2.4, 0.3, 0), (-1.5, 2.2, 0), (distance, 0, 0)]
        return energies(columns, Graph.from_arrays([29, 79, 29, 29], pos))

    has_changed = np.abs(with_a_far_atom(3.1) - with_a_far_atom(3.6)) > 1e-5
    is_short = columns.rungs[:, 0] <= 3
    assert not has_changed[is_short].any() and has_changed[~is_short].any()


def separating_rungs(pair):
    """On the pair's own edges, with features scaled on shaken copies of it."""
    rng = np.random.default_rng(0)
    lengths = np.concatenate([graph.edge_lengths() for graph in pair.graphs])
    cutoff = 1.3 * float(lengths.max())
    elements = np.unique(np.concatenate([graph.z for graph in pair.graphs]))
    shaken = [displaced(graph, rng.normal(0, 0.1, graph.pos.shape)) for graph in 4 * pair.graphs]
    columns = Columns(RadialFunctions(elements, [cutoff], float(lengths.min())), shaken)
    first, second = (columns.rows(graph, NO_ATOMS)[0] for graph in pair.graphs)
    differs = np.abs(first - second) > 1e-3 * (1 + np.abs(first))
    rungs = all_rungs([cutoff])
    return [rung for rung in rungs if (columns.rungs[differs] <= rung).all(axis=1).any()]


def test_ethane_s_twist_takes_order_3_and_two_layers():
    forms = Pair((connect(ethane(0), 1.7), connect(ethane(60), 1.7)))
    assert separating_rungs(forms)[0][1:] == (2, 3, 3)


def test_no_rung_separates_a_pair_of_the_suite_that_its_test_forbids():
    checked = 0
    for pair in map(suite_pair, list(BY_NAME)[::STEP]):
        for rung in least(separating_rungs(pair)):
            bound = bound_of(rung)
            iteration = judge(pair, "O3", rung.layers, [bound.key]).iterations[bound.key]
            assert iteration is not None and iteration <= rung.layers, (pair.name, rung)
            checked += 1
    assert checked >= 8


def least(rungs):
    return [rung for rung in rungs if sum(map(rung.contains, rungs)) == 1]
