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
    assert "needs an equivariant network of at least 2 layers; SchNet never can" in outcome.out
    assert (tmp_path / "pair.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("name", "phrase"),
    [
        ("gauche", "They are mirror images"),
        ("gauche", "Atom map from A to B"),
        ("near_miss", "at a looser tolerance"),
        ("loose_rods", "how unconnected parts lie"),
        ("three_body", "with body order 4"),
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
    assert "True duplicates: 1 class, RMSE floor 0\n  frames 0, 2" in text
    assert "frames 0-2: energy spread 2" in text
    assert "cutoff 2.5 Å" in text


@pytest.mark.parametrize(
    ("command", "options", "message"),
    [
        ("compare", "--cutoff -1", "must be a positive number"),
        ("compare", "--tolerance nan", "must be a positive number"),
        ("compare", "--plot nowhere/a.png", "Cannot write the figure"),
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
