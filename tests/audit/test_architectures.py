import pytest

from app import InputError, audit
from app.audit.network import depth, receptive_field, symmetry
from app.families.suite import catalogue
from app.families.suite.catalogue import BY_NAME
from app.subjects.reach import hops_heard
from app.subjects.resolve import network
from tests.audit import planted
from tests.audit.architectures import EdgeNet, FrameAveraged, Raw

SAMPLE = [
    "depth_chain_2",
    "depth_chain_4",
    "body_order_angles_3",
    "body_order_four_body_3_1",
    "tensor_order_rotor_1_3_3",
    "tensor_order_rotor_2_2_2",
    "tensor_order_rotor_3_3_2",
    "chirality_helix_5",
    "periodic_screw_3",
    "chemistry_water_cluster_4",
    "chemistry_polytypes_Ca_hh",
]


@pytest.fixture(autouse=True)
def short_suite(monkeypatch):
    monkeypatch.setattr(catalogue, "BY_NAME", {name: BY_NAME[name] for name in SAMPLE})
    monkeypatch.setattr(depth, "MAX_LAYERS", 2)


def keys(card, kind="violation"):
    return {finding["key"] for finding in card["findings"] if finding["kind"] == kind}


def seen(card):
    return [card["suite"][axis]["seen"] for axis in catalogue.AXES]


def test_a_strictly_local_network_is_not_told_to_add_layers_even_if_it_is_only_nearly_symmetric():
    exact = audit(EdgeNet, num_layers=2, width=4)
    nearly = audit(EdgeNet, num_layers=2, width=4, leak=1e-6)
    for card in (exact, nearly):
        assert (card["measured_bound"]["test"], card["measured_bound"]["hops"]) == ("igwl", 1)
        assert card["suite"]["causes"]["depth"] == card["misses"]["gain_of_hop"] == 0
        assert card["misses"]["causes"]["depth_chain_4"] == "reach"
    assert seen(nearly) == seen(exact)
    assert (keys(exact), keys(nearly)) == (set(), {"rotation"})


def test_a_large_error_of_rotation_gets_a_full_card_and_proves_no_blind_spot():
    card = audit(Raw, num_layers=1, width=4)
    assert keys(card) == {"rotation", "edges"}
    assert card["measured_bound"]["local"] is False
    assert not any(card["suite"][axis]["unreliable"] for axis in catalogue.AXES)
    assert card["suite"]["causes"]["rotation_error"] > card["suite"]["causes"]["architecture"] == 0


def test_averaging_over_frames_breaks_on_methane_and_may_be_declared_global():
    card = audit(FrameAveraged, num_layers=1, width=4, bound={"local": False})
    assert keys(card) == {"rotation"}
    assert card["symmetry"]["rotation"]["molecule"] == "CH4"
    assert card["satisfied_bound"] == card["bound"]
    assert "depth_chain_4" in card["suite"]["depth"]["seen"]


def test_a_global_model_takes_no_test():
    with pytest.raises(InputError, match="no effect"):
        audit(Raw, bound={"local": False, "test": "igwl_2"})


def test_a_miss_that_a_rebuilt_network_cures_gets_that_cause():
    card = audit("mace", width=4)
    assert card["suite"]["tensor_order"]["missed"] == ["tensor_order_rotor_1_3_3"]
    assert card["misses"]["causes"]["tensor_order_rotor_1_3_3"] == "depth"
    assert card["trials"]["order"]["setting"] == "model.max_ell=3"
    assert "tensor_order_rotor_3_3_2" in card["trials"]["order"]["gained"]


def test_an_undeclared_cutoff_is_measured_and_the_pairs_follow_it():
    card = audit(planted.OwnRadiusGraph, num_layers=2, cutoff=4.5)
    assert keys(card) == {"edges"}
    assert card["measured_bound"]["cutoff"] == card["suite"]["depth"]["cutoff"] == 4.5
    assert card["suite"]["depth"]["seen"] == ["depth_chain_2"]


@pytest.mark.parametrize(("model", "hops"), [(planted.Fades, 4), (planted.WithAHead, 3)])
def test_hops_are_found_under_a_fading_signal_and_under_a_head(model, hops):
    assert hops_heard(network(model, None, {}), 6) == hops


@pytest.mark.parametrize(
    ("model", "is_sound"),
    [(planted.RoundedConstants, True), (planted.TinyBreakBesideRoundedConstants, False)],
)
def test_rounded_constants_excuse_only_the_error_that_they_cause(model, is_sound):
    rotation = symmetry.measure(network(model, None, {"num_layers": 1}), None)[0]["rotation"]
    assert 1e-10 < rotation.error < 1e-5
    assert rotation.ok == is_sound


def test_a_network_with_a_row_for_each_atom_works_by_name():
    subject = network(planted.ByAtom, None, {"num_layers": 1})
    field, findings = receptive_field.measure(subject, None)
    assert (subject.bound.cutoff, field.measured, findings) == (3.0, 1, [])
