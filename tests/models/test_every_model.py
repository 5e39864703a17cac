"""One suite for all the networks."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from ase.build import bulk
from hypothesis import given, settings
from hypothesis import strategies as st

from app.config import build_config
from app.experiments.audit.probes import built_in_pairs, generic_graphs
from app.experiments.audit.receptive_field import check_receptive_field
from app.experiments.audit.robustness import check_robustness
from app.experiments.audit.symmetry import MOVES
from app.geometry.graph import Graph
from app.geometry.motion import random_copy
from app.geometry.neighbours import connect
from app.models.batching import to_batch
from app.models.building import build_network, declared_bound
from app.models.separation import outputs, separation
from app.models.stacking import SideBySide, Stacked
from app.oracle.bound import ruling
from tests.oracle.test_properties import lattice_pair
from tests.places import MODELS

VARIANTS = {name: {"model": name} for name in MODELS} | {
    "tfn_so3": {"model": "tfn", "model.group": "SO3"},
    "mace_so3": {"model": "mace", "model.group": "SO3", "model.correlation": 4},
    "mace_high_order": {"model": "mace", "model.max_ell": 4, "model.correlation": 2},
}


@pytest.fixture(scope="module", params=VARIANTS)
def model(request):
    return build_config(VARIANTS[request.param] | {"model.num_layers": 2})["model"]


@pytest.fixture(scope="module")
def network(model):
    return build_network(model, 0, torch.float64)


def error(found, expected):
    assert expected.norm(dim=1).min() > 1e-3
    return float(((found - expected).norm(dim=1) / expected.norm(dim=1)).max())


@pytest.mark.parametrize("move", MOVES)
@settings(max_examples=3)
@given(seed=st.integers(0, 2**32))
def test_symmetry(network, move, seed):
    graphs, rng = generic_graphs(), np.random.default_rng(seed)
    found = error(outputs(network, [MOVES[move](g, rng) for g in graphs]), outputs(network, graphs))
    if move == "reflection" and network.bound.group == "SO3":
        assert found > 1e-8
    else:
        assert found < 1e-10


def test_the_same_output_alone_and_in_a_batch(network):
    graphs = generic_graphs()
    alone = torch.cat([outputs(network, [graph]) for graph in graphs])
    assert error(alone, outputs(network, graphs)) < 1e-10


def test_the_receptive_field_is_as_declared(network):
    field = check_receptive_field([network], network.bound.hops)
    assert field["uses_given_edges"]
    assert field["measured"] == field["declared"]


def test_outputs_and_gradients_are_finite_on_degenerate_graphs(model):
    assert [check["fault"] for check in check_robustness(model).values()] == [None] * 4


def test_a_cell_smaller_than_the_cutoff_gives_a_part_of_its_supercell(network):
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


@pytest.mark.parametrize("layers", [1, 2])
def test_no_pair_beats_the_declared_bound(model, layers):
    network = build_network(model | {"num_layers": layers}, 0, torch.float64)
    pairs = [pair for pair in built_in_pairs().values() if not pair.oriented]
    pairs += [pair for pair in map(lattice_pair, range(30)) if pair.graphs[0].vectors is None]
    bound = declared_bound(network, model)
    impossible = [pair for pair in pairs if not ruling(pair, bound).distinguishable]
    assert len(impossible) >= 5
    assert not any(separation([network], pair).separated for pair in impossible)


def test_node_vectors_change_nothing(network):
    [graph, *_] = generic_graphs()
    with_vectors = replace(graph, vectors=np.ones_like(graph.pos))
    assert torch.equal(outputs(network, [with_vectors]), outputs(network, [graph]))


def test_mixed_precision_stays_close(model):
    network, graphs = build_network(model, 0, torch.float32), generic_graphs()
    with torch.autocast("cpu", torch.bfloat16):
        mixed = outputs(network, graphs, torch.float32)
    assert error(mixed, outputs(network, graphs, torch.float32)) < 0.1


def test_stacked_seeds_are_the_separate_networks(model):
    networks = [build_network(model, seed, torch.float64) for seed in range(2)]
    batch = to_batch(generic_graphs(), torch.float64)
    separate = SideBySide(networks)(batch).detach()
    assert not torch.allclose(*separate)
    assert torch.allclose(Stacked(networks)(batch), separate, rtol=1e-9)
