import json
import subprocess
import sys

import ase.io
import numpy as np
import pytest
from ase.calculators.emt import EMT

from app import InputError, assert_sound, audit
from app.audit.potential import drift
from app.audit.potential.probes import write_probes
from tests.audit import toy_potentials as toys
from tests.places import ROOT

TOYS = ROOT / "tests" / "audit" / "toy_potentials.py"
TWO = ["H", "C"]


@pytest.fixture(autouse=True)
def short_runs(monkeypatch):
    monkeypatch.setattr(drift, "STEPS", 5)


def findings_by_key(card):
    return {finding["key"]: finding for finding in card["findings"]}


def failed(card):
    checks = {key: card[key] for key in ("extensivity", "forces", "smoothness")}
    checks |= card["symmetry"] | card["repulsion"]
    return {key for key, check in checks.items() if check["ok"] is not True}


@pytest.mark.parametrize(
    ("calculator", "faults"),
    [
        (toys.Smooth(), set()),
        (toys.InFloat32(), set()),
        (toys.Smeared(), set()),
        (toys.HardCutoff(), {"smoothness"}),
        (toys.ScaledForces(), {"forces"}),
        (toys.FavoursAnAxis(), {"rotation"}),
        (toys.GrowsWithTheSquare(), {"extensivity"}),
        (toys.HasAHole(), {"C"}),
        (toys.HasNoWall(), {"C"}),
    ],
)
def test_each_planted_fault_is_found_and_nothing_else(calculator, faults):
    card = audit(calculator, elements="C", layers=1, cutoff=4.5)
    assert failed(card) == faults
    assert len(card["violations"] + card["warnings"]) == len(faults)
    assert card["reach"]["cutoff"] == 4.5


def test_the_size_and_kind_of_a_fault_are_measured():
    scaled = audit(toys.ScaledForces(), elements="C")
    assert scaled["forces"]["error"] == pytest.approx(0.01, rel=0.01)
    assert audit(toys.HasAHole(), elements="C")["repulsion"]["C"]["fault"] == "hole"
    with pytest.raises(AssertionError, match="C2 has no wall"):
        assert_sound(toys.HasNoWall(), elements="C")


def test_a_pair_potential_is_blind_as_theory_says_and_the_reference_says_by_how_much():
    card = audit(toys.Smooth(4.0), elements=TWO, layers=1, cutoff=4.0, reference=toys.Smooth(12.0))
    reach = card["reach"]
    pairs = card["pairs"]
    assert (reach["cutoff"], reach["twist"], card["tensor_order"]) == (4.0, 3.7, 0)
    assert 2.5 < reach["displacement"] <= 4.3
    assert pairs["body_order_complete_icosahedron_6"]["outcome"] == "within reach but not seen"
    assert pairs["depth_chain_13"]["outcome"] == "out of reach"
    assert pairs["tensor_order_rotor_3_3_2"]["outcome"] == "seen"
    finding = findings_by_key(card)["twist"]
    [butatriene] = [twist for twist in reach["twists"] if twist["formula"] == "C4H4"]
    assert finding["kind"] == "blind spot"
    assert finding["probes"][0] == "twist_2_0"
    assert np.ptp(butatriene["energies"]) < 10 * butatriene["noise"]
    assert f"{abs(butatriene['reference'][-1]):.2g} eV" in finding["text"]


def test_too_short_a_declared_reach_is_a_violation():
    card = audit(toys.Smooth(8.0), elements=TWO, layers=1, cutoff=2.0)
    assert findings_by_key(card)["bound"]["kind"] == "violation"


def test_emt_keeps_its_symmetries_and_has_its_cutoff():
    calculator = EMT()
    card = audit(calculator, elements=TWO)
    assert not failed(card) & card["symmetry"].keys()
    assert card["reach"]["cutoff"] == pytest.approx(calculator.rc_list, abs=0.1)


def test_an_unsupported_element_is_recorded_and_the_rest_go_on(gwl, tmp_path):
    target = f"calculator={TOYS}:WithoutNitrogen"
    card = gwl(
        "audit", target, "+calculator.cutoff=4", "elements=C,N", "output=card", "--json"
    ).json()
    assert failed(card) >= {"N", "C-N"} and "C" not in failed(card) and not card["violations"]
    assert (card["failures"]["dimer_N_1.0"], card["reach"]["cutoff"]) == ("KeyError: 'N'", 4.0)
    assert (tmp_path / "card" / "audit.png").stat().st_size > 10_000
    side_by_side = gwl("audit", "cards=card/audit.json,card").out
    assert side_by_side.count("4 Å") >= 2


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    path = tmp_path_factory.mktemp("probes") / "probes.extxyz"
    write_probes(path, TWO)
    frames = ase.io.read(path, ":")
    for atoms in frames:
        atoms.calc = toys.ScaledForces()
        atoms.info["my_energy"] = atoms.get_potential_energy()
        atoms.arrays["my_forces"] = atoms.get_forces()
        atoms.calc = None
    return frames


def card_of(frames, tmp_path, **keys):
    ase.io.write(tmp_path / "labelled.extxyz", frames)
    return audit(
        tmp_path / "labelled.extxyz",
        **{"energy_key": "my_energy", "forces_key": "my_forces"} | keys,
    )


def test_labelled_probes_give_the_same_card_in_any_order_and_without_their_names(
    labelled, tmp_path
):
    live = audit(toys.ScaledForces(), elements=TWO)
    nameless = [atoms.copy() for atoms in labelled[::-1]]
    for atoms in nameless:
        atoms.info = {"my_energy": atoms.info["my_energy"]}
    for card in (card_of(labelled, tmp_path), card_of(nameless, tmp_path)):
        assert (card["warnings"], card["notes"]) == (live["warnings"], [])
        assert card["symmetry"] == live["symmetry"]
        for key in ("cutoff", "twist", "displacement"):
            assert card["reach"][key] == live["reach"][key]


def test_missing_and_moved_frames_are_mapped_back_or_named(labelled, tmp_path):
    frames = {atoms.info["probe"]: atoms.copy() for atoms in labelled}
    del frames["copies_40"]
    frames["dimer_C_2.0"].positions[0, 0] += 0.3
    for number in range(3):
        frames[f"translation_{number}"].center()
        name = f"step_{number}_ahead"
        turned = frames[name] = frames[name][::-1]
        turned.positions = np.roll(turned.positions, 1, axis=1)
        turned.arrays["my_forces"] = np.roll(turned.arrays["my_forces"], 1, axis=1)
    card = card_of(list(frames.values()), tmp_path)
    assert card["extensivity"]["ok"] is card["symmetry"]["translation"]["ok"] is None
    assert card["forces"]["error"] == pytest.approx(0.01, rel=0.01)
    assert "missing" in card["failures"]["copies_40"]
    assert "moved against each other" in card["failures"]["dimer_C_2.0"]
    assert card["smoothness"]["ok"]


def test_columns_under_other_names_are_never_passed_over(labelled, tmp_path):
    with pytest.raises(InputError, match=r"no 'energy', but my_energy.*energy_key"):
        card_of(labelled[:30], tmp_path, energy_key=None)
    with pytest.raises(InputError, match=r"no 'forces', but.*my_forces.*forces_key"):
        card_of(labelled[:30], tmp_path, forces_key=None)
    with pytest.raises(InputError, match="never overwritten"):
        write_probes(tmp_path / "labelled.extxyz", None)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("calculator=nothing", "Choose from: chgnet, emt, sevennet, xtb"),
        ("calculator=emt layers=3", "both layers and cutoff"),
        ("calculator=emt elements=Xx", "Xx"),
        ("calculator=emt elements=Fe", "elements= chooses"),
        ("calculator=emt model=tfn", "model"),
        ("calculator=emt energy_key=e", "no effect"),
        ("calculator=json:JSONDecoder", "not an ASE calculator"),
        ("calculator=emt calculator.banana=1", "calculator.banana would have no effect"),
        ("calculator=emt calculator.asap_cutof=true", "Did you mean calculator.asap_cutoff?"),
        ("results=nowhere.xyz", "Cannot read"),
    ],
)
def test_bad_requests_are_refused(gwl, overrides, message):
    assert message in gwl("audit", *overrides.split()).refusal()


def test_the_probes_command_writes_the_chosen_elements(gwl, tmp_path):
    assert gwl("probes", "p.extxyz", "--elements", "Cu,O").code == 0
    frames = ase.io.read(tmp_path / "p.extxyz", ":")
    assert set(np.concatenate([atoms.numbers for atoms in frames])) == {8, 29}


def test_nan_is_a_violation_and_a_second_audit_leaves_none_of_its_files(gwl, write, tmp_path):
    findings = tmp_path / "card" / "findings"
    users_file = write("card/findings/mine.extxyz", "")
    first = gwl("audit", f"calculator={TOYS}:NaNUpClose", "elements=C", "output=card")
    assert (first.code, "NaN or infinity on 4 of" in first.out) == (1, True)
    assert len(ase.io.read(findings / "not_finite.extxyz", ":")) == 4
    card = gwl("audit", f"calculator={TOYS}:Smooth", "elements=C", "output=card", "--json").json()
    assert {path.stem for path in findings.iterdir()} == {users_file.stem, *findings_by_key(card)}

    del card["reach"]
    incomplete = write("a.json", json.dumps(card))
    assert "lacks the key 'reach'" in gwl("audit", f"cards={incomplete}").refusal()


def test_nan_in_a_labelled_file_is_a_violation(labelled, tmp_path):
    frames = [atoms.copy() for atoms in labelled]
    frames[-1].arrays["my_forces"][0, 0] = frames[-2].info["my_energy"] = np.nan
    finding = findings_by_key(card_of(frames, tmp_path))["not_finite"]
    assert finding["kind"] == "violation"
    assert set(finding["probes"]) == {atoms.info["probe"] for atoms in frames[-2:]}


@pytest.mark.parametrize(
    ("every", "error"), [(7, RuntimeError), (3, RuntimeError), (200, SystemExit)]
)
def test_a_calculator_that_fails_now_and_then_gets_a_card_and_a_warning(every, error):
    card = audit(toys.FailsNowAndThen(every, error), elements="C")
    finding = findings_by_key(card)["failures"]
    assert card["warnings"] == [finding["text"]]
    assert set(finding["probes"]) == set(card["failures"])
    assert (card["violations"], card["symmetry"]["rotation"]["ok"]) == ([], True)


def test_json_stands_alone_whatever_c_prints(tmp_path):
    command = [sys.executable, "-m", "app", "audit", f"calculator={TOYS}:PrintsFromC", "elements=C"]
    printed = subprocess.run([*command, "--json"], cwd=tmp_path, capture_output=True, check=True)
    assert json.loads(printed.stdout)["model"] == "PrintsFromC"


def test_probes_never_replace_a_file_with_anything_else_in_it(gwl, tmp_path):
    for _ in range(2):  # the same probes may be written again
        assert gwl("probes", "p.xyz", "--elements", "C").code == 0
    path = tmp_path / "p.xyz"
    path.write_text(path.read_text().replace("format_version=1 elements=C", "energy=-1.5"))
    assert "never overwritten" in gwl("probes", "p.xyz", "--elements", "C").refusal()
