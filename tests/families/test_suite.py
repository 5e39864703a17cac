import json
from collections import Counter

import ase.io
import numpy as np
import pytest
from scipy.spatial.distance import pdist

from app import InputError, compare
from app.audit.network.body_order import ladder
from app.config.composer import run_config
from app.families.building import make_pair
from app.families.suite import export as files
from app.families.suite.catalogue import (
    BY_NAME,
    CHEMISTRY,
    at_a_cutoff,
    demands,
    drawn,
    is_allowed,
    suite,
    suite_pair,
)
from app.geometry.graph import Pair
from app.geometry.neighbours import connect, is_crowded
from app.oracle.bound import Bound, ruling
from app.oracle.verdicts import judge
from app.subjects.network import NetworkSubject
from app.subjects.resolve import network
from app.subjects.suite import axis_score

SAMPLE = [name for name in BY_NAME if not name.startswith(CHEMISTRY)][::11]


def test_the_pairs_are_many_and_no_two_have_one_shape():
    entries = suite()
    assert len(entries) >= 300
    assert min(Counter(entry.axis for entry in entries).values()) >= 20
    shapes = set()
    for entry in entries:
        assert not any(map(is_crowded, entry.pair.graphs))
        distances = np.sort(
            [*pdist(entry.pair.graphs[1].pos), *entry.pair.graphs[1].edge_lengths()]
        )
        shapes.add((len(distances), *(distances / distances.max()).round(3)))
    assert len(shapes) == len(entries)


def test_gwl_separates_every_pair():
    assert all(demands(entry, entry.group).separates("gwl", 8) for entry in suite())


@pytest.mark.parametrize("name", SAMPLE)
def test_another_seed_gives_other_coordinates_and_the_short_way_agrees_with_the_oracle(name):
    entry = drawn(name, 1)
    assert not np.allclose(
        entry.pair.graphs[0].edge_lengths().sum(), suite_pair(name).graphs[0].edge_lengths().sum()
    )
    for bound in (Bound("gwl", 2, "SO3"), Bound("gwl", 3), Bound("directional", 3)):
        assert is_allowed(entry, bound) == ruling(entry.pair, bound).distinguishable


@pytest.mark.parametrize(
    ("name", "defeats", "yields_to", "iteration"),
    [
        ("body_order_homometric_ring_8_4_3", "igwl_3", "igwl_4", 3),
        ("body_order_three_body_2_2_2", "igwl_3", "igwl_4", 1),
        ("body_order_four_body_hub_prism_6_2", "igwl_4", "igwl", 2),
        ("body_order_complete_cuboctahedron_6", "igwl_2", "igwl_3", 1),
        ("periodic_glide_2_1_1_3", "igwl_2", "igwl_3", 1),
        ("tensor_order_rotor_3_3_4", "igwl", "gwl", 3),
    ],
)
def test_the_constructions_defeat_what_they_are_made_to(name, defeats, yields_to, iteration):
    verdicts = judge(suite_pair(name, seed=2)).iterations
    assert (verdicts[defeats], verdicts[yields_to]) == (None, iteration)


def test_each_rung_of_the_audit_s_ladder_defeats_one_more_test():
    tests = ["wl", "igwl_2", "igwl_3", "igwl_4", "igwl"]
    for rung, pair in enumerate(ladder()):
        assert [judge(pair).iterations[test] for test in tests[rung : rung + 2]] == [None, 1]


@pytest.mark.parametrize(
    ("axis", "key", "values"),
    [
        ("depth", "num_layers", (2, 3)),
        ("body_order", "correlation", (1, 2, 3)),
        ("tensor_order", "max_ell", (1, 2, 3)),
    ],
)
def test_each_setting_of_mace_moves_its_axis(axis, key, values):
    model = run_config("model=mace", "model.width=4").model
    subjects = (NetworkSubject(model.changed(**{key: v}), initialisations=1) for v in values)
    scores = [axis_score(subject, suite(axis=axis)) for subject in subjects]
    assert (np.diff([score.separated for score in scores]) > 0).all()
    assert not any(score.beyond for score in scores)


def test_the_written_pairs_give_their_expected_verdicts(gwl, tmp_path, monkeypatch):
    names = ["chirality_capped_3", "periodic_glide_1_1_1_1", "periodic_dopants_3"]
    monkeypatch.setattr(
        files, "suite", lambda seed, axis, cutoff: [drawn(name, seed) for name in names]
    )
    assert "3 certified pairs of suite 2 on bonds" in gwl("suite", "pairs", "--seed", 4).out
    for path in (tmp_path / "pairs").iterdir():
        facts = json.loads(path.read_text()) if path.suffix == ".json" else ase.io.read(path).info
        assert path.stem.startswith(facts["axis"])
        assert facts["suite_version"] == 2
        assert facts["expected"][facts["group"]]["gwl"]
        for group, verdicts in facts["expected"].items():
            assert compare(path, group=group).verdicts == verdicts


def test_a_pair_is_named_in_the_config():
    assert (
        make_pair(run_config("data=suite", "data.name=depth_chain_3").data).name == "depth_chain_3"
    )
    with pytest.raises(InputError, match="nearest names are depth_chain_"):
        suite_pair("depth_chian_3")


@pytest.mark.parametrize("name", [*SAMPLE, "body_order_angles_6", "body_order_four_body_3_1"])
def test_a_scaled_pair_tests_the_same_on_the_graph_of_the_cutoff(name):
    scaled = at_a_cutoff(name, 0, 5.0)
    if scaled is None:
        with pytest.raises(InputError, match=r"leaves .* out"):
            suite_pair(name, cutoff=5.0)
        return
    graphs = tuple(connect(graph, 5.0) for graph in scaled.pair.graphs)
    assert max(graph.edge_lengths().max() for graph in graphs) < 4.6
    on_bonds = judge(suite_pair(name), scaled.group)
    at_five = judge(Pair(graphs), scaled.group)
    assert at_five.iterations == on_bonds.iterations
    assert at_five.needs == on_bonds.needs


def test_a_cutoff_gains_a_network_of_distances_nothing():
    scores = []
    for cutoff in (None, 5.0, 8.0):
        subject = network("schnet", cutoff and {"cutoff": cutoff}, {"width": 4})
        scores.append(axis_score(subject, suite(0, "depth", cutoff), cutoff))
    assert scores[0].seen == scores[1].seen == scores[2].seen != []
    assert [score.edition for score in scores[:2]] == ["suite 2 on bonds", "suite 2 at 5 Å"]


@pytest.mark.parametrize("cutoff", [4.0, 5.0, 6.0])
def test_the_real_structures_keep_their_size_and_defeat_one_layer_of_distances(cutoff):
    entries = suite(0, CHEMISTRY, cutoff)
    assert len(entries) == len(suite(axis=CHEMISTRY))
    for entry in entries:
        shortest = [
            pair.graphs[0].edge_lengths().min()
            for pair in (entry.pair, suite_pair(entry.pair.name))
        ]
        assert shortest[0] == pytest.approx(shortest[1], rel=0.02)
        assert not demands(entry, "O3").separates("igwl_2", 1)
        assert demands(entry, "O3").separates("gwl", 4)


def test_the_degenerate_clusters_are_made_of_water():
    for graph in suite_pair("chemistry_water_cluster_4").graphs:
        for molecule in graph.pos.reshape(-1, 3, 3):
            assert pdist(molecule) == pytest.approx([0.957, 0.957, 1.513], abs=1e-3)
