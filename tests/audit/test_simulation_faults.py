import pytest

from app import audit
from app.audit.potential import cumulenes, drift, pairs, paths
from app.audit.potential.species import Species
from tests.audit import morse
from tests.audit.morse import Morse


@pytest.fixture
def quick(monkeypatch):
    monkeypatch.setattr(pairs, "paths_of", lambda species: {})
    monkeypatch.setattr(cumulenes, "INNER_ATOMS", range(1))
    monkeypatch.setattr(drift, "STEPS", 5)


def faults(card):
    kinds = {finding["key"]: finding["kind"] for finding in card["findings"]}
    return {key: kind for key, kind in kinds.items() if kind != "blind spot"}


def seen(card):
    return {name for name, pair in card["pairs"].items() if pair["separated"]}


@pytest.mark.parametrize(
    ("calculator", "expected"),
    [
        (Morse(), {}),
        (Morse(kink=True), {"force_jump": "warning"}),
        (Morse(wiggle=0.1), {"minima": "warning"}),
        (Morse(soft=0.5), {"softening": "warning"}),
        (Morse(direct=0.05), {"forces": "violation"}),
        (morse.WrongStress(), {"stress": "violation"}),
        (morse.WrongStress(kink=True), {"stress": "violation", "force_jump": "warning"}),
        (morse.WrongStress(direct=0.05), {"stress": "violation", "forces": "warning"}),
        (morse.WrongStress(aniso=1e-3), {"stress": "violation", "rotation": "violation"}),
    ],
)
def test_each_fault_is_found_and_none_is_blamed_on_another(quick, calculator, expected):
    card = audit(calculator, elements="Cu", reference="emt")
    assert faults(card) == expected
    assert card["softening"]["ratio"] is not None
    if calculator.kink:
        slope = (morse.morse(4.501) - morse.morse(4.499)) / 0.002
        assert card["force_jumps"]["error"] == pytest.approx(slope, rel=0.01)
    if calculator.soft < 1:
        assert card["softening"]["ratio"] == pytest.approx(0.5, rel=0.1)


def test_an_error_of_rotation_sees_no_pair_and_explains_no_drift():
    exact = audit(Morse(), elements="Cu")
    skewed = audit(Morse(aniso=1e-3), elements="Cu")
    direct = audit(Morse(aniso=1e-3, direct=0.05), elements="Cu")
    assert seen(skewed) == seen(exact) != set()
    assert skewed["reach"]["twist"] == exact["reach"]["twist"]
    assert set(faults(skewed)) == {"rotation"}
    assert set(faults(direct)) == {"rotation", "forces"}
    assert abs(skewed["drift"]["rate"]) < 0.01 and direct["drift"]["rate"] > 1
    assert [finding["key"] for finding in exact["findings"]] == ["chemistry_stacking_faults_Cu_3"]


def blind_spot(card):
    [finding] = [finding for finding in card["findings"] if finding["key"] in card["pairs"]]
    return finding


def test_a_blind_spot_shows_the_pair_on_which_the_reference_differs_most(monkeypatch):
    monkeypatch.setattr(drift, "STEPS", 5)
    card = audit(Morse(), elements="Cu", reference="emt")
    gaps = {name: abs(pair["reference"] or 0) for name, pair in card["pairs"].items()}
    finding = blind_spot(card)
    text = finding["text"]
    assert gaps["chemistry_stacking_faults_Cu_3"] < 1e-9
    assert gaps[finding["key"]] == max(gaps.values()) > 1e-3
    assert text.index(card["pairs"][finding["key"]]["about"]) < text.index(finding["key"])


def test_a_reference_that_is_just_as_blind_is_said_to_be(monkeypatch):
    monkeypatch.setattr(drift, "STEPS", 5)
    card = audit(Morse(), elements="H,C", reference=Morse(soft=0.5))
    [twist] = [finding for finding in card["findings"] if finding["key"] == "twist"]
    for finding in (twist, blind_spot(card)):
        assert "apart either" in finding["text"]
        assert "eV apart" not in finding["text"]


def test_sorted_bonds_are_no_cap_on_neighbours(quick):
    card = audit(morse.SortsItsBonds(), elements="Cu")
    assert card["neighbour_cap"] is None
    assert {"force_jump", "force_constants"} <= set(faults(card))


@pytest.mark.parametrize("calculator", [morse.SpoiledByACrash, morse.SpoiledByACrash()])
def test_a_spoiled_calculator_is_built_afresh(quick, calculator):
    card = audit(calculator, elements="Cu")
    assert list(card["failures"]) == ["one_atom"]


def test_a_potential_that_takes_only_crystals_gets_a_card(quick):
    card = audit(morse.CrystalsAlone(), elements="Cu")
    assert card["stress"]["ok"] and card["periodic_forces"]["ok"] and not card["violations"]
    assert card["small_cases"]["no_cell"] is None


@pytest.mark.parametrize(
    ("elements", "real"),
    [
        ("H,O", {"water_cluster_4", "water_cluster_8"}),
        ("Ti", {"stacking_faults_Ti_3"}),
        ("Si", set()),
    ],
)
def test_real_pairs_are_asked_only_in_their_own_elements(elements, real):
    names = paths.paths_of(Species.of(elements))
    assert {name.removeprefix("chemistry_") for name in names if "chemistry" in name} == real
