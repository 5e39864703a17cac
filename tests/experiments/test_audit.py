import json

import numpy as np
import pytest
import torch
from torch import nn

from app import InputError, PairClassifier, assert_sound, audit
from app.experiments.audit import gradients, receptive_field, suite, symmetry
from app.experiments.audit.probes import generic_graphs
from app.experiments.audit.subjects import checkpoint_subject, instance_subject, network_subject
from app.subjects.batching import to_batch
from tests.experiments import planted
from tests.places import MY_NET, PAIRS, PERIODIC_PAIR, PLANTED, ROOT


def subject_of(model, bound=None):
    return network_subject(model, bound, {"num_layers": 2})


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
        (planted.OwnRadiusGraph, {"periodic"}, "declare model.bound.cutoff"),
        (planted.LooksFurther, set(), "receptive field is at least 3 hops"),
        (planted.UnderstatedBound, set(), "Beats its bound on kchains_2"),
    ],
)
def test_each_planted_fault_is_named(model, symmetries, named):
    card = audit(model, num_layers=2)
    assert broken(card) == symmetries
    assert named in card["violations"][0]
    if symmetries - {"periodic"}:
        assert len(card["violations"]) == 1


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
    measured = gradients.measure(subject_of(model))
    assert measured.result.error == pytest.approx(error, abs=1e-5)
    assert (measured.result.ok, len(measured.warnings)) == (not error, bool(error))


def test_a_readout_may_have_any_linear_layout():
    assert symmetry.measure(subject_of(planted.WithReadout)).result["readout"].ok


def test_one_energy_with_an_offset_is_taken_and_precision_is_named():
    card = audit(planted.EnergyWithOffset, num_layers=2)
    assert card["violations"] == card["warnings"] == []
    assert "precision" in card["notes"][0]


def test_a_declared_cutoff_is_held_to_even_where_distances_fall_on_it():
    card = audit(planted.OwnRadiusGraph, num_layers=2, cutoff=2.0, bound={"cutoff": 2.0})
    assert (card["violations"], len(card["warnings"])) == ([], 1)  # it has no periodic edges
    assert (card["receptive_field"]["measured"], card["body_order"]) == (2, 3)
    assert card["arguments"] == {"num_layers": 2, "cutoff": 2.0}
    too_short = subject_of(planted.OwnRadiusGraph, {"cutoff": 1.5})
    assert "beyond the cutoff of 1.5 Å" in receptive_field.measure(too_short).violations[0]


def test_a_failed_control_is_unreliable():
    card = audit(planted.VectorNonlinearity)
    assert card["pairs"]["kchains_4"]["separated"] is None
    assert not any(row["reliable"] for row in card["min_layers"].values())


def test_nan_on_collinear_atoms_fails_the_assertion():
    with pytest.raises(AssertionError, match="On straight chain, the output is not finite"):
        assert_sound(planted.NaNOnCollinear)


@pytest.mark.parametrize(
    "model", [planted.Sound, planted.StartsAtZero, planted.WithDropoutAndASpareWeight, MY_NET]
)
def test_sound_models_raise_no_alarm(model):
    card = audit(model)
    assert card["violations"] == card["warnings"] == []
    assert card["pairs"]["kchains_4"]["separated"]
    assert all(row["layers"] == row["gwl"] for row in card["min_layers"].values())
    assert (card["body_order"], card["chirality"], card["highest_fold"]) == (3, False, None)
    rotors = card["suite"]["tensor_order"]
    assert card["tensor_order"] == 0
    assert rotors["allowed"] - rotors["separated"] == len(rotors["missed"]) > 50
    assert f"simplest that it misses is {rotors['missed'][0]}." in card["summary"]


def test_the_card_of_a_built_in_model():
    card = audit("tfn", max_ell=3, num_layers=1, width=4)
    assert card["violations"] == card["warnings"] == []
    assert (card["body_order"], card["highest_fold"]) == (3, 3)
    assert "goes beyond IGWL(2), and separates nothing here that IGWL(3)" in card["summary"]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (planted.AlwaysZero, "no evidence of invariance"),
        (planted.Crashes, r"planted\.py, line \d+: return s @ batch\.pos.*\[num_graphs, width\]"),
        (planted.OneRowANode, r"planted\.py, line \d+\) returned torch.float64 \[27, 8\] for 3"),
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
    run = gwl("audit", "model=custom", f"model.target={PLANTED}:TinyBreak", "output=card")
    card = json.loads((tmp_path / "card" / "audit.json").read_text())
    assert (run.code, card["format_version"]) == (1, 1)
    assert 1e-8 < card["symmetry"]["rotation"]["error"] < 1e-5
    assert "BROKEN" in run.out
    assert (tmp_path / "card" / "audit.png").stat().st_size > 10_000


def test_training_tells_learning_from_representing(gwl):
    own = PAIRS / "kchains_2.json"
    options = f"pairs=[{own}]", "train=true", "trainer.max_epochs=0", "--json"
    pairs = gwl("audit", "model=custom", f"model.target={MY_NET}", *options).json()["pairs"]
    assert pairs[str(own)]["trained"] == "can represent but did not learn"
    assert pairs["gauche"]["trained"] == "cannot represent"


def test_the_visnet_adapter_keeps_its_symmetries_and_bound():
    card = audit(f"{ROOT / 'examples' / 'visnet_adapter.py'}:ViSNet", num_layers=1)
    assert card["violations"] == []
    assert card["pairs"]["two_body"]["separated"]


def test_a_named_model_keeps_the_bound_of_its_config(gwl, write):
    write("conf/train.yaml", "another_program: true\n")
    write("conf/model/mine.yaml", f"target: {MY_NET}\nnum_layers: 1\nbound: {{group: SO3}}\n")
    bound = audit("mine", bound={"hops": 2})["bound"]
    assert (bound["group"], bound["hops"]) == ("SO3", 2)


def test_the_seed_and_the_output_folder_are_as_typed(gwl, tmp_path):
    small = "audit", "model=schnet", "model.num_layers=1", "model.width=2", "--json"
    first, second = gwl(*small, "output=2024_10").json(), gwl(*small, "seed=7").json()
    assert (tmp_path / "2024_10" / "audit.json").exists()
    assert first["symmetry"] != second["symmetry"]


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
    subject = instance_subject(planted.WithE3nn(num_layers=1), None, {"num_layers": 1})
    rotation = symmetry.measure(subject).result["rotation"]
    assert rotation.ok and rotation.error > 1e-10


def test_a_checkpoint_is_audited_with_its_trained_weights():
    path = ROOT / "tests" / "training" / "format_1_solved.ckpt"
    subject, batch = checkpoint_subject(path, None), to_batch(generic_graphs(), torch.float32)
    trained = PairClassifier.load_from_checkpoint(path).network(batch).detach()
    assert np.allclose(subject.functions[0](generic_graphs()), trained, rtol=1e-4, atol=1e-5)
    assert not symmetry.measure(subject).violations


def test_nan_on_a_pair_of_the_suite_is_a_warning():
    [warning] = suite.measure(
        network_subject(planted.NaNWithNitrogen, None, {"num_layers": 1})
    ).warnings
    assert warning.startswith("It gives NaN or infinity on ")
