import json
import pickle
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from app import InputError, PairClassifier, audit
from app.audit.network import depth, gradients, pairs, receptive_field, robustness, suite, symmetry
from app.families.counterexamples import counterexample
from app.families.suite import catalogue
from app.families.suite.catalogue import BY_NAME
from app.subjects.batching import to_batch
from app.subjects.probes import generic_graphs
from app.subjects.resolve import network
from tests.audit import planted
from tests.places import MY_NET, PAIRS, PERIODIC_PAIR, PLANTED, ROOT


@pytest.fixture(autouse=True)
def short_suite(request, monkeypatch):
    """One audit runs the whole suite. A sample of each axis serves the others."""
    if request.node.name != "test_a_sound_model_raises_no_alarm":
        monkeypatch.setattr(catalogue, "BY_NAME", dict(list(catalogue.BY_NAME.items())[::12]))
        monkeypatch.setattr(depth, "MAX_LAYERS", 2)


def measured(section, model, bound=None, **arguments):
    """A section's value, and the texts of its findings."""
    value, findings = section.measure(network(model, bound, {"num_layers": 2} | arguments), None)
    return value, [finding.text for finding in findings]


def broken(card):
    return {name for name, check in card["symmetry"].items() if not check["ok"]}


@pytest.mark.parametrize(
    ("model", "symmetries", "named"),
    [
        (planted.AbsoluteCoordinates, {"translation", "periodic"}, "absolute coordinates"),
        (planted.ReluOnReadout, {"readout"}, "equivariance of its readout"),
        (planted.SeesChirality, {"reflection"}, "model.bound.group=SO3"),
        (planted.VectorNonlinearity, {"rotation", "reflection"}, "vector components"),
        (planted.NodeOrder, {"permutation"}, "order of the nodes"),
        (planted.BatchStatistics, {"batching"}, "rest of its batch"),
        (planted.TinyBreak, {"rotation", "reflection"}, "Breaks rotation"),
        (planted.ZeroHidesABreak, {"rotation", "reflection"}, "Breaks rotation"),
    ],
)
def test_each_broken_symmetry_is_named_once(model, symmetries, named):
    checks, [text] = measured(symmetry, model)
    assert {name for name, check in checks.items() if not check.ok} == symmetries
    assert named in text


@pytest.mark.parametrize(
    ("model", "bound", "named"),
    [
        (planted.OwnRadiusGraph, None, "declare model.bound.cutoff=1.7"),
        (planted.OwnRadiusGraph, {"cutoff": 1.5}, "beyond the cutoff of 1.5 Å"),
        (planted.LooksFurther, None, "receptive field is at least 3 hops"),
    ],
)
def test_a_reach_beyond_the_bound_is_named(model, bound, named):
    assert named in measured(receptive_field, model, bound)[1][0]


def test_a_beaten_bound_comes_with_the_one_that_holds():
    card = audit(planted.Sound, num_layers=2, bound={"test": "igwl_2", "hops": 1})
    violations = {
        finding.key: finding.text for finding in card.findings if finding.kind == "violation"
    }
    assert list(violations) == ["receptive_field", "bound"]
    assert "kchains_2" in violations["bound"]
    assert (card["satisfied_bound"]["test"], card["satisfied_bound"]["hops"]) == ("gwl", 2)
    assert re.findall(r"model\.bound\.(\w+=\w+)", card["notes"][0]) == ["test=gwl", "hops=2"]
    assert "beats" in card["summary"].splitlines()[0]


def test_a_model_that_ignores_shift_is_warned_and_skips_the_periodic_pairs():
    card = audit(planted.IgnoresShift, num_layers=2, pairs=[PERIODIC_PAIR])
    assert (broken(card), card["violations"]) == ({"periodic"}, [])
    assert ["batch.shift" in text for text in card["warnings"]] == [True]
    periodic = card["suite"]["periodic"]
    assert (periodic["skipped"], periodic["separated"]) == (periodic["pairs"], 0)
    assert card["pairs"][str(PERIODIC_PAIR)]["separated"] is None


@pytest.mark.parametrize(
    ("model", "error"), [(planted.DetachesALittle, 0.01), (planted.EnergyWithOffset, 0)]
)
def test_wrong_gradients_are_measured(model, error):
    value, warnings = measured(gradients, model)
    assert value.error == pytest.approx(error, abs=1e-5)
    assert (value.ok, len(warnings)) == (not error, bool(error))


def test_a_readout_may_have_any_linear_layout():
    assert measured(symmetry, planted.WithReadout)[0]["readout"].ok


def test_one_energy_with_an_offset_is_taken_and_precision_is_named():
    subject = network(planted.EnergyWithOffset, None, {"num_layers": 2})
    assert "precision" in pairs.measure({}, None, subject, None)[1][-1].text


def test_a_declared_cutoff_is_held_to_even_where_distances_fall_on_it():
    card = audit(planted.OwnRadiusGraph, num_layers=2, cutoff=2.0, bound={"cutoff": 2.0})
    assert (card["violations"], len(card["warnings"])) == ([], 1)  # it has no periodic edges
    assert (card["receptive_field"]["measured"], card["body_order"]) == (2, 3)
    assert card["arguments"] == {"num_layers": 2, "cutoff": 2.0}


def test_a_failed_control_is_unreliable():
    assert not any(row.reliable for row in measured(depth, planted.NodeOrder)[0].values())


def test_nan_on_collinear_atoms_is_a_warning():
    subject = network(planted.NaNOnCollinear, None, {"num_layers": 2})
    checks, findings = robustness.measure(subject, None)
    assert (findings[0].key, findings[0].kind) == ("straight_chain", "warning")
    assert "output" in checks["straight_chain"].fault


@pytest.mark.parametrize("model", [planted.StartsAtZero, planted.WithDropoutAndASpareWeight])
@pytest.mark.parametrize("section", [symmetry, gradients, robustness, receptive_field])
def test_sound_habits_raise_no_alarm(model, section):
    assert measured(section, model)[1] == []


def test_a_sound_model_raises_no_alarm():
    card = audit(MY_NET)
    assert card["violations"] == card["warnings"] == []
    assert card["pairs"]["kchains_4"]["separated"]
    assert all(row["layers"] == row["gwl"] for row in card["min_layers"].values())
    assert (card["body_order"], card["chirality"], card["highest_fold"]) == (3, False, None)
    rotors = card["suite"]["tensor_order"]
    assert card["tensor_order"] == 0
    assert rotors["allowed"] - rotors["separated"] == len(rotors["missed"]) > 50
    assert f"{rotors['missed'][0]}." in card["summary"]
    findings = {finding.key: finding for finding in card.findings}
    [shown] = findings["suite_tensor_order"].structures
    assert all(structure.marked for structure in shown.make())
    assert pickle.loads(pickle.dumps(card)) == json.loads(json.dumps(card))


def test_the_card_of_a_built_in_model():
    card = audit("tfn", max_ell=3, num_layers=1, width=4)
    assert card["violations"] == card["warnings"] == []
    assert (card["body_order"], card["highest_fold"]) == (3, 3)
    assert (card["measured_bound"]["test"], card["measured_bound"]["hops"]) == ("igwl_3", 1)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (planted.AlwaysZero, "no evidence of invariance"),
        (planted.Crashes, r"planted\.py, line \d+: return s @ batch\.pos.*\[num_graphs, width\]"),
        (planted.OneRowInAll, r"planted\.py, line \d+\) returned torch.float64 \[1, 8\] for 3"),
        (f"{PLANTED}:Missing", "no class 'Missing'.*Sound"),
        ("nowhere.py:Net", "Cannot find"),
    ],
)
def test_a_model_that_does_not_run_is_explained(model, message):
    with pytest.raises(InputError, match=message):
        audit(model)


def test_a_failed_import_points_into_the_user_s_file(gwl, write):
    write("net.py", "import torch\nimport not_installed\n")
    message = gwl("audit", "model=custom", "model.target=net.py:Net").refusal()
    assert "net.py, line 2: import not_installed" in message


def test_the_command_writes_the_card_and_exits_1_for_a_fault(gwl, tmp_path):
    run = gwl(
        "audit", "model=custom", f"model.target={PLANTED}:TinyBreak", "output=2024_10", "seed=7"
    )
    card = json.loads((tmp_path / "2024_10" / "audit.json").read_text())
    assert (run.code, card["format_version"]) == (1, 1)
    assert 1e-8 < card["symmetry"]["rotation"]["error"] < 1e-5
    assert "BROKEN" not in run.out and "FAULT" in run.out
    assert "BROKEN" in (tmp_path / "2024_10" / "audit.txt").read_text("utf-8")
    assert (tmp_path / "2024_10" / "audit.png").stat().st_size > 10_000


def test_training_tells_learning_from_representing(gwl, monkeypatch):
    monkeypatch.setattr(pairs, "built_in_pairs", lambda: {"gauche": counterexample("gauche")})
    path = PAIRS / "kchains_2.json"
    options = f"pairs=[{path}]", "train=true", "trainer.max_epochs=0", "--json"
    checks = gwl("audit", "model=custom", f"model.target={MY_NET}", *options).json()["pairs"]
    assert checks[str(path)]["trained"] == "can represent but did not learn"
    assert checks["gauche"]["trained"] == "cannot represent"


def test_the_visnet_adapter_keeps_its_symmetries_and_hops():
    adapter = f"{ROOT / 'examples' / 'visnet_adapter.py'}:ViSNet"
    assert measured(symmetry, adapter)[1] == measured(receptive_field, adapter)[1] == []


@pytest.mark.parametrize(
    ("name", "test", "hops"), [("SchNet", "igwl_2", 1), ("DimeNetPlusPlus", "directional", 2)]
)
def test_pyg_s_own_networks_work_by_name(name, test, hops):
    subject = network(f"torch_geometric.nn:{name}", None, {"num_layers": 1, "cutoff": 3.0})
    subject = replace(subject, initialisations=1)
    assert (subject.bound.test, subject.bound.hops, subject.bound.cutoff) == (test, hops, 3.0)
    field, findings = receptive_field.measure(subject, None)
    assert (field.measured, findings) == (hops, [])
    assert symmetry.measure(subject, None)[0]["rotation"].ok


def test_a_named_model_keeps_the_bound_of_its_config(gwl, write):
    write("conf/train.yaml", "another_program: true\n")
    write("conf/model/mine.yaml", f"target: {MY_NET}\nnum_layers: 1\nbound: {{group: SO3}}\n")
    bound = network("mine", {"hops": 2}, {}).bound
    assert (bound.group, bound.hops) == ("SO3", 2)


def test_cards_of_every_release_stand_side_by_side(gwl):
    cards = ",".join(str(path) for path in sorted(Path(__file__).parent.glob("release_*.json")))
    lines = gwl("audit", f"cards={cards}").out.splitlines()
    assert ["Body", "order,", "1", "layer", "3", "3"] in map(str.split, lines)
    assert ["Suite,", "depth", "-", "29", "of", "29", "allowed"] in map(str.split, lines)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("", "Name a model"),
        ("model=tfn ckpt_path=nope.ckpt", "model would have no effect"),
        ("ckpt_path=nope.ckpt", "no checkpoint file"),
        ("model=tfn recipe.lr=0.1", "only with train=true"),
        ("model=tfn train=no trainer.max_epochs=3", "only with train=true"),
        ("model=tfn train=perhaps", "true or false"),
        ("model=tfn,mace", "One run takes one model"),
    ],
)
def test_a_setting_without_effect_is_refused(gwl, overrides, message):
    assert message in gwl("audit", *overrides.split()).refusal()


def test_a_module_is_audited_with_its_own_weights_and_left_as_it_is():
    module = planted.Sound(num_layers=2)
    nn.init.zeros_(module.updates[1].weight)  # so that its second layer hears nothing
    card = audit(module)
    assert (card["num_layers"], card["violations"], card["min_layers"]) == (1, [], {})
    assert module.training and module.output.weight.dtype == torch.float32


def test_rounded_constants_in_a_module_are_no_broken_symmetry():
    rotation = measured(symmetry, planted.WithE3nn(num_layers=1), num_layers=1)[0]["rotation"]
    assert rotation.ok and rotation.error > 1e-10


def test_a_checkpoint_is_audited_with_its_trained_weights():
    path = ROOT / "tests" / "training" / "format_1_solved.ckpt"
    subject, batch = network(path, None, {}), to_batch(generic_graphs(), torch.float32)
    trained = PairClassifier.load_from_checkpoint(path).network(batch).detach()
    assert np.allclose(subject.functions[0](generic_graphs()), trained, rtol=1e-4, atol=1e-5)
    assert not symmetry.measure(subject, None)[1]


def test_nan_on_a_pair_of_the_suite_is_a_warning(monkeypatch):
    monkeypatch.undo()  # few pairs have nitrogen
    subject = network(planted.NaNWithNitrogen, None, {"num_layers": 1})
    _, findings = suite.measure(subject, None)
    assert ("not_finite", "warning") in [(finding.key, finding.kind) for finding in findings]


def test_an_order_that_is_declared_too_low_is_corrected(monkeypatch):
    name = "tensor_order_rotor_2_2_2"
    monkeypatch.setitem(catalogue.BY_NAME, name, BY_NAME[name])
    card = audit("tfn", bound={"message_order": 1}, num_layers=2, width=4)
    assert card["violations"] and card["satisfied_bound"]["message_order"] == 2
    assert any("declare model.bound.message_order=2" in note for note in card["notes"])


def test_misses_get_their_causes_and_an_undeclared_order_is_measured():
    card = audit("painn", bound={"test": "gwl"}, num_layers=2, width=4)
    causes = card["misses"]["causes"]
    assert card["measured_bound"]["message_order"] == 1
    assert card["suite"]["causes"]["order"] == list(causes.values()).count("order") > 0
    assert {cause for name, cause in causes.items() if "chirality" in name} == {"group"}
