"""The oracle confirms what each family says that it is a counterexample to."""

import pytest

from app.families.counterexamples import COUNTEREXAMPLES, counterexample
from app.families.kchains import kchains
from app.families.orientations import SOLIDS, polyhedra, rotsym
from app.oracle.verdicts import judge


@pytest.mark.parametrize("k", [2, 3, 4, 7, 16, 101])
def test_k_chains_defeat_igwl_and_need_half_their_length(k):
    verdicts = judge(kchains(k)).iterations
    assert (verdicts["igwl"], verdicts["gwl"]) == (None, k // 2 + 1)


@pytest.mark.parametrize(("name", "case"), COUNTEREXAMPLES.items())
def test_a_counterexample_defeats_one_test_and_yields_to_the_next(name, case):
    verdicts = judge(counterexample(name), case.group).iterations
    assert verdicts[case.defeats] is None
    assert verdicts[case.yields_to] is not None


@pytest.mark.parametrize("name", ["four_body_chiral", "gauche"])
def test_the_chiral_pairs_are_mirror_images(name):
    assert judge(counterexample(name), "O3").alignment.mirrored


def test_two_orientations_are_one_structure():
    pairs = [rotsym(2), rotsym(5), *map(polyhedra, SOLIDS)]
    assert all(pair.oriented and judge(pair, "SO3").alignment for pair in pairs)
    assert [len(pair.graphs[0]) - 1 for pair in pairs] == [2, 5, 4, 8, 6, 20, 12]
