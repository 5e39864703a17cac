import json
from dataclasses import replace

import numpy as np
import pytest

from app import compare
from app.families.kchains import kchains
from app.families.shapes import circle, plain, star
from app.files.pairing import read_pair
from app.geometry.graph import Pair
from app.geometry.motion import GROUPS, random_copy
from app.oracle.bound import Bound, ruling
from app.oracle.colours import joint
from app.oracle.verdicts import judge
from tests.places import BUTENES, PAIRS


@pytest.mark.parametrize("group", GROUPS)
@pytest.mark.parametrize("path", sorted(PAIRS.glob("*.json")), ids=lambda path: path.stem)
def test_reference_verdicts_hold_after_any_motion_and_in_either_order(path, group):
    expected = json.loads(path.read_text())["expected"][group]
    assert compare(path, group=group).verdicts == expected
    pair = read_pair([path])
    rng = np.random.default_rng(0)
    moved = replace(pair, graphs=tuple(random_copy(graph, rng) for graph in pair.graphs[::-1]))
    assert judge(moved, group).as_dict() == expected


def test_the_butenes_differ_in_their_torsion_alone():
    verdicts = compare(*BUTENES, cutoff=1.7).verdicts
    assert (verdicts["igwl"], verdicts["directional"], verdicts["gwl"]) == (None, None, 2)


@pytest.mark.parametrize(
    ("bound", "possible"),
    [(Bound("gwl", 3), True), (Bound("gwl", 2), False), (Bound("igwl_2", 60), False)],
)
def test_a_ruling_follows_the_test_and_the_hops_of_the_bound(bound, possible):
    assert ruling(kchains(4), bound).distinguishable is possible


def test_a_test_that_is_too_costly_is_undecided_and_the_others_answer(monkeypatch):
    monkeypatch.setattr(joint, "MAX_TUPLES", 10)
    pair = Pair(tuple(star(circle(angles)) for angles in ([0, 90, 180, 270], [0, 80, 180, 270])))
    verdicts = judge(pair)
    assert verdicts.undecided == ["igwl_3", "igwl_4", "directional"]
    assert verdicts.iterations == {"wl": None, "igwl_2": None, "igwl": 1, "gwl": 1}
    assert ruling(pair, Bound("igwl_3", 1)).test == "igwl"


def test_a_costly_test_is_settled_where_gwl_never_separates(monkeypatch):
    monkeypatch.setattr(joint, "MAX_TUPLES", 1)
    rods = [plain([(0, 0, 0), (1, 0, 0), (0, y, 0), (1, y, 0)], [(0, 1), (2, 3)]) for y in (3, 4)]
    verdicts = judge(Pair(tuple(rods)))
    assert (verdicts.undecided, verdicts.iterations["directional"]) == ([], None)
