import json
import subprocess
import sys

import pytest

from tests.places import BUTENES, PAIRS, PERIODIC_PAIR

WATERS = "".join(
    f"3\nenergy={energy}\nO 0 0 0\nH 1 0 0\nH {second}\n"
    for energy, second in [(1, "0 1 0"), (3, "-1 0 0"), (1, "0 0 1")]
)


def test_compare_says_what_the_verdicts_mean(gwl, tmp_path):
    outcome = gwl("compare", *BUTENES, "--cutoff", 1.7, "--plot", "pair.png")
    assert "tolerance 0.0001 Å" in outcome.out
    assert "at least 2 layers of E-GNN, GVP-GNN" in outcome.out
    assert "GIN, SchNet and DimeNet never can." in outcome.out
    assert (tmp_path / "pair.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("name", "phrase"),
    [
        ("gauche", "They are mirror images"),
        ("gauche", "Atom map from A to B"),
        ("near_miss", "at a looser tolerance"),
        ("loose_rods", "how unconnected parts lie"),
        ("three_body", "takes body order 4"),
        ("three_body", "1 layer of DimeNet, SphereNet, GemNet or MACE; or 2 layers of E-GNN"),
        ("two_body", "GIN and SchNet never can."),
        ("spins", "GemNet, E-GNN, GVP-GNN, PaiNN, TFN and MACE never can."),
    ],
)
def test_compare_shows_its_evidence(gwl, name, phrase):
    assert phrase in gwl("compare", PAIRS / f"{name}.json").out


def test_compare_prints_json_alone(gwl):
    path = PAIRS / "gauche.json"
    printed = gwl("compare", path, "--group", "SO3", "--json").json()
    assert printed["verdicts"] == json.loads(path.read_text())["expected"]["SO3"]


def test_no_frame_is_picked_silently(gwl, write):
    path = write("water.xyz", WATERS)
    assert "has 3 frames" in gwl("compare", path).refusal()
    assert "from 0 to 2" in gwl("compare", path, "--frames", 0, 3).refusal()
    assert gwl("compare", path, "--frames", 0, 2, "--json").json()["verdicts"]["isomorphic"]


def test_scan_reports_duplicates_apart_from_collisions(gwl, write):
    arguments = "scan", write("water.xyz", WATERS), "--cutoff", "1.2,2.5"
    tests, text = gwl(*arguments, "--json").json()["tests"], gwl(*arguments).out
    assert (tests["igwl_2"]["classes"], tests["gwl"]["classes"]) == ([[0, 1, 2]], [[0, 2]])
    assert tests["igwl_2"]["rmse_floor"] == pytest.approx((8 / 9) ** 0.5)
    assert "True duplicates: 1 class, RMSE floor 0 eV\n         frames 0, 2" in text
    assert "frames 0-2: energy spread 2" in text
    assert "cutoff 2.5 Å" in text


@pytest.mark.parametrize(
    ("command", "options", "message"),
    [
        ("compare", "--cutoff -1", "must be a positive number"),
        ("compare", "--tolerance nan", "must be a positive number"),
        ("compare", "--plot nowhere/a.png", "Cannot write nowhere/a.png"),
        ("compare", "--plot a.xyz", "ending for a figure"),
        ("compare", "--elements H,O", "--elements would have no effect"),
        ("scan", "--cutoff 3 --energy-unit Ha", "--energy-unit would have no effect"),
        ("scan", "--cutoff 3 --units ell", "'ell' is not known"),
        ("compare", "--cutoff 5e6", "A cutoff of 5e+06 Å gives"),
        ("scan", "--cutoff 3 --label energy", "frame 0: the label 'energy' is missing"),
        ("scan", "--cutoff 3 --layers 0", "at least 1"),
    ],
)
def test_bad_input(gwl, command, options, message):
    assert message in gwl(command, PERIODIC_PAIR, *options.split()).refusal()


@pytest.mark.parametrize("command", ["compare --plot pair.png", "scan --cutoff 3"])
def test_no_torch_is_imported(tmp_path, command):
    program = (
        "import sys; from app.cli.main import main; sys.exit(main() or 'torch' in sys.modules)"
    )
    arguments = [sys.executable, "-c", program, *command.split(), PERIODIC_PAIR]
    assert subprocess.run(arguments, cwd=tmp_path, capture_output=True).returncode == 0


def test_networks_that_keep_o3_are_not_promised_mirror_images(gwl):
    printed = gwl("compare", PAIRS / "gauche.json", "--group", "SO3").out
    assert "at least 2 layers of TFN or MACE with model.group=SO3." in printed
    assert "TFN and MACE never can." in printed


def test_a_limit_quotes_the_cutoff_that_was_given(gwl, write):
    path = write("a.xyz", '1\nLattice="0.01 0.01 0.01"\nH 0.0 0 0\n' * 2)
    for command in ("compare", "scan"):
        assert "A cutoff of 5 Å gives" in gwl(command, path, "--cutoff", 5).refusal()


@pytest.mark.parametrize(("version", "message"), [('"1"', None), ('"one"', "no version number")])
def test_a_format_version_in_quotes(gwl, write, version, message):
    text = (PAIRS / "two_body.json").read_text().replace("{", f'{{"format_version": {version},', 1)
    outcome = gwl("compare", write("a.json", text))
    assert message in outcome.refusal() if message else outcome.code == 0
