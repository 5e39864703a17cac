"""However a run ends or is taken up again, its result is that of the weights that it keeps."""

import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
import torch
from ase.io import read

from app import calculator
from app.training.tasks.energy.regressor import EnergyRegressor
from app.training.tasks.module import NetworkModule
from tests.training.small_runs import CRYSTALS, FIT, HERE, OVERSHOOTS, PAIR

IN_TWO_STEPS = f"{PAIR} recipe=published trainer.max_epochs=3"  # an epoch
CALLBACKS = "lightning.pytorch.callbacks"
STOPS = f"callbacks.stop._target_={CALLBACKS}.EarlyStopping", "callbacks.stop.monitor=val_loss"
STOPS += ("callbacks.stop.min_delta=1000", "trainer.check_val_every_n_epoch=1")


def energy_rmse(checkpoint, numbers):
    fitted = calculator(checkpoint)
    frames = read(CRYSTALS, ":")
    errors = []
    for number in numbers:
        atoms = frames[number]
        errors.append(fitted.get_potential_energy(atoms) - atoms.get_potential_energy())
    return np.sqrt(np.mean(np.square(errors)))


@pytest.mark.parametrize(
    "settings",
    [
        (FIT,),
        OVERSHOOTS,
        (PAIR, f"callbacks.mean._target_={CALLBACKS}.WeightAveraging", "recipe.lr=0.1"),
        (PAIR, *STOPS, "callbacks.stop.patience=1", "trainer.max_epochs=9"),
        (PAIR, *STOPS, "callbacks.stop.stopping_threshold=1", "trainer.max_epochs=9"),
    ],
)
def test_resuming_a_finished_run_changes_nothing(finished, train, settings):
    run = finished(*settings)
    result = run.result
    checkpoint = run.checkpoint.read_bytes()
    losses = run.curve("val_loss")
    assert train("", f"ckpt_path={run.checkpoint}").folder == run.folder
    assert run.result == result
    assert run.checkpoint.read_bytes() == checkpoint
    assert run.curve("val_loss") == losses


def test_a_fit_that_is_stopped_in_its_test_gets_its_result_later(finished, gwl, train, version):
    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(EnergyRegressor, "test_step", interrupt)
        assert gwl("train", *FIT.split()).code == 130
    assert train("", f"ckpt_path={version(0).checkpoint}").result == finished(FIT).result


@pytest.mark.parametrize("settings", [IN_TWO_STEPS, FIT])
@pytest.mark.parametrize("end", ["SIGTERM", "SIGINT", "max_steps"])
def test_a_run_that_ends_inside_an_epoch_goes_on_from_that_step(
    finished, gwl, train, version, settings, end
):
    def signal_in_the_third_step(module, optimizer):
        if end == "SIGTERM" and module.global_step == 2:
            signal.raise_signal(signal.SIGTERM)
        if end == "SIGINT" and module.global_step == 3:  # Ctrl-C saves nothing itself
            raise KeyboardInterrupt

    if end == "max_steps":
        train(settings, "trainer.max_steps=3")
    else:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(NetworkModule, "on_before_optimizer_step", signal_in_the_third_step)
            if end == "SIGINT":  # so every step is saved, as a slow one would be
                patch.setattr("app.training.checkpoints.PAUSE_IN_AN_EPOCH", 0)
            assert "Resume with" in gwl("train", *settings.split()).err
    assert torch.load(version(0).checkpoint, weights_only=True)["global_step"] == 3
    resumed = train("trainer.max_steps=-1", f"ckpt_path={version(0).checkpoint}")
    whole = finished(settings)
    assert torch.equal(resumed.weights, whole.weights)
    assert resumed.result == whole.result
    assert resumed.curve("loss") == whole.curve("loss")


def test_early_stopping_keeps_the_best_weights(finished, train):
    run = finished(*OVERSHOOTS)
    losses = [loss for _, loss in run.curve("val_loss")[1:]]
    best_epoch = 1 + int(np.argmin(losses))
    assert len(losses) == best_epoch + 3 < 40

    best = train(*OVERSHOOTS, f"trainer.max_epochs={best_epoch}")
    assert torch.equal(run.weights, best.weights)
    assert run.result["test"] == best.result["test"]
    by_calculator = energy_rmse(run.checkpoint, run.result["test_frames"])
    assert by_calculator == pytest.approx(run.result["test"]["energy_rmse"], rel=1e-3)


def test_a_fit_that_has_stopped_goes_on_with_more_patience_as_an_unbroken_one(finished, train):
    run = finished(*OVERSHOOTS)
    steps = run.result["steps"]
    resume = f"ckpt_path={run.checkpoint}"
    assert "raise recipe.patience" in train("trainer.max_epochs=50", resume).notes
    assert run.result["steps"] == steps

    train("recipe.patience=5", resume)
    whole = train(*OVERSHOOTS, "recipe.patience=5")
    assert run.result["steps"] > steps
    assert run.result == whole.result
    assert run.curve("val_loss") == whole.curve("val_loss")


def test_a_user_s_early_stopping_counts_in_a_fit_and_takes_a_new_patience(train):
    run = train(FIT, *STOPS, "callbacks.stop.patience=1", "trainer.max_epochs=9")
    assert run.result["steps"] == 2 * 4
    train("callbacks.stop.patience=3", f"ckpt_path={run.checkpoint}")
    assert run.result["steps"] == 4 * 4


def test_a_user_s_checkpoints_hold_the_average_of_their_own_epoch(finished, train):
    every = f"callbacks.all._target_={CALLBACKS}.ModelCheckpoint", "callbacks.all.save_top_k=-1"
    run = train(*OVERSHOOTS, *every, "callbacks.all.save_weights_only=true")
    [latest] = run.checkpoint.parent.glob(f"*step={run.result['steps']}.ckpt")
    head = torch.load(latest, weights_only=True)["state_dict"]["potential.head"]
    last = torch.load(run.checkpoint, weights_only=True)
    assert torch.equal(head, last["average"]["potential.head"])
    assert not torch.equal(head, last["state_dict"]["potential.head"])
    assert not torch.equal(head, last["current_model_state"]["potential.head"])


def test_settings_of_a_fit_are_not_ignored(finished, train, gwl):
    assert not torch.equal(train(FIT, "trainer.gradient_clip_val=0").weights, finished(FIT).weights)
    second_average = f"callbacks.mean._target_={CALLBACKS}.WeightAveraging"
    assert "recipe.average" in gwl("train", *FIT.split(), second_average).refusal()


def test_an_earlier_checkpoint_does_not_replace_the_later_run(finished, train):
    run = finished(PAIR)
    early = shutil.copy(run.checkpoint, run.checkpoint.with_name("early.ckpt"))
    train("trainer.max_epochs=4", f"ckpt_path={run.checkpoint}")
    weights = run.weights
    assert train("trainer.max_epochs=3", f"ckpt_path={early}").folder != run.folder
    assert run.result["steps"] == 4
    assert torch.equal(run.weights, weights)


def test_a_folder_that_is_no_run_s_keeps_its_files(finished, train, write):
    user_file = write("project/config.yaml", "mine: true\n")
    shutil.copytree(finished(PAIR).checkpoint.parent, "project/checkpoints")
    assert train("ckpt_path=project/checkpoints/last.ckpt").folder.name == "version_1"
    assert user_file.read_text() == "mine: true\n"


def test_a_resumed_run_moves_to_a_root_that_the_user_names(finished, train, tmp_path):
    run = finished(PAIR)
    resume = f"ckpt_path={run.checkpoint}"
    assert train("trainer.default_root_dir=new", resume).folder.is_relative_to(tmp_path / "new")
    assert train("", resume, f"trainer.default_root_dir={tmp_path}").folder == run.folder


def test_a_fit_of_format_version_4_gives_its_energies_and_resumes(train):
    shutil.copy(HERE / "format_4_fit.ckpt", "old.ckpt")
    fitted = calculator("old.ckpt")
    energies = [fitted.get_potential_energy(atoms) for atoms in read(CRYSTALS, "::7")]
    assert energies == pytest.approx([0.4274245507607, 0.6413929221432, 0.3800598645265], abs=1e-9)

    resume = "ckpt_path=old.ckpt logger=tensorboard", f"data.path={CRYSTALS}"
    again = train(*resume)
    longer = train(*resume, "trainer.max_epochs=8")
    assert again.result["test_frames"] == [0, 3]
    assert again.result["test"]["energy_rmse"] == pytest.approx(0.0977578, rel=1e-4)
    assert longer.result["test"]["energy_rmse"] == pytest.approx(0.1008329, rel=1e-4)
    as_released = [4.8192577, 7.9088411, 5.9424834, 6.7425108]
    assert [loss for _, loss in longer.curve("loss")] == pytest.approx(as_released, rel=1e-4)


def test_a_fit_of_format_version_4_keeps_its_energy_beside_a_free_energy(train):
    shutil.copy(HERE / "format_4_fit.ckpt", "old.ckpt")
    Path("smeared.xyz").write_text(
        CRYSTALS.read_text().replace(" energy=", " free_energy=1 energy=")
    )
    resumed = train("ckpt_path=old.ckpt", "data.path=smeared.xyz")
    assert resumed.result["test"]["energy_rmse"] == pytest.approx(0.0977578, rel=1e-4)


def test_a_pair_s_run_of_format_version_4_resumes(train):
    shutil.copy(HERE / "format_4_tfn.ckpt", "old.ckpt")
    resumed = train("ckpt_path=old.ckpt logger=tensorboard trainer.max_epochs=4")
    as_released = [0.6911496520042419, 0.6901522278785706]
    assert [loss for _, loss in resumed.curve("loss")] == pytest.approx(as_released, abs=1e-5)
