"""What each untrained network can represent, in float64."""

import numpy as np
import pytest
import torch
from ase.build import molecule
from e3nn import o3

from app.audit.network import tensor_order
from app.errors import InputError
from app.families.counterexamples import counterexample
from app.families.kchains import kchains
from app.families.orientations import polyhedra, rotsym
from app.families.real import real_pair
from app.families.suite.catalogue import BY_NAME, suite_pair
from app.families.suite.rotors import rotor
from app.geometry.graph import Graph, Pair
from app.geometry.motion import MIRROR, displaced, random_rotation, rotated
from app.geometry.neighbours import connect
from app.oracle.bound import ruling
from app.subjects.building import default_dtype
from app.subjects.network import NetworkSubject
from app.subjects.probes import generic_graphs
from app.subjects.resolve import network
from app.subjects.separation import separation, separations
from tests.models.configs import model_config


def fresh(name, equivariant=False, **settings):
    return NetworkSubject(model_config(name, **settings), equivariant, initialisations=1)


def outputs(subject, graphs):
    return torch.tensor(subject.functions[0](graphs))


def separates(pair, name, **settings):
    return separation(fresh(name, pair.oriented, **settings), pair).separated


@pytest.mark.parametrize("name", ["egnn", "gvp", "painn", "tfn", "mace"])
@pytest.mark.parametrize("k", [2, 4, 8])
def test_equivariant_networks_need_exactly_the_depth_of_gwl(name, k):
    separated = [separates(kchains(k), name, num_layers=k // 2 + extra) for extra in (0, 1)]
    assert separated == [False, True]


@pytest.mark.parametrize(
    ("pair", "correlation"), [("two_body", 2), ("three_body", 3), ("four_body", 4)]
)
def test_the_body_order_of_mace_is_its_correlation_plus_one(pair, correlation):
    separated = [
        separates(counterexample(pair), "mace", num_layers=1, correlation=correlation - less)
        for less in (1, 0)
    ]
    assert separated == [False, True]


@pytest.mark.parametrize(
    ("name", "settings", "pair"),
    [
        ("dimenet", {"num_layers": 2}, "pinwheel"),
        ("dimenet", {"num_layers": 1}, "three_body"),
        ("spherenet", {"num_layers": 1}, "four_body_chiral"),
        (
            "mace",
            {"num_layers": 1, "correlation": 4, "max_ell": 3, "group": "SO3"},
            "four_body_chiral",
        ),
    ],
)
def test_known_separations(name, settings, pair):
    assert separates(counterexample(pair), name, **settings)


def test_the_dihedrals_of_gemnet_see_a_torsion_that_dimenet_cannot():
    assert separates(kchains(2), "gemnet", num_layers=1)
    assert separates(kchains(2), "dimenet", num_layers=3) is False


@pytest.mark.parametrize("name", ["tfn", "mace"])
@pytest.mark.parametrize(
    ("pair", "order"), [(rotsym(3), 3), (rotsym(5), 5), (polyhedra("icosahedron"), 6)]
)
def test_orientations_differ_from_the_oracle_s_order_on(name, pair, order):
    separated = [separates(pair, name, num_layers=1, max_ell=order - less) for less in (1, 0)]
    assert separated == [False, True]


@pytest.mark.parametrize(("name", "max_ell"), [("tfn", 3), ("mace", 4)])
def test_the_equivariant_readout_rotates_with_the_graph(name, max_ell):
    network = fresh(name, True, num_layers=2, max_ell=max_ell, width=2)
    graph = generic_graphs()[0]
    rotation = random_rotation(np.random.default_rng(0)) @ MIRROR
    sizes = [2 * (2 * ell + 1) for ell in range(max_ell + 1)]
    before = outputs(network, [graph])[0].split(sizes)
    after = outputs(network, [rotated(graph, rotation)])[0].split(sizes)
    for ell in range(max_ell + 1):
        with default_dtype(torch.float64):
            wigner = o3.Irrep(ell, (-1) ** ell).D_from_matrix(torch.tensor(rotation))
        expected = wigner @ before[ell].view(-1, 2)
        assert (after[ell].view(-1, 2) - expected).norm() < 1e-10 * expected.norm()


@pytest.mark.parametrize(("name", "vectors"), [("egnn", 1), ("gvp", 8), ("painn", 16)])
def test_the_vector_readout_rotates_with_the_graph(name, vectors):
    network = fresh(name, True)
    graph = generic_graphs()[0]
    rotation = random_rotation(np.random.default_rng(0)) @ MIRROR
    before = outputs(network, [graph])[0, -3 * vectors :].view(3, -1)
    after = outputs(network, [rotated(graph, rotation)])[0, -3 * vectors :].view(3, -1)
    assert (after - torch.tensor(rotation) @ before).norm() < 1e-10 * before.norm()


def test_mace_needs_products_of_order_two_for_the_three_body_pair():
    pair = counterexample("three_body")
    separated = [separates(pair, "mace", num_layers=1, max_product_ell=ell) for ell in (1, 2)]
    assert separated == [False, True]


def test_the_average_number_of_neighbours_scales_the_messages_of_mace():
    few = outputs(fresh("mace", average_neighbours=2), generic_graphs())
    many = outputs(fresh("mace", average_neighbours=20), generic_graphs())
    assert not torch.allclose(few, many, rtol=0.01)


def test_the_sines_of_gemnet_tell_eclipsed_from_staggered_s2f10():
    pair = Pair(tuple(rotor((4, 4), 2, dihedral, 2.2, 1.56, 0.0, z=9) for dihedral in (0, 45)))
    separated = [separates(pair, "gemnet", num_layers=1, sines=sines) for sines in (False, True)]
    assert separated == [False, True]


def test_noise_on_a_planar_molecule_hardly_moves_spherenet():
    benzene = molecule("C6H6")
    rng = np.random.default_rng(0)
    flat = connect(Graph.from_arrays(benzene.numbers, benzene.positions), 3.0)
    noisy = [displaced(flat, rng.normal(scale=1e-3, size=(12, 3))) for _ in range(4)]
    still, *moved = outputs(fresh("spherenet"), [flat, *noisy])
    assert max((output - still).norm() for output in moved) < 0.01 * still.norm()


@pytest.mark.parametrize(
    "name", ["schnet", "dimenet", "spherenet", "gemnet", "egnn", "painn", "tfn"]
)
def test_normalised_sums_keep_a_deep_network_on_a_dense_graph_within_float16(name):
    nodes = 24
    if name == "gemnet":  # it follows walks of three edges
        nodes = 9
    points = np.random.default_rng(0).normal(scale=2, size=(nodes, 3))
    dense = connect(Graph.from_arrays(np.ones(len(points)), points), 20.0)
    assert outputs(fresh(name, num_layers=10, normalise=True), [dense]).abs().max() < 1e4


@pytest.mark.parametrize(("name", "max_ell"), [("tfn", 3), ("mace", 2), ("mace", 4)])
def test_rotors_measure_the_tensor_order_from_a_scalar(name, max_ell):
    subject = fresh(name, max_ell=max_ell, width=4)
    assert tensor_order.measure(subject, None)[0] == max_ell


def test_on_complete_graphs_disgnn_separates_what_defeats_schnet():
    names = [name for name in BY_NAME if name.startswith("body_order_complete")]
    for pair in [counterexample("icosahedron_halves"), *map(suite_pair, names)]:
        assert [separates(pair, name) for name in ("schnet", "disgnn")] == [False, True]


def test_disgnn_refuses_a_graph_past_its_limit():
    with pytest.raises(InputError, match="up to 200 nodes"):
        outputs(fresh("disgnn"), kchains(200).graphs)


@pytest.mark.parametrize("name", ["egnn", "gvp", "tfn", "mace"])
def test_long_range_weights_carry_the_difference_along_a_16_chain(name):
    plain = separation(fresh(name, num_layers=9, long_range=False), kchains(16))
    far = separation(fresh(name, num_layers=9, long_range=True), kchains(16))
    assert far.distance > max(1e-8, 30 * plain.distance)


@pytest.mark.parametrize("name", ["tfn", "mace"])
@pytest.mark.parametrize("order", [1, 2, 3, 4])
def test_real_structures_are_separated_exactly_from_the_order_that_they_need(name, order):
    subject = network(name, None, {"num_layers": 2, "max_ell": order, "width": 4})
    pairs = list(map(real_pair, ["butane", "allene", "ethane", "diamond", "re2cl8"]))
    separated = [result.separated for result in separations(subject, pairs, copies=2)]
    assert separated == [ruling(pair, subject.bound).distinguishable for pair in pairs]
    assert separated == [order >= needed for needed in (1, 2, 3, 3, 4)]
