import json
from dataclasses import replace

import numpy as np
import pytest
from ase.build import molecule
from scipy.spatial.distance import pdist

from app import InputError, compare, search
from app.families.files import file_pair
from app.search import moves as moving
from app.search import small_pairs
from app.subjects.resolve import network
from tests.audit import planted
from tests.places import MY_NET, PERIODIC_PAIR, PLANTED, ROOT

NO_HURRY = 600  # seconds; these searches end by themselves


def test_a_flaw_that_no_family_knows_is_found_certified_and_written(gwl, tmp_path):
    model = "model=custom", f"model.target={PLANTED}:BlindToSupplements"
    result = gwl("search", *model, f"budget={NO_HURRY}", "output=found", "--json").json()
    folder = tmp_path / "found"
    assert result["found"] and json.loads((folder / "search.json").read_text()) == result
    assert compare(folder / "pair.json", tolerance=0.02).verdicts["gwl"] <= 3
    assert not compare(folder / "pair.xyz", tolerance=0.02).verdicts["isomorphic"]
    assert (folder / "pair.png").stat().st_size > 5_000
    graphs = file_pair([folder / "pair.json"]).graphs
    assert [len(graph) for graph in graphs] == [3, 3]
    assert min(pdist(graph.pos).min() for graph in graphs) >= 0.7
    unseen = replace(network(planted.BlindToSupplements, None, {}), seed=99)
    for function in unseen.functions:
        assert np.allclose(*function(graphs), rtol=1e-11, atol=0)


def test_a_symmetric_start_defeats_a_network_of_vectors(monkeypatch):
    monkeypatch.setattr(small_pairs, "ROUNDS_AFTER_A_FIND", 0)
    result = search("painn", width=4, num_layers=2, budget=NO_HURRY)
    assert result["found"] and len(result["graphs"][0]["z"]) <= 6


@pytest.mark.parametrize(
    ("max_ell", "moves"), [(2, ["turning atoms 5-7 by 60° about the bond 0-1"]), (3, [])]
)
def test_the_dihedral_of_a_slightly_crooked_ethane_needs_order_three(max_ell, moves, monkeypatch):
    monkeypatch.setattr(moving, "SHAKES", 0)
    ethane = molecule("C2H6")
    ethane.rattle(0.002, seed=0)
    result = search("tfn", start=ethane, cutoff=1.7, budget=NO_HURRY, max_ell=max_ell, num_layers=2)
    assert [move["description"] for move in result["moves"]] == moves
    assert result["found"] == bool(moves)
    assert result["remedy"] == ("model.max_ell=3" if moves else None)


def test_a_move_that_the_bound_cannot_see_either_is_no_find():
    result = search("schnet", start=molecule("H2O"), cutoff=1.2, budget=NO_HURRY)
    [move] = result["moves"]
    assert move["description"].startswith("changing the angle 1-0-2")
    assert not (move["certified"] or result["found"])


def test_finding_nothing_is_said_to_prove_nothing(gwl):
    run = gwl("search", "model=schnet", "budget=0.5")
    assert run.code == 0
    assert "proves nothing" in run.out


def test_a_model_that_is_not_invariant_is_sent_to_the_audit():
    with pytest.raises(InputError, match=r"breaks translation.*gwl audit"):
        search(planted.AbsoluteCoordinates)


def test_a_nearly_symmetric_model_is_searched_on_its_mean_over_rotations():
    result = search(planted.TinyBreak, start=molecule("C2H4"), cutoff=1.6, budget=NO_HURRY)
    assert result["moves"][0]["description"].startswith("turning atoms 4-5")
    assert result["found"] and result["cause"] != "rotation_error"


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("", "Name a model"),
        ("model=tfn cutoff=2", "cutoff would have no effect"),
        ("model=tfn budget=0", "positive"),
        ("model=tfn budget=long", "a number"),
        ("model=tfn data=rotsym", "no effect"),
        ("model=tfn start=nowhere.xyz", "Cannot read"),
        (f"model=tfn start={PERIODIC_PAIR}", "several frames"),
    ],
)
def test_bad_requests_are_refused(gwl, overrides, message):
    assert message in gwl("search", *overrides.split()).refusal()


def test_a_module_and_a_checkpoint_are_searched_with_their_own_weights(gwl, tmp_path):
    gwl("train", "model=painn", "model.width=4", "trainer.max_epochs=1", "logger=none")
    checkpoint = tmp_path / "lightning_logs" / "version_0" / "checkpoints" / "last.ckpt"
    for model in (planted.Sound(num_layers=2), checkpoint):
        result = search(model, start=molecule("C2H4"), cutoff=1.6, budget=NO_HURRY)
        assert result["own_weights"] and result["found"]
        assert result["moves"][0]["description"].startswith("turning atoms 4-5")


def test_a_network_that_declares_no_order_is_not_called_flawed_for_lacking_one(gwl):
    words = f"model.target={MY_NET}", f"start={ROOT / 'data/ethane.xyz'}", "cutoff=1.7"
    printed = gwl("search", "model=custom", *words).out
    assert "tensor order 3" in printed and "a flaw" not in printed
