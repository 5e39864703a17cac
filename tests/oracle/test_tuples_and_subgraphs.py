"""k-FWL and N-WL, and graphs without positions."""

import json
import re
from collections import defaultdict
from dataclasses import replace
from itertools import combinations

import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch_geometric.data import Data

from app import InputError, compare, scan
from app.families.counterexamples import COUNTEREXAMPLES, counterexample
from app.families.graphs import GRAPHS, graphs
from app.families.kchains import kchains
from app.families.suite.catalogue import BY_NAME, suite_pair
from app.files.in_memory import from_networkx
from app.geometry.graph import Pair
from app.geometry.motion import relabelled
from app.geometry.neighbours import connect
from app.oracle.bound import AT, IMPOSSIBLE
from app.oracle.hierarchy import TESTS
from app.oracle.verdicts import judge
from tests.oracle import brute_force
from tests.oracle.test_properties import lattice_pair
from tests.places import PERIODIC_PAIR, ROOT

ON_REQUEST = [key for key, test in TESTS.items() if not test.by_default]
HEXAGON = nx.cycle_graph(6)
TRIANGLES = nx.disjoint_union(nx.cycle_graph(3), nx.cycle_graph(3))


def regular_pair(seed):
    """Of one degree, so that WL ties, and sometimes with one marked node."""
    rng = np.random.default_rng(seed)
    size, degree = [(6, 2), (6, 3), (7, 2), (7, 4), (8, 2), (8, 3)][rng.integers(6)]
    z = np.append(rng.integers(1, 3), np.ones(size - 1, int))
    members = []
    for _ in range(2):
        network = nx.random_regular_graph(degree, size, int(rng.integers(1e9)))
        members.append(replace(from_networkx(network).graph, z=z))
    return Pair(tuple(members))


def as_graph6(networks):
    return "".join(nx.to_graph6_bytes(network).decode() for network in networks)


def confused_pairs(classes):
    pairs = set()
    for members in classes:
        pairs.update(combinations(members, 2))
    return pairs


@settings(max_examples=30)
@given(seed=st.integers(0, 2**32), make=st.sampled_from([regular_pair, lattice_pair]))
def test_the_verdicts_are_those_of_brute_force(seed, make):
    pair = make(seed)
    verdicts = judge(pair, tests=ON_REQUEST).iterations
    for key in ON_REQUEST:
        name, *orders = key.split("_")
        by_definition = getattr(brute_force, name)
        assert verdicts[key] == by_definition(pair.graphs, *map(int, orders), iterations=5), key


@settings(max_examples=30)
@given(seed=st.integers(0, 2**32))
def test_each_test_separates_what_those_that_it_implies_do(seed):
    verdicts = judge(regular_pair(seed), tests=ON_REQUEST).iterations
    for key in ON_REQUEST:
        if verdicts[key] is None:
            assert all(verdicts.get(weaker) is None for weaker in TESTS[key].implies), key
    assert (verdicts["nwl_1_1"] is None) == (verdicts["wl"] is None)


def named(name):
    for known, make in ((COUNTEREXAMPLES, counterexample), (GRAPHS, graphs), (BY_NAME, suite_pair)):
        if name in known:
            return make(name)
    return kchains(int(name.removeprefix("kchains_")))


def test_the_manual_s_diagram_has_every_implication_and_a_pair_that_shows_it_to_be_strict():
    text = (ROOT / "docs" / "oracle.md").read_text(encoding="utf-8")
    arrows = re.findall(r"^ +(\w+) -->\|(\w+)\| (\w+)$", text, re.MULTILINE)
    implications = set()
    for key, test in TESTS.items():
        implications.update((key, weaker) for weaker in test.implies)
    assert {(strong, weak) for strong, _, weak in arrows} == implications - {("nwl_1_1", "wl")}
    for strong, name, weak in arrows:
        verdicts = judge(named(name), tests=[strong, weak]).iterations
        assert verdicts[strong] is not None and verdicts[weak] is None, (strong, name, weak)


@pytest.mark.parametrize(("k", "weak", "strong"), [(1, "wl", "fwl_2"), (2, "fwl_2", "fwl_3")])
def test_each_cfi_pair_takes_one_more_order(k, weak, strong):
    verdicts = judge(graphs(f"cfi_{k}"), tests=[weak, strong]).iterations
    assert verdicts[weak] is None and verdicts[strong] is not None


def test_on_complete_graphs_fwl_2_separates_what_defeats_distances_and_angles():
    for name in ("icosahedron_halves", "three_body", "four_body", "pinwheel", "gyrobicupola"):
        pair = Pair(tuple(connect(graph, 99.0) for graph in counterexample(name).graphs))
        assert judge(pair, tests=["fwl_2"]).iterations["fwl_2"] <= 3


def test_every_way_to_give_a_graph_without_positions(write):
    def as_data(graph):
        return Data(edge_index=torch.tensor(list(graph.edges)).T, num_nodes=6)

    entries = [{"z": [1] * 6, "edges": list(graph.edges)} for graph in (HEXAGON, TRIANGLES)]
    lines = as_graph6([HEXAGON, TRIANGLES]).replace("\n", " \r\n\n")
    for sources in (
        (HEXAGON, TRIANGLES),
        (as_data(HEXAGON), as_data(TRIANGLES)),
        (write("pair.json", json.dumps({"graphs": entries})),),
        (write("PAIR.G6", "\ufeff" + lines),),
    ):
        verdicts = compare(*sources, tests="fwl_2,nwl_2_1").verdicts
        assert verdicts == {"isomorphic": False, "wl": None, "nwl_2_1": 1, "fwl_2": 1}


def test_isomorphism_is_decided_or_listed_as_undecided(monkeypatch):
    rook = graphs("rook_shrikhande").graphs[0]
    shuffled = relabelled(rook, np.random.default_rng(0).permutation(16))
    assert judge(Pair((rook, shuffled))).as_dict()["isomorphic"] is True
    assert judge(graphs("cycles_8")).as_dict()["isomorphic"] is False
    monkeypatch.setattr("app.oracle.without_positions.EFFORT", 100)
    verdicts = judge(graphs("cfi_2"))
    assert verdicts.undecided == ["isomorphic"] and "isomorphic" not in verdicts.as_dict()


def test_a_scan_of_graphs_finds_duplicates_repeats_and_collisions():
    copy = nx.relabel_nodes(HEXAGON, dict(enumerate([3, 0, 5, 1, 4, 2])))
    scanned = scan(
        [HEXAGON, TRIANGLES, nx.Graph(sorted(copy.edges))],
        against=[TRIANGLES],
        tests=["fwl_2"],
        label=[0, 3, 0],
    )
    assert (scanned.duplicates, scanned.repeats) == (
        [[0, 2]],
        [{"test_frame": 0, "training_frame": 1}],
    )
    assert [scanned.tests[key]["classes"] for key in ("wl", "fwl_2")] == [[[0, 1, 2]], [[0, 2]]]
    assert scanned.tests["wl"]["rmse_floor"] == pytest.approx(2**0.5)


def test_a_scan_of_structures_adds_the_requested_tests():
    halves = [(graph.z, graph.pos) for graph in counterexample("icosahedron_halves").graphs]
    stretched = (halves[0][0], 1.1 * halves[0][1])
    scanned = scan([*halves, stretched], cutoff=5.0, tests="fwl_2,nwl_2_1").tests
    assert [scanned[key]["classes"] for key in ("igwl_2", "fwl_2", "nwl_2_1")] == [
        [[0, 1]],
        [],
        [[0, 1, 2]],
    ]


@pytest.mark.parametrize(
    ("sources", "options", "message"),
    [
        ((PERIODIC_PAIR,), {"tests": "fwl_2"}, "not defined on crystals"),
        ((nx.cycle_graph(101),) * 2, {"tests": "fwl_3"}, "up to 100"),
        ((nx.complete_graph(200),) * 2, {"tests": "nwl_3_1"}, "subsets"),
        ((HEXAGON, TRIANGLES), {"tests": "fwl_4"}, "Unknown test"),
        ((HEXAGON, TRIANGLES), {"tests": "gwl"}, "needs positions"),
        ((HEXAGON, TRIANGLES), {"cutoff": 2.0}, "no effect"),
        ((HEXAGON, ([1], [[0, 0, 0]])), {}, "Only one"),
        ((nx.DiGraph(HEXAGON), HEXAGON), {}, "undirected"),
    ],
)
def test_what_cannot_be_answered_is_refused(sources, options, message):
    with pytest.raises(InputError, match=message):
        compare(*sources, **options)


def test_the_commands_take_graph6(gwl, write, tmp_path):
    path = write("pair.g6", as_graph6([HEXAGON, TRIANGLES]))
    assert "as strong as 2-FWL" in gwl("compare", path, "--tests", "fwl_2", "--plot", "p.png").out
    assert (tmp_path / "p.png").stat().st_size > 5_000
    assert "confuses 1 pair" in gwl("scan", path).out
    assert "no line of graph6" in gwl("compare", write("bad.g6", "E 12\nE\n")).refusal()
    on_file = "train", "data=file", f"data.paths={path}", "logger=none", "trainer.max_epochs=15"
    assert f"Result:   {AT}" in gwl(*on_file, "model=disgnn").out
    assert IMPOSSIBLE in gwl(*on_file, "model=gin").out
    assert "no positions" in gwl(*on_file, "model=schnet").refusal()


def test_a_scan_of_all_connected_graphs_on_seven_nodes(write):
    networks = [graph for graph in nx.graph_atlas_g() if len(graph) == 7 and nx.is_connected(graph)]
    assert len(networks) == 853
    scanned = scan(write("all.g6", as_graph6(networks)), tests="nwl_1_2,nwl_2_1,fwl_2").tests

    by_hash = defaultdict(list)
    for number, network in enumerate(networks):
        nx.set_node_attributes(network, 1, "z")
        wl_hash = nx.weisfeiler_lehman_graph_hash(network, node_attr="z", iterations=7)
        by_hash[wl_hash].append(number)
    confused_by_wl = confused_pairs(by_hash.values())
    assert confused_by_wl
    assert confused_pairs(scanned["wl"]["classes"]) == confused_by_wl

    for t, d in [(1, 2), (2, 1)]:
        expected = set()
        for numbers in confused_by_wl:
            pair = [from_networkx(networks[number]).graph for number in numbers]
            if brute_force.nwl(pair, t, d) is None:
                expected.add(numbers)
        assert confused_pairs(scanned[f"nwl_{t}_{d}"]["classes"]) == expected
    assert scanned["fwl_2"]["classes"] == []


def test_only_triples_separate_the_strongly_regular_graphs_on_28_nodes(write):
    """They are the line graph of K₈ and the three Chang graphs, its Seidel switchings."""
    matching = nx.Graph([(0, 1), (2, 3), (4, 5), (6, 7)])
    triangle_and_pentagon = nx.disjoint_union(nx.cycle_graph(3), nx.cycle_graph(5))
    nodes = list(combinations(range(8), 2))
    networks = []
    for switched in (nx.empty_graph(8), matching, nx.cycle_graph(8), triangle_and_pentagon):
        network = nx.empty_graph(nodes)
        for u, v in combinations(nodes, 2):
            share_an_end = bool(set(u) & set(v))
            is_switched = switched.has_edge(*u) != switched.has_edge(*v)
            if share_an_end != is_switched:
                network.add_edge(u, v)
        assert nx.is_strongly_regular(network)
        networks.append(network)

    scanned = scan(write("all.g6", as_graph6(networks)), tests="nwl_1_2,nwl_2_1,fwl_2,fwl_3").tests
    for key in ("wl", "nwl_1_2", "nwl_2_1", "fwl_2"):
        assert scanned[key]["classes"] == [[0, 1, 2, 3]]
    assert scanned["fwl_3"]["classes"] == []
