"""The classes and floors of a scan, on small sets whose answers are known."""

from itertools import combinations

import numpy as np
import pytest
from ase.build import bulk
from ase.io import read
from hypothesis import given, settings
from hypothesis import strategies as st

from app import InputError, compare, scan
from app.families.real import ethane
from app.geometry.motion import GROUPS, random_copy
from tests.compare.test_comparison import moved
from tests.oracle.test_properties import lattice_pair
from tests.places import BUTENES, PERIODIC_PAIR

CIS, TRANS = (read(path) for path in BUTENES)


@settings(max_examples=25)
@given(st.integers(0, 2**31), st.sampled_from(GROUPS), st.sampled_from([1, 2, 3, None]))
def test_classes_are_those_that_comparing_all_pairs_gives(seed, group, layers):
    rng = np.random.default_rng(seed)
    graphs = [graph for n in range(3) for graph in lattice_pair(seed + n).graphs]
    copies = [random_copy(graph, rng) for graph in [*graphs, graphs[0]]]
    frames = [(copy.z, copy.pos) for copy in copies]
    result = scan(frames, cutoff=1.5, layers=layers, group=group)

    for i, j in combinations(range(len(frames)), 2):
        verdicts = compare(
            frames[i], frames[j], cutoff=1.5, group=group, tests=list(result.tests)
        ).verdicts
        assert (
            any({i, j} <= set(members) for members in result.duplicates) == verdicts["isomorphic"]
        )
        for test, confused in result.tests.items():
            collide = verdicts[test] is None or verdicts[test] > (layers or np.inf)
            assert any({i, j} <= set(members) for members in confused["classes"]) == collide


def test_the_floor_is_the_error_of_each_class_s_mean():
    result = scan([CIS, TRANS, moved(CIS)], cutoff=1.7, label=[0.0, 3.0, 0.6])
    assert result.duplicates == [[0, 2]]
    assert result.tests["igwl"]["classes"] == [[0, 1, 2]]
    assert result.tests["igwl"]["label_spreads"] == [3.0]
    assert result.tests["igwl"]["rmse_floor"] == pytest.approx(np.std([0, 3, 0.6]))
    assert result.tests["gwl"]["rmse_floor"] == pytest.approx((2 * 0.3**2 / 3) ** 0.5)


def test_the_smallest_depth_and_cutoff_that_remove_the_collisions():
    tests = scan([CIS, TRANS, moved(CIS)], cutoff=[1.7, 5, 1.8, 3.2], layers=1).tests
    assert (tests["gwl"]["smallest_depth"], tests["igwl_2"]["smallest_depth"]) == (2, None)
    assert tests["igwl_2"]["smallest_cutoff"] == 3.2


def test_test_frames_that_repeat_training_frames():
    stretched = CIS.copy()
    stretched.positions *= 1.01
    result = scan([TRANS, CIS], cutoff=3, against=[stretched, moved(CIS), moved(stretched)])
    assert result.repeats == [{"test_frame": 1, "training_frame": 1}]


def test_periodic_frames():
    salt = bulk("NaCl", "rocksalt", a=5.6)
    result = scan([PERIODIC_PAIR, salt, moved(salt)], cutoff=3)
    assert result.duplicates == [[2, 3]]
    assert result.tests["igwl_2"]["classes"] == [[0, 1], [2, 3]]
    assert result.tests["igwl_3"]["classes"] == [[2, 3]]


def test_a_missing_label_names_the_file_the_frame_and_the_labels_there(write):
    path = write("set.xyz", "1\nenergy=1 gap=2\nH 0 0 0\n1\ngap=3\nH 0 0 0\n")
    with pytest.raises(InputError, match=r"set\.xyz, frame 1.*'energy'.*gap"):
        scan(path, cutoff=2, label="energy")
    assert scan(path, cutoff=2, label="GAP").duplicates_rmse_floor == 0.5


def test_a_bond_at_the_cutoff_is_the_same_edge_in_scan_and_compare(write):
    """Two bonds of 1.50009 and 1.50011 Å are equal within the tolerance of 1e-4 Å."""
    frame = "3\n\nS 0 0 0\nO {0:.8f} 0 0\nO {1:.8f} {2:.8f} 0\n".format
    shapes = [(1.50009, np.radians(119)), (1.50011, np.radians(100))]
    path = write("so2.xyz", "".join(frame(r, r * np.cos(a), r * np.sin(a)) for r, a in shapes))
    verdicts = compare(path, cutoff=1.5).verdicts
    assert (verdicts["igwl_2"], verdicts["igwl_3"]) == (None, 1)
    for test, confused in scan(path, cutoff=1.5).tests.items():
        assert confused["classes"] == ([[0, 1]] if verdicts[test] is None else [])


def test_a_torsion_scan_gets_the_least_order_and_the_floor_below_it():
    dihedrals = np.arange(0, 61, 20)
    frames = [(graph.z, graph.pos) for graph in map(ethane, dihedrals)]
    energies = np.cos(np.radians(3 * dihedrals))
    result = scan(frames, cutoff=[1.7, 3.0], label=list(energies))
    assert [row["needs"] for row in result.by_cutoff] == [
        [{"order": 3, "layers": 2}],
        [{"order": 0, "layers": 1}],
    ]
    floors = [result.tests[f"gwl_l{order}"]["rmse_floor"] for order in range(4)]
    assert floors == pytest.approx([energies.std()] * 3 + [0])
    assert result.tests["gwl_l2"]["smallest_cutoff"] == 3.0
