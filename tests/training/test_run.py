"""One run on a pair: what it learns, what it leaves behind, and what it refuses."""

import math

import pytest
import torch
from omegaconf import OmegaConf
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from tests.places import BUTENES, PERIODIC_PAIR, PLANTED
from tests.training.small_runs import UNWATCHED

AT = "at the bound"
IMPOSSIBLE = "impossible, as expected"
ROTSYM = "model=tfn data=rotsym data.fold=3 model.num_layers=1"


@pytest.mark.parametrize(
    ("overrides", "outcome"),
    [
        ("model=mace data=kchains", AT),
        ("model=mace data=kchains model.num_layers=2", IMPOSSIBLE),
        ("model=schnet data=kchains", IMPOSSIBLE),
        ("model=dimenet data=kchains", IMPOSSIBLE),
        (f"{ROTSYM} model.max_ell=3", AT),
        (f"{ROTSYM} model.max_ell=2", IMPOSSIBLE),
    ],
)
def test_default_settings_reach_the_bound_and_no_further(train, overrides, outcome):
    run = train(overrides, *UNWATCHED)
    assert run.result["outcome"] == outcome
    assert outcome in run.printed
    assert run.result["solved"] == run.result["oracle"]["distinguishable"] == (outcome == AT)
    if outcome == AT:
        assert run.result["accuracy"] == 1
    else:
        assert run.result["accuracy"] == pytest.approx(0.5, abs=0.15)


@pytest.mark.parametrize(
    ("model", "paths", "cutoff", "solved"),
    [
        ("gvp", BUTENES, 1.7, True),
        ("schnet", BUTENES, 1.7, False),
        ("tfn", [PERIODIC_PAIR], 3, True),
        ("schnet", [PERIODIC_PAIR], 3, False),
    ],
)
def test_the_user_s_files(train, model, paths, cutoff, solved):
    files = f"data.paths={list(map(str, paths))}"
    run = train(
        f"model={model} data=file data.cutoff={cutoff} trainer.max_epochs=20", files, *UNWATCHED
    )
    assert run.result["solved"] == run.result["oracle"]["distinguishable"] == solved


@pytest.mark.parametrize("model", ["mace", "dimenet"])
@pytest.mark.parametrize(
    ("precision", "dtype"), [("bf16-mixed", torch.float32), ("64-true", torch.float64)]
)
def test_a_model_trains_in_other_precisions_without_passing_on_noise(
    train, model, precision, dtype
):
    settings = f"model={model} model.num_layers=1 data.k=8 trainer.precision={precision}"
    run = train(settings, "trainer.max_epochs=3", "trainer.logger=false", UNWATCHED[1])
    assert run.result["outcome"] == IMPOSSIBLE
    assert run.weights.dtype == dtype


def test_a_model_learns_in_bf16_and_says_that_it_takes_the_place_of_16_on_a_cpu(train, gwl):
    settings = "model=gvp data.k=2 trainer.max_epochs=10 trainer.accelerator=cpu"
    settings += " trainer.limit_val_batches=0"
    mixed = train(settings, "trainer.precision=16-mixed")
    full = train(settings)
    assert mixed.result["outcome"] == AT
    [note] = mixed.result["notes"]
    assert "runs in bf16-mixed" in note
    assert mixed.curve("loss")[1:] != full.curve("loss")[1:]
    assert torch.equal(mixed.weights, train(settings, "trainer.precision=bf16-mixed").weights)


def test_the_curves_show_learning(train):
    run = train("model=tfn trainer.max_epochs=20")
    assert run.curve("accuracy") == [(0, 0.5), (9, 1), (19, 1)]
    [(_, first), *_, (_, last)] = run.curve("val_loss")
    assert last < first == pytest.approx(math.log(2))
    [(_, first), *_, (_, last)] = run.curve("margin")
    assert 0 < first < last
    assert len(run.curve("grad_norm")) == 20
    assert all(norm > 0 for _, norm in run.curve("grad_norm"))


def test_the_folder_holds_the_config_and_the_oracle_beside_the_accuracy(train):
    settings = "model=gvp model.num_layers=2 trainer.max_epochs=20 trainer.gradient_clip_val=1"
    run = train(settings, pictures=True)
    board = EventAccumulator(str(run.folder)).Reload()
    assert OmegaConf.load(run.folder / "config.yaml").trainer.gradient_clip_val == 1
    assert [event.step for event in board.Scalars("accuracy")] == [0, 9, 19]
    assert run.curve("accuracy", "oracle") == [(0, 0.5), (9, 0.5), (19, 0.5)]
    [text] = board.Tensors("oracle/text_summary")
    assert b"GWL at iteration 3; IGWL never" in text.tensor_proto.string_val[0]
    assert board.Tags()["images"] == ["pair"]
    assert board.PluginTagToContent("hparams")


FADED = "model=mace data.k=24 model.num_layers=13 model.long_range=false"


@pytest.mark.parametrize(
    ("overrides", "can_represent", "diagnosis"),
    [
        ("model=egnn trainer.max_epochs=0", True, "did not learn"),
        ("model=spherenet trainer.max_epochs=3", None, "rounding even in float64"),
        (f"{FADED} trainer.max_epochs=0", None, "rounding even in float64"),
    ],
)
def test_a_run_below_its_bound_says_what_was_seen_and_claims_no_proof(
    train, overrides, can_represent, diagnosis
):
    run = train(overrides, *UNWATCHED)
    assert run.result["outcome"] == "below the bound"
    assert run.result["can_represent"] is can_represent
    assert diagnosis in run.printed
    assert "cannot" not in run.printed


def test_the_defaults_solve_long_chains(train):
    overrides = "model=mace data.k=12 model.num_layers=7 trainer.max_epochs=30"
    assert train(overrides, *UNWATCHED, "recipe.batch_size=2").result["solved"]


def test_the_radial_basis_follows_long_edges_also_after_resuming(train, write):
    path = write("far.xyz", "".join(f"2\n\nC 0 0 0\nC 0 0 {d:.6f}\n" for d in (12.5, 14)))
    run = train("model=schnet data=file data.cutoff=15 trainer.max_epochs=5", f"data.paths={path}")
    assert train("trainer.max_epochs=30", f"ckpt_path={run.checkpoint}").result["solved"]


def test_a_verdict_on_crystals_names_its_depth(train):
    run = train(
        "model=gin model.num_layers=1 model.bound.test=gwl trainer.max_epochs=0 "
        "data=suite data.name=periodic_polytypes_ll_lr"
    )
    assert "GWL not by iteration 1; IGWL never" in run.printed
    assert run.result["oracle"]["periodic_depth"] == 1


def test_a_beaten_bound_exits_1(train):
    model = f"model.target={PLANTED}:UnderstatedBound"
    run = train("model=custom data.k=2 trainer.max_epochs=10", model, code=1)
    assert run.result["outcome"] == "beats the bound"


def test_a_nan_loss_is_an_error(gwl, version):
    outcome = gwl("train", "model=custom", f"model.target={PLANTED}:NaNInTraining")
    assert outcome.code == 2
    assert "The loss is NaN" in outcome.err
    assert not (version(0).folder / "result.json").exists()


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("model=nequip", "Choose from: custom, dimenet, disgnn"),
        ("model.layers=2", "model.num_layers"),
        ("epochs=2", "Choose from: model, recipe"),
        ("trainer.max_epoch=2", "trainer.max_epochs"),
        ("mace", "key=value"),
        ("data.k=1", "data.k must be a whole number from 2"),
        ("model.max_ell=13", "from 0 to 12"),
        ("model=custom", "model.target needs a value"),
        ("data=file data.paths=[a.xyz,b.xyz]", "a.xyz: No such file"),
        ("trainer.precision=bf16-true", "bf16-mixed"),
        ("trainer.accelerator=tpu", "trainer settings"),
        ("trainer.log_every_n_steps=often", "must be a whole number"),
        ("trainer.devices=0", "trainer settings"),
        ("trainer.default_root_dir=taken", "Cannot write to the folder"),
        ("trainer.limit_test_batches=1", "pass by luck"),
        ("trainer.logger=csv", "write logger=csv"),
        ("logger=csv trainer.logger=false", "both set"),
        ("logger.flavour=mint", "flavour"),
        ("callbacks.stop.patience=3", "needs a _target_"),
        ("callbacks.stop._target_=collections.OrderedDict", "not a Lightning callback"),
        ("+model.depth=3", "model.num_layers"),
        ("model.width=8,16", "train -m"),
        ("model.max_ell=6 model.max_product_ell=6 model.correlation=4", "the limit"),
        ("+recipe.momentum=0.9", "recipe.lr"),
        ("+epochs=3", "Unknown key 'epochs'"),
        ("seed=0,1", "train -m"),
        ("hydra.run.dir=here", "no effect"),
        ("--config-name=nope", "Choose from: train"),
        ("-m model=tfn,nequip", "model=nequip: Unknown model"),
        ("ckpt_path=last.ckpt", "no checkpoint file"),
        ("ckpt_path=taken", "damaged"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing_behind(gwl, write, overrides, message):
    taken = write("taken", "a file")
    assert message in gwl("train", *overrides.split()).refusal()
    assert list(taken.parent.iterdir()) == [taken]


def test_a_large_offset_is_blamed_on_precision_and_float64_cures_it(train):
    energy = f"model=custom model.target={PLANTED}:EnergyWithOffset trainer.max_epochs=30"
    lost = train(energy, *UNWATCHED, "trainer.precision=32-true")
    assert not lost.result["solved"]
    assert "trainer.precision=64-true" in lost.result["cause"]
    assert "Precision" in lost.printed
    by_default = train(energy, *UNWATCHED).result
    assert by_default["solved"] and "runs in float64" in by_default["notes"][0]


def test_a_model_with_its_own_cutoff_is_judged_on_that_graph(train):
    settings = f"model=custom model.target={PLANTED}:OwnRadiusGraph model.num_layers=1 logger=none"
    run = train(settings, "+model.cutoff=5.0", "model.bound.cutoff=5.0", "trainer.max_epochs=20")
    assert (run.result["oracle"]["iteration"], run.result["outcome"]) == (1, "at the bound")
