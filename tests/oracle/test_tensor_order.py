import json
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app import compare
from app.families.kchains import kchains
from app.families.orientations import polyhedra
from app.families.real import STRUCTURES, real_pair
from app.families.suite.catalogue import BY_NAME, drawn, suite_pair
from app.families.suite.construction import attached, carbons
from app.geometry.graph import Graph, Pair
from app.geometry.motion import GROUPS, rotation_about
from app.oracle.bound import Bound, ruling
from app.oracle.demands import Demands
from app.oracle.verdicts import judge
from tests.oracle import tensor_network
from tests.oracle.test_properties import comparable, disturbed, groups, lattice_pair, seeds
from tests.places import ROOT

ORDER = ROOT / "tests" / "order"
EXPECTED = json.loads((ORDER / "expected.json").read_text())
KEYS = [f"gwl_l{order}" for order in range(8)]
SMALL = [name for name in BY_NAME if "tensor_order" in name or "propeller" in name]


@pytest.mark.parametrize("group", GROUPS)
@pytest.mark.parametrize("name", EXPECTED)
def test_real_structures_get_their_known_verdicts(name, group):
    known = EXPECTED[name]
    result = compare(
        ORDER / f"{name}.extxyz", cutoff=known["cutoff"], group=group, tests=list(known["verdicts"])
    )
    assert known["verdicts"].items() <= result.verdicts.items()
    assert result.needs == known["needs"]


@pytest.mark.parametrize("name", STRUCTURES)
def test_our_own_builds_of_them_need_the_same(name):
    assert judge(real_pair(name)).needs == EXPECTED[name]["needs"]


def pair_that_needs_tensors(first_seed, group):
    """Most random pairs differ within a first neighbour shell, and need none."""
    for seed in range(first_seed, first_seed + 1000):
        pair = lattice_pair(seed)
        demands = Demands(pair, group)
        if demands.verdict("igwl") != demands.verdict("gwl"):
            return pair
    raise AssertionError("no random pair needs tensors")


@settings(max_examples=12)
@given(seeds, groups)
def test_lattice_graphs_agree_with_a_network_that_forms_the_tensors(seed, group):
    pair = pair_that_needs_tensors(seed, group)
    result = judge(disturbed(replace(pair, tolerance=1e-3), seed, 1e-4), group, tests=KEYS[:3])
    formed = [tensor_network.verdict(pair, order, group, 4) for order in range(3)]
    assert [result.iterations[key] for key in KEYS[:3]] == formed


@pytest.mark.parametrize(
    "name",
    [
        "tensor_order_rotor_2_2_4",  # straight shells pass the dihedral on
        "tensor_order_rotor_2_3_3",  # order 3 saves a layer
        "tensor_order_three_stars_3_3",
        "chirality_propeller_3_3",
        "chirality_stereocentre_3",
        "periodic_polytypes_lll_llr",
        "periodic_screw_4",
    ],
)
def test_symmetric_pairs_agree_with_a_network_that_forms_the_tensors(name):
    case = drawn(name, 0)
    iterations = judge(case.pair, case.group, tests=KEYS[1:4]).iterations
    formed = [tensor_network.verdict(case.pair, order, case.group, 4) for order in (1, 2, 3)]
    assert [iterations[key] for key in KEYS[1:4]] == formed
    assert formed[-1] is not None


@given(st.sampled_from(SMALL), seeds, groups, st.sampled_from([1e-4, 1e-3, 3e-3, 0.02, 0.3]))
def test_the_orders_form_a_ladder_from_igwl_to_gwl_at_any_tolerance(name, seed, group, tolerance):
    exact = suite_pair(name)
    verdicts = judge(disturbed(replace(exact, tolerance=tolerance), seed, 1e-3), group, tests=KEYS)
    iterations = comparable(verdicts.iterations)
    assert iterations["gwl_l0"] == iterations["igwl"]
    assert iterations["gwl_l7"] == iterations["gwl"]
    for lower, higher in pairwise(KEYS):
        assert iterations[higher] <= iterations[lower]
    if tolerance == 0.02:  # far above the noise, so that the symmetries count
        assert verdicts.needs == Demands(exact, group).needs


@given(st.sampled_from(list(BY_NAME)), groups)
def test_the_top_of_the_ladder_is_gwl_without_being_told(name, group):
    pair = suite_pair(name)
    assert Demands(pair, group).verdict("gwl") == judge(pair, group, 8).iterations["gwl"]


@pytest.mark.parametrize(
    ("solid", "fold", "order"), [("tetrahedron", 3, 3), ("cube", 3, 4), ("icosahedron", 5, 6)]
)
def test_two_solids_joined_at_a_corner_need_the_order_of_their_shared_axis(solid, fold, order):
    arms = polyhedra(solid).graphs[0].pos[1:]
    axis = arms[0]
    graphs = []
    for angle in (0, 20):
        graph = attached(carbons([0 * axis, axis]), 0, arms[1:])
        graphs.append(attached(graph, 1, -arms[1:] @ rotation_about(axis, angle).T))
    assert judge(Pair(tuple(graphs))).needs == [{"order": fold, "layers": 2}]
    # With all its neighbours alike, a centre has no axis to send until they differ.
    alike = [replace(graph, z=np.full(len(graph), 6)) for graph in graphs]
    assert judge(Pair(tuple(alike))).needs[-1] == {"order": order, "layers": 2}


def test_node_vectors_count_as_tensors_of_the_shell():
    def spins(angle):
        vectors = [(1, 0, 0), (0, 0, 0), (0, 0, 0), rotation_about([0, 0, 1], angle)[:, 0]]
        pos = np.outer(range(4), [0, 0, 1])
        return Graph.from_arrays([1] * 4, pos, [(0, 1), (1, 2), (2, 3)], vectors)

    assert judge(Pair((spins(0), spins(90)))).needs == [{"order": 1, "layers": 2}]


def test_a_long_chain_passes_its_vector_all_the_way():
    assert Demands(kchains(200), "O3").needs == [{"order": 1, "layers": 101}]


@pytest.mark.parametrize(
    ("order", "distinguishable", "iteration"), [(None, True, 2), (2, False, None), (3, True, 2)]
)
def test_a_declared_order_tightens_the_ruling(order, distinguishable, iteration):
    result = ruling(real_pair("ethane"), Bound("gwl", 2, message_order=order))
    assert (result.distinguishable, result.iteration) == (distinguishable, iteration)


@pytest.mark.parametrize(
    ("name", "bound", "cause"),
    [
        ("tensor_order_rotor_3_3_2", Bound("gwl", 3, message_order=2), "order"),
        ("tensor_order_rotor_2_2_4", Bound("gwl", 2, message_order=2), "depth"),
        ("tensor_order_rotor_3_3_4", Bound("gwl", 2, message_order=2), "order"),
        ("tensor_order_rotor_2_2_2", Bound("igwl_4", 1, message_order=2), "depth"),
        ("tensor_order_rotor_2_2_2", Bound("gwl", 2, message_order=2), "architecture"),
        ("periodic_shear_2", Bound("igwl_2", 3), "body_order"),
        ("periodic_shear_2", Bound("gwl", 3, message_order=1), "order"),
        ("chirality_propeller_3_3", Bound("gwl", 3), "group"),
    ],
)
def test_each_miss_gets_its_cause(name, bound, cause):
    assert Demands(suite_pair(name), bound.group).cause(bound) == cause
