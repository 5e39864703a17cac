"""One suite for all the networks."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
from ase.build import bulk
from hypothesis import given, settings
from hypothesis import strategies as st

from app.audit.network import receptive_field, robustness
from app.audit.network.pairs import built_in_pairs
from app.config.composer import run_config
from app.errors import InputError
from app.families.kchains import kchains
from app.geometry.graph import Graph, lengths
from app.geometry.motion import random_copy
from app.geometry.neighbours import connect
from app.oracle.demands import Demands
from app.oracle.hierarchy import TESTS
from app.subjects.batching import to_batch
from app.subjects.building import build_network
from app.subjects.invariance import MOVES
from app.subjects.network import NetworkSubject, outputs
from app.subjects.probes import generic_crystals, generic_graphs
from app.subjects.separation import separations
from app.training.tasks.pair.ensemble import LoopedSeeds, StackedSeeds
from tests.models.configs import model_config
from tests.oracle.test_properties import lattice_pair
from tests.places import MODELS

VARIANTS = {name: f"model={name}" for name in MODELS} | {
    "gemnet_normalised": "model=gemnet model.normalise=true",
    "tfn_so3": "model=tfn model.group=SO3",
    "mace_so3": "model=mace model.group=SO3 model.correlation=4",
    "mace_high_order": "model=mace model.max_ell=4 model.correlation=2",
    "mace_few_products": "model=mace model.max_product_ell=1 model.average_neighbours=5",
}


@pytest.fixture(scope="module", params=VARIANTS)
def model(request):
    return run_config(*VARIANTS[request.param].split(), "model.num_layers=2").model


@pytest.fixture(scope="module")
def subject(model):
    return NetworkSubject(model, initialisations=1)


@pytest.fixture(scope="module")
def network(subject):
    return subject.networks[0]


def error(actual, expected):
    """The largest relative error of a graph's output."""
    assert lengths(expected).min() > 1e-3
    return float((lengths(actual - expected) / lengths(expected)).max())


@pytest.mark.parametrize("move", sorted(MOVES.keys() - {"periodic"}))
@settings(max_examples=2)
@given(seed=st.integers(0, 2**32))
def test_symmetry(network, move, seed):
    graphs = generic_graphs()
    rng = np.random.default_rng(seed)
    moved = [MOVES[move](graph, rng) for graph in graphs]
    change = error(outputs(network, moved), outputs(network, graphs))
    if move == "reflection" and network.bound.group == "SO3":
        assert change > 1e-8
    else:
        assert change < 1e-10


def test_the_same_output_alone_and_in_a_batch(network):
    graphs = generic_graphs()
    alone = np.concatenate([outputs(network, [graph]) for graph in graphs])
    assert error(alone, outputs(network, graphs)) < 1e-10


def test_the_receptive_field_is_as_declared(subject):
    field = receptive_field.measure(subject, None)[0]
    assert field.uses_given_edges
    assert field.measured == field.declared or not field.local


def test_outputs_and_gradients_are_finite_on_degenerate_graphs(subject):
    assert [check.fault for check in robustness.measure(subject, None)[0].values()] == [None] * 5


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("layers", [4, 24])
def test_outputs_stay_far_from_overflow_on_dense_graphs_at_any_depth(name, layers):
    network = build_network(model_config(name, num_layers=layers), 0, torch.float32)
    diamond = Graph.from_arrays([6, 6], bulk("C").positions, lattice=bulk("C").cell.array)
    lump = Graph.from_arrays([6] * 27, 1.2 * np.indices((3, 3, 3)).reshape(3, -1).T)
    if name == "disgnn":  # it takes no crystals
        dense = connect(lump, 5)
    elif name in ("dimenet", "spherenet", "gemnet"):  # their walks would be too many
        dense = connect(diamond, 3)
    else:
        dense = connect(diamond, 5)
    assert np.abs(outputs(network, [dense, kchains(8).graphs[0]], torch.float32)).max() < 1e8


def test_a_cell_smaller_than_the_cutoff_gives_a_part_of_its_supercell(network):
    if not TESTS[network.bound.test].periodic:
        with pytest.raises(InputError, match="crystals"):
            outputs(network, generic_crystals())
        return
    cell = bulk("CsCl", "cesiumchloride", a=2.0)
    cell.set_cell([[2, 0.1, 0], [0, 2, 0.2], [0.3, 0, 2]])
    cell.rattle(0.1, seed=0)
    small, large = (
        connect(Graph.from_arrays(atoms.numbers, atoms.positions, lattice=atoms.cell.array), 2.1)
        for atoms in (cell, cell.repeat((2, 1, 1)))
    )
    assert (small.edge_index[0] == small.edge_index[1]).any()
    large = random_copy(large, np.random.default_rng(0))
    assert error(outputs(network, [large]), 2 * outputs(network, [small])) < 1e-10


@cache
def pairs_and_their_demands(group):
    pairs = [pair for pair in built_in_pairs().values() if not pair.oriented]
    pairs += [pair for pair in map(lattice_pair, range(30)) if pair.graphs[0].vectors is None]
    return [(pair, Demands(pair, group)) for pair in pairs]


def impossible_for(bound):
    pairs = pairs_and_their_demands(bound.group)
    return [pair for pair, demands in pairs if not demands.allows(bound)]


@pytest.mark.parametrize("layers", [1, 2])
def test_no_pair_beats_the_declared_bound(subject, layers):
    subject = subject.with_layers(layers)
    impossible = impossible_for(subject.bound)
    assert len(impossible) >= 5
    assert not any(result.separated for result in separations(subject, impossible))


def test_forces_on_atoms_without_edges_can_be_trained(network):
    batch = to_batch([Graph.from_arrays([1, 8], np.eye(3)[:2])], torch.float64)
    energy = network(batch.update({"pos": batch.pos.requires_grad_()})).sum()
    [forces] = torch.autograd.grad(energy, batch.pos, create_graph=True, materialize_grads=True)
    weights = list(network.parameters())
    gradients = torch.autograd.grad(energy + forces.square().sum(), weights, allow_unused=True)
    assert all(gradient is None or gradient.isfinite().all() for gradient in gradients)


def test_node_vectors_change_nothing(network):
    [graph, *_] = generic_graphs()
    with_vectors = replace(graph, vectors=np.ones_like(graph.pos))
    assert np.array_equal(outputs(network, [with_vectors]), outputs(network, [graph]))


@pytest.mark.parametrize("copies", [1, 20])  # large batches take other code
def test_mixed_precision_stays_close(model, copies):
    network = build_network(model, 0, torch.float32)
    graphs = list(generic_graphs()) * copies
    with torch.autocast("cpu", torch.bfloat16):
        mixed = outputs(network, graphs, torch.float32)
    assert error(mixed, outputs(network, graphs, torch.float32)) < 0.1


def test_stacked_seeds_are_the_separate_networks(model):
    networks = [build_network(model, seed, torch.float64) for seed in range(2)]
    if not getattr(networks[0], "stackable", False):
        pytest.skip("tables run its seeds in a loop")
    batch = to_batch(generic_graphs(), torch.float64)
    separate = LoopedSeeds(networks)(batch).detach()
    assert not torch.allclose(*separate)
    assert torch.allclose(StackedSeeds(networks)(batch), separate, rtol=1e-9)
